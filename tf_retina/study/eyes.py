"""One eye's series of visits, from scans to its folder of tables and pictures: a worker's job."""

import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tf_retina.analysis.folder import FLECKS_FILE, TABLE_FILE, fleck_rows, measurement_rows
from tf_retina.analysis.stored import SCANS_FOLDER, Stored
from tf_retina.analysis.tasks import PIPELINES
from tf_retina.card import Task
from tf_retina.errors import RetinaError, ServerError, naming, unexpected
from tf_retina.formats import digest, read_json, write_json, write_table
from tf_retina.io.discovery import RESULT_FILE
from tf_retina.register.visits import Alignment
from tf_retina.report.pictures import PICTURE_FILE
from tf_retina.report.visits import aligned_picture, change_map
from tf_retina.report.wording import headline
from tf_retina.storage import replacing
from tf_retina.study import change, review
from tf_retina.study.change import Aligned, Row
from tf_retina.study.dictionary import CHANGE_FILE, RATES_FILE, TRACKS_FILE, columns_of
from tf_retina.study.intake import Visit
from tf_retina.study.visits import Baseline, Bench, update_visit

EYES_FOLDER, EYE_FILE = "eyes", "eye.json"
EYE_TABLES = (TABLE_FILE, FLECKS_FILE, CHANGE_FILE, RATES_FILE, TRACKS_FILE)
_AMOUNTS = ("fleck_area_mm2", "ez_loss_area_mm2", "ez_loss_width_um")


@dataclass(frozen=True)
class Series:
    """Visits of one patient, eye, task and series, earliest first; and how to measure them."""

    name: str
    task: Task
    visits: Sequence[Visit]
    out: Path
    model: str | None
    model_sha256: str
    paper_tiles: bool
    unlisted: Mapping[str, str]


@dataclass
class Followed:
    """By the scans' names. `redone` counts those that had to be read."""

    name: str
    failures: dict[str, RetinaError] = field(default_factory=dict)
    summaries: dict[str, Row] = field(default_factory=dict)
    redone: int = 0


def follow_eye(series: Series, threads: int) -> Followed:
    model = PIPELINES[series.task].open_model(series.model, threads)
    if model.sha256 != series.model_sha256 or not (series.out / SCANS_FOLDER).is_dir():
        raise RetinaError(f"{series.out}: a worker cannot see this folder, or has another model")
    bench = Bench(series.out, model, series.paper_tiles, series.unlisted)
    followed, baseline, results = Followed(series.name), None, []
    for visit in series.visits:
        try:
            with naming(visit.entry.path()), unexpected():
                stored, scan = update_visit(visit, baseline, bench)
        except ServerError:
            raise
        except RetinaError as error:
            followed.failures[visit.name] = error
            continue
        results.append(stored)
        followed.redone += scan is not None
        if not baseline and not stored.why_not:
            baseline = Baseline(visit, stored, scan, bench)
    if results:
        folder = series.out / EYES_FOLDER / series.name
        key = digest([digest((each.folder / RESULT_FILE).read_bytes()) for each in results])
        if not (folder / EYE_FILE).exists() or read_json(folder / EYE_FILE)["key"] != key:
            with naming(folder), replacing(folder) as temporary:
                _write_eye(temporary, results, baseline.stored if baseline else None, key)
                if folder.exists():
                    shutil.rmtree(folder)
        followed.summaries = {row["scan"]: row for row in read_json(folder / EYE_FILE)["visits"]}
    return followed


