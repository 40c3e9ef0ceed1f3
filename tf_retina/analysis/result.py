"""What the analysis of one scan gives."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tf_retina import __version__
from tf_retina.card import Task
from tf_retina.measure.flecks import Fleck
from tf_retina.measure.rows import Measurement
from tf_retina.predict.model import Model
from tf_retina.report.pictures import Pictures
from tf_retina.scans import NOT_GRADABLE, AnyScan, Point, Volume


@dataclass(frozen=True)
class Finding:
    """What a model makes of a scan, before any grader or flag has a say.

    Attributes:
        made_by: the model and its settings, as `result.json` has them.
    """

    mask: np.ndarray
    fovea_px: Point | None
    made_by: dict[str, Any]
    why_not: str | None = None

    @classmethod
    def unless(
        cls, why_not: str | None, mask: np.ndarray, fovea_px: Point | None, made_by: dict[str, Any]
    ) -> "Finding":
        """With a reason, nothing is gradable."""
        if why_not:
            return cls(np.full_like(mask, NOT_GRADABLE), None, made_by, why_not)
        return cls(mask, fovea_px, made_by)

    @property
    def details(self) -> dict[str, Any]:
        return self.made_by | {"why_not_gradable": self.why_not}


@dataclass(frozen=True)
class Result:
    """One scan's mask and numbers.

    Attributes:
        mask: 255 lesion, 0 none, 128 not gradable.
        details: the scale, eye and fovea with where each came from, and the model.
        flecks: every fleck; empty for OCT.
    """

    task: Task
    mask: np.ndarray
    measurements: list[Measurement]
    details: dict[str, Any]
    pictures: Pictures
    flecks: list[Fleck]

    @property
    def gradable(self) -> bool:
        return bool(np.any(self.mask != NOT_GRADABLE))

    def value(self, metric: str, region: str = "whole") -> float | None:
        """None where the table is blank. KeyError for a row that this scan does not have."""
        return {(row.metric, row.region): row.value for row in self.measurements}[metric, region]


def describe(scan: AnyScan) -> dict[str, Any]:
    y_px, x_px = (round(at, 2) for at in scan.fovea_px) if scan.fovea_px else (None, None)
    return {
        "tf_retina_version": __version__,
        "simulated": scan.sources.scale == "simulated",
        "scale": {**scale_of(scan), "source": scan.sources.scale},
        "eye": {"value": scan.eye, "source": scan.sources.eye},
        "fovea": {"x_px": x_px, "y_px": y_px, "source": scan.sources.fovea},
    }


def describe_model(model: Model) -> dict[str, Any]:
    return {"model": {**asdict(model.card), "sha256": model.sha256}}


def scale_of(scan: AnyScan) -> dict[str, float | None]:
    if not isinstance(scan, Volume):
        return {"um_per_px": scan.um_per_px}
    return {"ascan_um": scan.ascan_um, "depth_um": scan.depth_um, "bscan_um": scan.bscan_um or None}
