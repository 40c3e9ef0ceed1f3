"""Score a model against a manifest's labels, through the same steps as any analysis."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from tf_retina.analysis.ez import VolumeAnalysis
from tf_retina.analysis.flecks import ImageAnalysis
from tf_retina.analysis.names import name_scans
from tf_retina.analysis.tasks import PIPELINES
from tf_retina.card import ModelCard
from tf_retina.errors import RetinaError, naming
from tf_retina.formats import write_table
from tf_retina.io.manifest import Entry, read_manifest
from tf_retina.labels.check import Reader, check_entries
from tf_retina.labels.ez import GradedVolume, read_graded_volume
from tf_retina.labels.flecks import GradedImage, read_graded_image
from tf_retina.labels.splits import TEST, patients_learnt_from, same_patient_key, stated_split
from tf_retina.measure.scores import OVERLAPS, Tally, overlap_scores
from tf_retina.measure.touching import count_flecks
from tf_retina.predict.model import Model, load_card, named_model
from tf_retina.scans import LESION, NOT_GRADABLE
from tf_retina.storage import require_unused

SCORES_FILE = "scores.csv"


@dataclass
class Scores:
    """A row for each scan and, for images, a tally of all their pixels."""

    paper_tiles: bool = False
    rows: list[dict[str, Any]] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)

    def add(self, model: Model, entries: Sequence[Entry], **columns: Any) -> None:
        """What the grader left out is left out. A lesion that we call not gradable is missed."""
        read, names = reader_for(model.card), name_scans([entry.path() for entry in entries])
        for entry, name in zip(tqdm(entries, "scoring", disable=None), names, strict=True):
            graded = read(entry)
            scores = (
                _score_volume(model, graded)
                if isinstance(graded, GradedVolume)
                else _score_image(model, graded, self)
            )
            self.rows.append({**columns, "scan": name, "patient": entry.patient, **scores})

    def write(self, folder: Path) -> None:
        write_table(folder / SCORES_FILE, list(self.rows[0]), self.rows)

    def summary(self) -> str:
        patients = len({row["patient"] for row in self.rows})
        lines = [f"{len(self.rows)} scans of {patients} patients; mean ± SD over scans:"]
        lines += [_spread(name, (row[name] for row in self.rows)) for name in OVERLAPS]
        with_area = [row for row in self.rows if row["true_mm2"] is not None]
        errors = (row["found_mm2"] - row["true_mm2"] for row in with_area)
        lines.append(_spread("area error, mm²", errors))
        if self.tally.has_lesions:
            lines.append(f"  {'AUPR':16}{self.tally.aupr():.4f}, over all pixels")
        return "\n".join(lines)


def score_manifest(manifest: Path, model: str, out: Path, *, paper_tiles: bool = False) -> Scores:
    """`model` is as `named_model` takes it."""
    source = named_model(model)
    card = load_card(source)
    require_unused(out)
    entries, learnt_from = read_manifest(manifest), patients_learnt_from(Path(source))
    if any("split" in entry.row.cells for entry in entries):
        with naming(manifest):
            entries = [entry for entry in entries if stated_split(entry) == TEST]
    entries = [
        e for e in entries if same_patient_key(e.row.cells.get("patient", "")) not in learnt_from
    ]
    if not entries:
        raise RetinaError(f"{manifest}: has no test patient whom the model did not learn from")
    check_entries(manifest, entries, reader_for(card))
    scores = Scores(paper_tiles)
    scores.add(PIPELINES[card.task].open_model(source), entries)
    scores.write(out)
    return scores


def reader_for(card: ModelCard) -> Reader:
    if card.task == "ez":
        return read_graded_volume
    return partial(read_graded_image, channels=card.channels)


def _score_image(model: Model, graded: GradedImage, scores: Scores) -> dict[str, Any]:
    image, counted = graded.scan, graded.mask != NOT_GRADABLE
    analysis = ImageAnalysis(image, model, paper_tiles=scores.paper_tiles)
    finding = analysis.find()
    true, found = graded.mask == LESION, (finding.mask == LESION) & counted
    probability = analysis.prediction.probability[counted] * (finding.why_not is None)
    scores.tally.add(true[counted], probability)
    counts = {"true_count": count_flecks(true), "found_count": count_flecks(found)}
    return _compare(found, true, image.cells_mm2) | counts


def _score_volume(model: Model, graded: GradedVolume) -> dict[str, Any]:
    volume = graded.scan
    mask = VolumeAnalysis(volume, model).find().mask
    counted = (graded.mask != NOT_GRADABLE) & graded.graded[:, None]
    cells_mm2 = np.nan if volume.is_line else volume.cells_mm2
    return _compare((mask == LESION) & counted, (graded.mask == LESION) & counted, cells_mm2)


def _compare(found: np.ndarray, true: np.ndarray, cells_mm2: np.ndarray | float) -> dict[str, Any]:
    """`cells_mm2` is the area of a cell in each row; NaN for a line scan, which has none."""
    areas = {
        name: float(np.sum(np.count_nonzero(mask, axis=1) * cells_mm2))
        for name, mask in (("true_mm2", true), ("found_mm2", found))
    }
    scores = overlap_scores(found, true) | areas
    return {k: None if v is None or np.isnan(v) else round(v, 6) for k, v in scores.items()}


def _spread(name: str, values: Iterable[float | None]) -> str:
    known = [value for value in values if value is not None]
    if not known:
        return f"  {name:16}none to score"
    spread = f" ± {np.std(known, ddof=1):.3f}" if known[1:] else ""
    return f"  {name:16}{np.mean(known):.3f}{spread}, n = {len(known)}"