def _write_eye(folder: Path, results: list[Stored], baseline: Stored | None, key: str) -> None:
    aligned = {
        stored.name: Aligned.of(stored, baseline)
        for stored in results
        if baseline and not stored.why_not and (stored is baseline or "alignment" in stored.content)
    }
    visits = list(aligned.values())
    rated = change.fit_for_rates(visits) if visits else []
    tables: dict[str, list[Row]] = {name: [] for name in EYE_TABLES}
    if rated:
        eye = {k: v for k, v in rated[0].stored.content["visit"].items() if k != "scan"}
        marks = {"corrected": ";".join(sorted({c for v in rated for c in v.stored.corrected}))}
        tables[RATES_FILE] = [eye | row | marks for row in change.rate_rows(rated)]
        tables[TRACKS_FILE] = list(change.track_rows(rated)) if rated[1:] else []

    summaries = []
    for stored in results:
        identity, whole = stored.content["visit"], {}
        tables[TABLE_FILE] += (identity | _noted(row, identity) for row in measurement_rows(stored))
        tables[FLECKS_FILE] += (identity | row for row in fleck_rows(stored))
        if baseline and stored is not baseline:
            marks = {"corrected": ";".join(sorted({*baseline.corrected, *stored.corrected}))}
            if visit := aligned.get(stored.name):
                rows = list(change.change_rows(visits[0], visit))
                whole = next(row for row in rows if row["metric"] in _AMOUNTS)
                whole = whole | change.new_and_gone_mm2(visits[0], visit)
                _draw(folder, visits[0], visit)
            else:
                rows = [
                    {
                        "region": "whole",
                        "status": "not_gradable" if stored.why_not else "not_aligned",
                    }
                ]
            tables[CHANGE_FILE] += (
                identity | {"baseline": baseline.name} | row | marks for row in rows
            )
        fates = Counter(row["fate"] for row in tables[TRACKS_FILE] if row["scan"] == stored.name)
        in_rates = bool(tables[RATES_FILE]) and any(visit.stored is stored for visit in rated)
        summaries.append(_summary(stored, baseline, whole) | {"fates": fates, "in_rates": in_rates})

    for name, rows in tables.items():
        write_table(folder / name, columns_of(name), rows)
    write_json(folder / EYE_FILE, {"key": key, "visits": summaries, "rates": tables[RATES_FILE]})


def _noted(row: Row, identity: Row) -> Row:
    if identity["eye_in_file"] in (None, identity["eye"]):
        return row
    return row | {"status": f"{row['status']};eye_differs_from_file".removeprefix("ok;")}


def _draw(folder: Path, baseline: Aligned, visit: Aligned) -> None:
    if PICTURE_FILE in baseline.stored.content["pictures"]["files"]:
        first, scan = baseline.stored.geometry, visit.stored.geometry
        alignment = Alignment.from_stored(visit.stored.content["alignment"])
        folder.mkdir(exist_ok=True)
        picture = aligned_picture(visit.stored.folder / PICTURE_FILE, scan, first, alignment)
        (folder / f"{visit.stored.name}.jpg").write_bytes(picture)
        overlay = change_map(baseline.placed.mask, visit.placed.mask, first)
        (folder / f"{visit.stored.name}.png").write_bytes(overlay)


def _summary(stored: Stored, baseline: Stored | None, whole: Row) -> dict[str, Any]:
    content, layout = stored.content, stored.content["pictures"]
    alignment = content.get("alignment", {})
    return content["visit"] | {
        "status": "not_gradable" if stored.why_not else "ok",
        "problem": stored.why_not,
        "coverage": content["measurements"][0]["coverage"],
        "corrected": ";".join(stored.corrected),
        **{f"{fact}_source": content[fact]["source"] for fact in ("scale", "fovea")},
        "model": content["model"]["name"],
        "baseline": baseline and baseline.name,
        "aligned_by": alignment.get("method"),
        **{name: alignment.get(name) for name in ("residual_um", "overlap")},
        **{name: whole.get(name) for name in ("new_mm2", "gone_mm2")},
        "reasons": list(review.reasons(stored, baseline, whole)),
        "pixels_sha256": content["pixels_sha256"],
        "trained_on": content["model"]["trained_on"],
        "headline": headline(content),
        "layout": {name: layout[name] for name in ("width_um", "height_um", "fovea_um")},
        "has_map": PICTURE_FILE in layout["files"],
    }
