"""A study's own tables, from those of its eyes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from tf_retina.analysis.folder import TABLE_FILE, failed_row
from tf_retina.errors import RetinaError
from tf_retina.formats import join_tables, read_json, write_dictionary, write_table
from tf_retina.stats.intervals import mean_and_sd
from tf_retina.study import review
from tf_retina.study.change import Row
from tf_retina.study.dictionary import COHORT_FILE, SCANS_FILE, TABLES, columns_of
from tf_retina.study.eyes import EYE_FILE, EYE_TABLES
from tf_retina.study.intake import Visit


def scan_rows(
    visits: Sequence[Visit],
    summaries: Mapping[str, Row],
    failures: Mapping[str, Sequence[RetinaError]],
) -> list[Row]:
    """One for each row of the manifest."""
    rows, firsts = [], dict[str, int]()
    for visit in visits:
        if visit.name in failures:
            causes = "; ".join(_without_file_names(e.cause, visit) for e in failures[visit.name])
            row = visit.identity | {"status": "failed", "problem": causes}
            reasons = [(review.FAILED, causes)]
        else:
            row = summaries[visit.name]
            first = firsts.setdefault(row["pixels_sha256"], visit.row)
            doubts = [*visit.doubts, *[f"the same scan as in row {first}"] * (first != visit.row)]
            reasons = [*map(tuple, row["reasons"]), *((review.DOUBTFUL, text) for text in doubts)]
        reasons.sort(reverse=True)
        rows.append(
            row
            | {
                "row": visit.row,
                "review_priority": reasons[0][0] if reasons else 0,
                "review": "; ".join(text for _, text in reasons),
            }
        )
    return rows


def write_tables(out: Path, eyes: Sequence[Path], scans: Sequence[Row]) -> list[Row]:
    """Returns the cohort's rows."""
    failed = [row | failed_row(row["scan"]) for row in scans if row["status"] == "failed"]
    for name in EYE_TABLES:
        parts = (eye / name for eye in eyes)
        join_tables(out / name, columns_of(name), parts, failed if name == TABLE_FILE else ())
    cohort = list(_cohort(row for eye in eyes for row in read_json(eye / EYE_FILE)["rates"]))
    write_table(out / COHORT_FILE, columns_of(COHORT_FILE), cohort)
    write_table(out / SCANS_FILE, columns_of(SCANS_FILE), scans)
    write_dictionary(out, TABLES)
    return cohort


def _cohort(rates: Iterable[Row]) -> Iterator[Row]:
    """An eye whose region was mostly unseen would pull the mean toward no change."""
    keys = "task", "series", "region", "metric"
    found: dict[tuple, tuple[list, list]] = defaultdict(lambda: ([], []))
    for row in rates:
        values, patients = found[tuple(row[key] for key in keys)]
        if row["per_year"] is not None and "low_coverage" not in row["status"]:
            values.append(row["per_year"])
            patients.append(row["patient"])
    for what, (values, patients) in sorted(found.items(), key=lambda item: item[0][:2]):
        counts = {"eyes": len(values), "patients": len(set(patients))}
        spread = mean_and_sd(values, patients) if values else {}
        yield dict(zip(keys, what, strict=True)) | counts | spread


def _without_file_names(cause: str, visit: Visit) -> str:
    """They may hold the patient's name, and a study's outputs go by its own numbers."""
    if cause.startswith("unexpected"):
        return "an unexpected fault; the command's output has more"
    for cell in visit.entry.row.cells.keys() & {"path", "bscan_masks"}:
        path = visit.entry.place(cell)
        for name in sorted((file.name for file in path.glob("*")), key=len, reverse=True):
            cause = cause.replace(name, "a file") if "." in name else cause
    return cause
