"""Why a scan needs a grader's look, and how badly."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tf_retina.analysis.stored import Stored
from tf_retina.register.visits import Alignment

FAILED, DOUBTFUL = 100, 70
Reason = tuple[int, str]

_FOVEA_UM, _RESIDUAL_UM, _MAGNIFICATION, _COVERAGE = 400, 30, 1.1, 0.7
# Lost EZ seldom comes back, and flecks seldom double or halve.
_GONE_MM2, _GONE_SHARE, _JUMP_MM2 = 0.2, 0.15, 0.2


def reasons(stored: Stored, baseline: Stored | None, change: dict[str, Any]) -> Iterator[Reason]:
    """`change` is the whole area's row of change.csv, with `new_and_gone_mm2`; or empty."""
    content, visit = stored.content, stored.content["visit"]
    if visit["eye_in_file"] not in (None, visit["eye"]):
        yield 90, f"the manifest says {visit['eye']}, and the file {visit['eye_in_file']}"
    if stored.why_not:
        yield 85, stored.why_not
        return
    if "not_aligned" in content:
        yield 80, f"not aligned with its baseline: {content['not_aligned']}"
    if baseline and "alignment" in content:
        yield from _of_alignment(stored, baseline)
    if content["fovea"]["source"] == "unknown":
        yield 50, "no fovea was found"
    if not content["corrected"]:
        if (coverage := content["measurements"][0]["coverage"]) < _COVERAGE:
            yield round(40 * (1 - coverage)), f"only {coverage:.0%} is gradable"
        if change.get("change") is not None:
            yield from _of_change(content["task"], change)


def _of_alignment(stored: Stored, baseline: Stored) -> Iterator[Reason]:
    alignment, scan = Alignment.from_stored(stored.content["alignment"]), stored.geometry
    zoom = alignment.magnification(baseline.geometry)
    if max(zoom, 1 / zoom) > _MAGNIFICATION:
        yield 75, f"its scale is {zoom:.2f} times what the baseline's implies"
    if (alignment.residual_um or 0) > _RESIDUAL_UM:
        yield 35, f"aligned only to {alignment.residual_um:.0f} µm"
    own = stored.content["automatic"]["fovea"]
    checked = baseline.content["fovea"]["source"] != "estimated"
    if scan.sources.fovea == "baseline" and scan.fovea_px and own["x_px"] and not checked:
        apart_um = np.subtract(scan.to_um(scan.fovea_px), scan.to_um((own["y_px"], own["x_px"])))
        if np.hypot(*apart_um) > _FOVEA_UM:
            yield 45, f"its own fovea is {np.hypot(*apart_um):.0f} µm from the baseline's"
    if alignment.method == "fovea" and scan.sources.fovea == "estimated":
        yield 5, "aligned by an estimated fovea"


def _of_change(task: str, change: dict[str, Any]) -> Iterator[Reason]:
    then, now = change["baseline_value"], change["value"]
    if task == "ez" and "new_mm2" in change and then - now > max(_GONE_MM2, _GONE_SHARE * then):
        yield 55, f"{then - now:.2f} mm² less EZ is lost than at baseline"
    if task == "flecks" and abs(now - then) > max(_JUMP_MM2, min(then, now)):
        yield 30, f"the fleck area went from {then:.2f} to {now:.2f} mm²"
