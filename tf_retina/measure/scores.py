"""How well found lesions agree with true ones."""

import numpy as np

OVERLAPS = ("dice", "precision", "recall", "iou")
_BINS = 10_000
# Beyond these, a threshold says more about a few validation scans than about the model.
_THRESHOLDS = np.arange(10, 91) / 100
_AS_GOOD = 0.005


def overlap_scores(found: np.ndarray, true: np.ndarray) -> dict[str, float | None]:
    """Of booleans. A score with nothing to divide by is None: two empty masks have no Dice."""
    return overlap_ratios(*(int(np.sum(mask)) for mask in (found & true, found, true)))


def overlap_ratios(both: float, n_found: float, n_true: float) -> dict[str, float | None]:
    ratios = {
        "dice": (2 * both, n_found + n_true),
        "precision": (both, n_found),
        "recall": (both, n_true),
        "iou": (both, n_found + n_true - both),
    }
    return {name: part / whole if whole else None for name, (part, whole) in ratios.items()}


class Tally:
    """Counts of lesion and other pixels by probability, pooled over any number of scans."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, _BINS), np.int64)

    def add(self, true: np.ndarray, probability: np.ndarray) -> None:
        bins = np.clip(probability * _BINS, 0, _BINS - 1).astype(np.int32).ravel()
        lesions = np.bincount(bins[true.ravel()], minlength=_BINS)
        self._counts += np.bincount(bins, minlength=_BINS) - lesions, lesions

    @property
    def has_lesions(self) -> bool:
        return bool(self._counts[1].any())

    def dice(self, threshold: float) -> float:
        wrong, right = self._counts[:, round(threshold * _BINS) :].sum(axis=1)
        return float(2 * right / max(wrong + right + self._counts[1].sum(), 1))

    def best_threshold(self) -> float:
        """Of those with about the highest Dice, the nearest to a half.

        Dice is often flat over a wide range, and its very peak is then chance that biases areas.
        """
        dices = np.array([self.dice(at) for at in _THRESHOLDS])
        good = _THRESHOLDS[dices >= dices.max() - _AS_GOOD]
        return float(good[np.argmin(np.abs(good - 0.5))])

    def aupr(self) -> float:
        """The area under the precision-recall curve, as average precision."""
        wrong, right = np.cumsum(self._counts[:, ::-1], axis=1)
        precision = right / np.maximum(wrong + right, 1)
        return float(precision @ self._counts[1, ::-1] / max(right[-1], 1))
