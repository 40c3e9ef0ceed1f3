"""Compare two graders, models or runs, and write the tables and the page."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from tf_retina.agreement import analyses
from tf_retina.agreement import dictionary as files
from tf_retina.agreement.covariates import join_covariates
from tf_retina.agreement.pairs import Pair, compare_pair
from tf_retina.agreement.sides import Reading, pair_up, read_side
from tf_retina.analysis.folder import REPORT_FILE
from tf_retina.errors import RetinaError
from tf_retina.formats import write_dictionary, write_table
from tf_retina.options import CompareOptions
from tf_retina.report.comparison import write_comparison_page
from tf_retina.storage import new_folder, require_unused
from tf_retina.workers import in_threads


@dataclass(frozen=True)
class Comparison:
    """`tables` has the rows of each CSV file, by its name. `left_out` has scans, and why."""

    tables: dict[str, list[dict[str, Any]]]
    left_out: list[tuple[str, str]]
    report: Path


def compare(
    a: Path | str, b: Path | str, out: Path | str, options: CompareOptions | None = None
) -> Comparison:
    """What `tf-retina compare` does. `a` is the reference, and differences are `b` less `a`."""
    out, options = Path(out), options or CompareOptions()
    require_unused(out)
    pairs, left_out = _compare_all(Path(a), Path(b), options)
    rows = [pair.row for pair in pairs]
    if options.covariates:
        rows = [
            extra | row for row, extra in zip(rows, join_covariates(rows, options), strict=True)
        ]
    columns = [*files.TABLES[files.PAIRS_FILE], "group", *(f"x_{name}" for name in options.regress)]
    scans = analyses.with_visit_numbers(pd.DataFrame(rows, columns=columns, dtype=object))
    listed = [row | value for row, pair in zip(rows, pairs, strict=True) for value in pair.values]
    values = pd.DataFrame(listed, columns=["scan", "region", "metric", "a", "b"]).merge(scans)
    values["absolute_error"] = (values["b"] - values["a"]).abs()
    options = replace(options, positive=analyses.positive_group(values, options))
    tables = {
        files.PAIRS_FILE: rows + [{"scan": name, "problem": why} for name, why in left_out],
        files.VALUES_FILE: listed,
        files.OVERLAP_FILE: list(analyses.overlap_rows(scans)),
        files.LESIONS_FILE: list(analyses.lesion_rows(pairs)),
        files.AGREEMENT_FILE: list(analyses.agreement_rows(values)),
        files.TESTS_FILE: list(analyses.verdict_rows(values, scans, options)),
    }
    tables = {
        name: [{column: row.get(column) for column in files.TABLES[name]} for row in table]
        for name, table in tables.items()
    }
    with new_folder(out) as folder:
        for name, table in tables.items():
            write_table(folder / name, list(files.TABLES[name]), table)
        write_dictionary(folder, files.TABLES)
        by_stem = {Path(name).stem: table for name, table in tables.items()}
        write_comparison_page(folder / REPORT_FILE, by_stem, scans, values, options, files.TABLES)
    return Comparison(tables, left_out, out / REPORT_FILE)


def _compare_all(
    a: Path, b: Path, options: CompareOptions
) -> tuple[list[Pair], list[tuple[str, str]]]:
    first, second = (
        read_side(path, automatic=side in options.automatic, date_order=options.date_order)
        for side, path in (("a", a), ("b", b))
    )
    if not (first[0].geometry or second[0].geometry):
        raise RetinaError(f"{a} and {b}: bare masks have no scale; list one side in a manifest")
    matched, left_out = pair_up(first, second)
    if a.samefile(b) and len(options.automatic) == 1:
        # A mask that nobody corrected would agree with itself.
        left_out += [(ours.name, "not corrected") for ours, _ in matched if not ours.corrected]
        matched = [pair for pair in matched if pair[0].corrected]
    pairs, first_error = [], ""
    for (ours, _), pair in zip(matched, in_threads(_attempt, matched), strict=True):
        if isinstance(pair, RetinaError):
            left_out.append((ours.name, pair.cause))
            first_error = first_error or f"; {pair}"
        else:
            pairs.append(pair)
    if not pairs:
        raise RetinaError(
            f"{a} and {b}: no scan can be compared{first_error or '; ' + ': '.join(left_out[0])}"
        )
    return pairs, left_out


def _attempt(readings: tuple[Reading, Reading]) -> Pair | RetinaError:
    try:
        return compare_pair(*readings)
    except RetinaError as error:
        return error
