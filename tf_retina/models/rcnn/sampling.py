"""Match candidate boxes to true ones, and draw some to learn from. Both stages use these."""

import tensorflow as tf

BACKGROUND, IGNORED = -1, -2


def match(overlaps: tf.Tensor, *, low: float, high: float, keep_best: bool = False) -> tf.Tensor:
    """(batch, candidate, true box) overlaps to each candidate's true box, BACKGROUND or IGNORED.

    With `keep_best`, each true box's best candidates are matched however poorly they fit.
    """
    best = tf.reduce_max(overlaps, axis=-1)
    matched = best >= high
    if keep_best:
        its_best = (overlaps == tf.reduce_max(overlaps, axis=1, keepdims=True)) & (overlaps > 0)
        matched |= tf.reduce_any(its_best, axis=-1)
    unmatched = tf.where(best < low, BACKGROUND, IGNORED)
    return tf.where(matched, tf.argmax(overlaps, axis=-1, output_type=tf.int32), unmatched)


def sample(matches: tf.Tensor, seeds: tf.Tensor, *, count: int, positive_share: float) -> tf.Tensor:
    """(n, 2) indices of up to `count` candidates a scan; those with no loss give background alone.

    Each scan has a seed of its own, so the draw does not depend on the rest of its batch.
    """
    candidates = tf.shape(matches)[1]
    lots = tf.map_fn(
        lambda seed: tf.random.stateless_uniform([candidates], seed, 0.01),
        seeds,
        fn_output_signature=tf.float32,
    )

    def draw(eligible: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
        best, places = tf.math.top_k(tf.where(eligible, lots, 0.0), tf.minimum(count, candidates))
        drawn = tf.where((best > 0) & (tf.range(tf.shape(best)[1]) < wanted))
        return tf.stack([tf.cast(drawn[:, 0], tf.int32), tf.gather_nd(places, drawn)], axis=-1)

    available = tf.math.count_nonzero(matches >= 0, 1, keepdims=True, dtype=tf.int32)
    positives = tf.minimum(available, int(count * positive_share))
    drawn = [draw(matches >= 0, positives), draw(matches == BACKGROUND, count - positives)]
    return tf.concat(drawn, axis=0)
