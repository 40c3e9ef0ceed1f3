"""Join a table of groups and clinical measures to the scans."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tf_retina.errors import RetinaError, naming
from tf_retina.io.dates import read_date, shared_orders
from tf_retina.io.manifest import EYES
from tf_retina.io.tables import Row, column_name, read_table
from tf_retina.options import CompareOptions


def join_covariates(
    scans: Sequence[dict[str, Any]], options: CompareOptions
) -> list[dict[str, Any]]:
    """For each scan, its `patient`, `group` and columns to regress on, as far as the table says.

    Rows are found by `scan`; failing that by `patient`, with `eye` and `date` where filled in.
    """
    path = Path(options.covariates or "")
    wanted = [column_name(name) for name in (*filter(None, [options.group]), *options.regress)]
    with naming(path):
        rows = read_table(path, wanted or ["scan", "patient"])
        days = (row.cells.get("date", "") for row in rows)
        orders = shared_orders(days, options.date_order)
        index = defaultdict(list)
        for row in rows:
            with naming(f"row {row.number}"):
                key = _key(row, orders)
                index[key.get("scan") or key["patient"]].append((key, _values(row, options)))
        joined = [_for_scan(scan, index) for scan in scans]
        if not any(joined):
            raise RetinaError("none of its rows names one of these scans, or their patient")
    return joined


def _key(row: Row, orders: Sequence[str]) -> dict[str, Any]:
    if "scan" in row.cells:
        return {"scan": row.text("scan")}
    # Our own tables put a quote before what a spreadsheet would take for a formula.
    key = {"patient": row.text("patient").removeprefix("'"), "eye": row.choice("eye", EYES)}
    key["date"] = str(read_date(row.text("date"), orders)) if "date" in row.cells else None
    return {name: value for name, value in key.items() if value}


def _values(row: Row, options: CompareOptions) -> dict[str, Any]:
    row = row.without_missing(but=["patient"])
    values: dict[str, Any] = {f"x_{n}": row.number_in(column_name(n)) for n in options.regress}
    values["group"] = row.cells.get(column_name(options.group or ""), "").casefold() or None
    values["patient"] = row.cells.get("patient") if "scan" in row.cells else None
    return {name: value for name, value in values.items() if value is not None}


def _for_scan(scan: dict[str, Any], index: dict[str, list]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, values in index.get(scan["scan"], []) + index.get(scan.get("patient", ""), []):
        if all(scan.get(name) == value for name, value in key.items()):
            for name, value in values.items():
                if found.setdefault(name, value) != value:
                    raise RetinaError(f"gives {scan['scan']} both {found[name]} and {value}")
    return found
