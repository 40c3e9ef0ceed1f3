"""What is in a folder of records, in words and in pictures."""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from tf_retina.io.images import to_png
from tf_retina.labels.splits import SIDES, TEST
from tf_retina.prepare.bands import ROWS_ABOVE_RPE
from tf_retina.prepare.filters import resize
from tf_retina.records.reading import Records
from tf_retina.records.shards import Example
from tf_retina.scans import LESION, NOT_GRADABLE
from tf_retina.storage import new_folder, write_bytes

_SAMPLED, _DRAWN, _COLUMNS, _TILE_PX = 200, 24, 4, 384
# Blue, green, red: a lesion in orange and what is not gradable in blue, as in the report.
_LESION_COLOUR, _UNSEEN_COLOUR, _LINE_COLOUR = (26, 140, 255), (205, 140, 96), (90, 230, 90)


def describe_split(records: Records) -> str:
    """What somebody who has just written them needs to know."""
    counts = Counter(records.sides.values())
    patients = ", ".join(f"{counts[side]} {side}" for side in SIDES if counts[side])
    line = f"Wrote {records.folder}" + (f"; patients: {patients}" if patients else "")
    if patients and not counts[TEST]:
        line += "\nNobody is kept for testing, so tf-retina score will need other patients' scans"
    return line


def describe_records(records: Records) -> str:
    card = records.card
    scales = ", ".join(f"{name} {um:g} µm" for name, um in card.working_scale_um.items())
    lines = [f"{card.task} on {card.modality}: {card.preparation}; {scales or 'native pixels'}"]
    for name, described in records.sets.items():
        sample = records.read(name, seed=0).take(min(_SAMPLED, described["examples"]))
        shares = np.mean(
            [list(map(np.mean, _masks(x))) for x in sample.as_numpy_iterator()], axis=0
        )
        lines.append(
            f"\n{name}: {described['examples']} examples of {len(described['people'])} people; "
            f"about {shares[0]:.1%} lesion and {shares[1]:.1%} not gradable"
        )
        for key, feature in described["features"].items():
            shape = " × ".join(str(side or "any") for side in feature["shape"])
            lines.append(f"  {key:10}{feature['dtype']:9}{shape}")
    if tested := sum(side == TEST for side in records.sides.values()):
        lines.append(f"\n{tested} test patients have no records; splits.csv names them")
    return "\n".join(lines)


def draw_records(records: Records, out: Path) -> None:
    with new_folder(out) as folder:
        for name, described in records.sets.items():
            sample = records.read(name, seed=0).take(min(_DRAWN, described["examples"]))
            tiles = list(map(_tile, sample.as_numpy_iterator()))
            write_bytes(folder / f"{name}.png", to_png(_sheet(tiles)))


def _masks(example: Example) -> tuple[np.ndarray, np.ndarray]:
    """Lesion, and not gradable. An overview's lesion is atrophy."""
    if "mask" in example:
        return example["mask"] == LESION, example["mask"] == NOT_GRADABLE
    labels = example["labels"] > 127
    if labels.shape[2] == 3:
        return labels[..., 2], ~labels[..., 1]
    return labels[..., 0], example.get("graded", np.full_like(example["labels"], 255))[..., 0] < 128


def _tile(example: Example) -> np.ndarray:
    """An image with its lesions outlined, or a cube's most affected B-scan with a bar under it."""
    lesion, unseen = _masks(example)
    if "pixels" in example:
        pixels = example["pixels"]
        picture = np.dstack(
            [pixels[..., c] for c in ((2, 1, 0) if pixels.shape[2] == 6 else (0,) * 3)]
        )
        picture[unseen] = picture[unseen] // 2 + np.array(_UNSEEN_COLOUR) // 2
        picture[cv2.dilate(lesion.view(np.uint8), np.ones((3, 3))) > lesion] = _LESION_COLOUR
        return picture
    row = np.argmax(lesion.sum(axis=1))
    picture = cv2.cvtColor(example["bands"][row], cv2.COLOR_GRAY2BGR)
    depths = np.arange(len(picture))[:, None]
    for line in example.get("lines", np.empty((row + 1, 0)))[row]:
        picture[(depths == np.round(line)) & (np.arange(len(line)) % 4 == 0)] = _LINE_COLOUR
    under_rpe = depths - (example["rpe"][row] if "rpe" in example else ROWS_ABOVE_RPE)
    bar = (under_rpe > 9) & (under_rpe < 14)
    picture[bar & lesion[row]], picture[bar & unseen[row]] = _LESION_COLOUR, _UNSEEN_COLOUR
    return picture


def _sheet(tiles: list[np.ndarray]) -> np.ndarray:
    tiles = [resize(t, (max(1, len(t) * _TILE_PX // t.shape[1]), _TILE_PX)) for t in tiles]
    height, width = max(map(len, tiles)) + 4, _TILE_PX + 4
    sheet = np.full((-(-len(tiles) // _COLUMNS) * height, _COLUMNS * width, 3), 255, np.uint8)
    for index, tile in enumerate(tiles):
        top, left = index // _COLUMNS * height, index % _COLUMNS * width
        sheet[top : top + len(tile), left : left + _TILE_PX] = tile
    return sheet
