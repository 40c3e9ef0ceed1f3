"""A stored result in the words and number formats of the report."""

import math
from typing import Any

from tf_retina.measure.ez import DISTANCE_METRIC

# Heading, unit and decimals. Other metrics are in the CSV file only.
_METRICS = {
    "fleck_count": ("Flecks", "", 0),
    "fleck_area_mm2": ("Fleck area", "mm²", 3),
    "fleck_area_percent": ("Of gradable", "%", 2),
    "ez_loss_area_mm2": ("EZ lost", "mm²", 3),
    "ez_preserved_area_mm2": ("EZ preserved", "mm²", 3),
    "ez_loss_width_um": ("EZ lost", "µm", 0),
    "ez_preserved_width_um": ("EZ preserved", "µm", 0),
    "ez_loss_percent": ("Lost", "%", 1),
}
_REGIONS = {
    "whole": "Whole scan",
    "etdrs_6mm": "6 mm circle",
    "outside_etdrs": "Outside the circle",
    "foveal_zone": "Foveal, under 2°",
    "parafoveal_zone": "Parafoveal, 2–6°",
    "intermediate_zone": "Between, 6–8°",
    "pericentral_zone": "Pericentral, from 8°",
    "foveal_bscan": "Foveal B-scan",
    "disc_10deg": "10° disc",
    "ring_10_20deg": "10–20° ring",
    "ring_20_30deg": "20–30° ring",
    "outside_30deg": "Outside 30°",
}
MAIN_REGIONS = (
    *("whole", "etdrs_6mm", "parafoveal_zone", "pericentral_zone"),
    *("disc_10deg", "ring_10_20deg", "ring_20_30deg"),
)
_SOURCES = {
    "file": "from the file",
    "flag": "as given",
    "estimated": "estimated",
    "baseline": "carried from the baseline",
    "simulated": "simulated",
    "nominal": "nominal, from the field of view",
}
_GROUP_STARTS = ("etdrs_centre", "foveal_zone", "disc_10deg")


_KINDS = {"flecks": "Flecks", "ez": "EZ loss"}
_DERIVED = {
    "ez_loss_sqrt_mm": "√ EZ lost, mm",
    "ez_preserved_sqrt_mm": "√ EZ preserved, mm",
    "fleck_leading_edge_um": "Leading edge, µm",
}


def headline(result: dict) -> list[tuple[str, str]]:
    whole = {row["metric"]: row for row in result["measurements"] if row["region"] == "whole"}
    return [(_METRICS[m][0], _with_unit(whole[m])) for m in _METRICS if m in whole][:2]


def why_not_measured(result: dict) -> str | None:
    if result["measurements"][0]["coverage"]:
        return None
    return result.get("why_not_gradable") or "nothing is gradable"


def metric_words(metric: str) -> str:
    return _DERIVED.get(metric) or ", ".join(filter(None, _METRICS[metric][:2]))


def region_words(region: str) -> str:
    return _REGIONS.get(region) or _words(region.removeprefix("etdrs_")).capitalize()


def figure(value: float | None) -> str:
    """To three significant digits, or the nearest whole number."""
    if value is None:
        return "–"
    return f"{value:.0f}" if abs(value) >= 100 else f"{round(value, 4) + 0.0:.3g}"


def describe(result: dict) -> dict[str, Any]:
    regions: dict[str, dict[str, dict]] = {}
    for row in result["measurements"]:
        regions.setdefault(row["region"], {})[row["metric"]] = row
    columns = [metric for metric in _METRICS if metric in regions["whole"]]
    return {
        "kind": _KINDS[result["task"]],
        "why_not": why_not_measured(result),
        "facts": _facts(result),
        "sides": _sides(result),
        "headline": headline(result),
        "extras": _extras(regions),
        "coverage": _coverage(regions["whole"][columns[0]]),
        "columns": [_METRICS[metric][:2] for metric in columns],
        "rows": [
            _row(region, [rows[metric] for metric in columns])
            for region, rows in regions.items()
            if columns[0] in rows
        ],
    }


def _row(region: str, cells: list[dict]) -> dict[str, Any]:
    notes = [note for note in cells[0]["status"].split(";") if note not in ("ok", "nominal_scale")]
    return {
        "region": region_words(region),
        "starts_group": region in _GROUP_STARTS,
        "cells": [_number(cell) for cell in cells],
        "coverage": _coverage(cells[0]),
        "note": _words(", ".join(notes)),
    }


def _extras(regions: dict[str, dict[str, dict]]) -> list[tuple[str, str]]:
    if "foveal_bscan" not in regions:
        return []
    return [
        ("Loss to fovea", _with_unit(regions["whole"][DISTANCE_METRIC])),
        ("Lost on foveal B-scan", _with_unit(regions["foveal_bscan"]["ez_loss_width_um"])),
    ]


def _facts(result: dict) -> list[tuple[str, str]]:
    scale, fovea = result["scale"], result["fovea"]
    lengths = [f"{value:.4g}" for value in scale.values() if isinstance(value, int | float)]
    facts = [
        ("Scale", " × ".join(lengths) + " µm", scale),
        ("Eye", result["eye"]["value"], result["eye"]),
        ("Fovea", f"x {fovea['x_px']}, y {fovea['y_px']}", fovea),
    ]
    if scale.get("bscan_um"):
        turn_deg = round(math.degrees(result["pictures"]["angle_rad"]))
        order = f"B-scans turned {turn_deg}° clockwise" if turn_deg else "superior at the top"
        facts.append(("Order", order, result["order"]))
    return [
        (name, f"{text} ({_SOURCES[fact['source']]})" if fact["source"] in _SOURCES else "unknown")
        for name, text, fact in facts
    ]


def _sides(result: dict) -> tuple[str, str] | None:
    """The letters at the map's left and right."""
    level = abs(result["pictures"]["angle_rad"]) < 0.7
    return {"OD": ("T", "N"), "OS": ("N", "T")}.get(result["eye"]["value"]) if level else None


def _format(metric: str) -> tuple[str, int]:
    return _METRICS.get(metric, ("", "µm", 0))[1:]


def _number(row: dict) -> str:
    return "–" if row["value"] is None else f"{row['value']:.{_format(row['metric'])[1]}f}"


def _with_unit(row: dict) -> str:
    if row["value"] is None:
        return _words(row["status"].split(";")[0])
    return f"{_number(row)} {_format(row['metric'])[0]}".strip()


def _coverage(row: dict) -> str:
    return _percent(row["coverage"])


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _interval(row: dict, column: str) -> str:
    low, high = row.get(f"{column}_low"), row.get(f"{column}_high")
    return "–" if low is None else f"{figure(low)} to {figure(high)}"


def _words(name: str) -> str:
    return name.replace("_", " ")


FILTERS: dict[str, Any] = {
    "figure": figure,
    "interval": _interval,
    "kind": _KINDS.get,
    "metric": metric_words,
    "percent": _percent,
    "region": region_words,
    "words": _words,
}
