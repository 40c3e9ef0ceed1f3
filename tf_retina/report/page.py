"""Render stored results as one offline page."""

import base64
import math
import mimetypes
from collections.abc import Mapping
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from tf_retina.errors import naming
from tf_retina.measure.grids import ETDRS, FLECK_RINGS
from tf_retina.report import wording
from tf_retina.report.pictures import OVERLAY_FILE, PICTURE_FILE, bscan_file
from tf_retina.storage import replacing

# Up to this size the page holds its pictures and can be sent alone. Past it, it links to them.
EMBED_BYTES = 25_000_000

RADII_UM = {
    task: [ring.outer_um for ring in grid[:-1]]
    for task, grid in (("ez", ETDRS), ("flecks", FLECK_RINGS))
}

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("tf_retina.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= wording.FILTERS


def write_page(path: Path, template: str, **contents: Any) -> None:
    with naming(path), replacing(path) as temporary:
        page = TEMPLATES.get_template(template).stream(**contents)
        page.dump(str(temporary), encoding="utf-8", errors="replace")


def write_scan_page(folder: Path, result: dict) -> None:
    """A report on one scan, in its own folder."""
    view = _view(folder.name, result, partial(_address, folder, folder, False))
    write_page(folder / "report.html", "report.html", scans=[view], failures={})


def write_report(
    path: Path, scans: Path, results: Mapping[str, dict], failures: Mapping[str, str]
) -> None:
    """`results` are the stored results of the folders in `scans`, by name."""
    pictures = (scans / n / file for n, r in results.items() for file in r["pictures"]["files"])
    embed = all(total <= EMBED_BYTES for total in accumulate(map(_size, pictures)))
    views = [
        _view(name, result, partial(_address, path.parent, scans / name, embed))
        for name, result in results.items()
    ]
    write_page(path, "report.html", scans=views, failures=failures)


def _view(name: str, result: dict, address: partial[str]) -> dict[str, Any]:
    layout = result["pictures"]
    view = {
        **wording.describe(result),
        "name": name,
        "simulated": result["simulated"],
        "corrected": result.get("corrected"),
        "model": result["model"],
        "layout": layout,
        "angle_deg": math.degrees(layout["angle_rad"]),
        "radii_um": RADII_UM[result["task"]],
        "map": None,
        "bscans": None,
    }
    if PICTURE_FILE in layout["files"]:
        view["map"] = {"picture": address(PICTURE_FILE), "overlay": address(OVERLAY_FILE)}
    if layout["runs"] is not None:
        view["bscans"] = {
            "pictures": [address(bscan_file(index)) for index in range(len(layout["runs"]))],
            "runs": layout["runs"],
            "strips_um": layout["strips_um"],
            "ascans": round(layout["width_um"] / result["scale"]["ascan_um"]),
            "start_um": layout["fovea_um"][0] if layout["fovea_um"] else layout["height_um"] / 2,
        }
    return view


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _address(root: Path, folder: Path, embed: bool, file: str) -> str:
    """A picture that somebody has deleted stays a link, and costs the page only that picture."""
    path = folder / file
    if not (embed and path.exists()):
        return quote(path.relative_to(root).as_posix())
    content = base64.b64encode(path.read_bytes()).decode()
    return f"data:{mimetypes.types_map[path.suffix]};base64,{content}"
