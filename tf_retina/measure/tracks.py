"""Follow each fleck from visit to visit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from tf_retina.measure.common_area import Placed
from tf_retina.measure.overlaps import families


@dataclass(frozen=True)
class Step:
    """A fleck at one visit, on the baseline's pixels. One that has gone is given as it was.

    Attributes:
        fate: new, stable, faded, merged, split or baseline; unseen if a visit could not tell.
        track: its number. The largest keeps it through a merger or a split.
        parents: the tracks of the last visit that it overlaps.
    """

    visit: int
    track: int
    fate: str
    parents: tuple[int, ...]
    y_px: float
    x_px: float
    area_mm2: float | None


def follow_flecks(visits: Sequence[Placed]) -> Iterator[Step]:
    numbers = count(1)
    tracks = {fleck: next(numbers) for fleck in range(len(visits[0].lesions))}
    for fleck, track in tracks.items():
        yield _step(visits, 0, fleck, track, "baseline", ())
    for index in range(1, len(visits)):
        before, now, earlier, tracks = visits[index - 1], visits[index], tracks, {}
        seen_now = before.lesions.centred_in(now.gradable)
        seen_before = now.lesions.centred_in(before.gradable)
        for old, new in families(before.lesions, now.lesions):
            parents = tuple(earlier[fleck] for fleck in old)
            if not new:
                y_px, x_px = before.lesions.centres[old[0]].round(2).tolist()
                fate, area_mm2 = ("faded", 0.0) if seen_now[old[0]] else ("unseen", None)
                yield Step(index, parents[0], fate, parents, y_px, x_px, area_mm2)
                continue
            if old:
                fate = ("split", "stable", "merged")[(len(old) >= len(new)) + (len(old) > len(new))]
            else:
                fate = "new" if seen_before[new[0]] else "unseen"
            for rank, fleck in enumerate(new):
                tracks[fleck] = parents[rank] if rank < len(parents) else next(numbers)
                yield _step(visits, index, fleck, tracks[fleck], fate, parents)


def _step(
    visits: Sequence[Placed],
    index: int,
    fleck: int,
    track: int,
    fate: str,
    parents: tuple[int, ...],
) -> Step:
    flecks = visits[index].lesions
    y_px, x_px = flecks.centres[fleck].round(2).tolist()
    return Step(index, track, fate, parents, y_px, x_px, round(float(flecks.sizes[fleck]), 6))
