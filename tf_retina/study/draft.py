"""Draft a manifest from a folder. What the names do not plainly say is left blank."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

from tf_retina.errors import RetinaError, naming
from tf_retina.formats import write_table
from tf_retina.io.discovery import find_scans, holds_volume, images_in, volumes_in
from tf_retina.io.images import list_files
from tf_retina.io.manifest import EYES
from tf_retina.io.stack import looks_like_stack
from tf_retina.storage import replacing

_COLUMNS = ("path", "patient", "eye", "date", "task", "um_per_px", "spacing_um", "first_bscan")
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)")
_KINDS = {"faf", "af", "baf", "oct", "ez", "flecks", "scans", "images", "exports"}


def draft_manifest(folder: Path, out: Path) -> list[dict[str, str]]:
    """Writes CSV, or a workbook if `out` ends in .xlsx. It never replaces a file."""
    if out.exists():
        raise RetinaError(f"{out}: exists already; choose another --out")
    with naming(folder):
        paths = find_scans(folder, _scans_in) if folder.is_dir() else []
        if not paths:
            raise RetinaError("not a folder with scans in it")
    rows = [_row(path, folder, out.parent) for path in paths]
    if out.suffix.lower() == ".xlsx":
        _write_workbook(out, rows)
    else:
        write_table(out, _COLUMNS, rows)
    return rows


def _scans_in(folder: Path) -> list[Path]:
    volumes, images = volumes_in(folder), images_in(folder)
    if list_files(folder, (".xml",)) or not list_files(folder):
        return list(dict.fromkeys(volumes + images))
    if looks_like_stack(images):
        return volumes
    return list(dict.fromkeys([*(volume for volume in volumes if volume != folder), *images]))


def _row(path: Path, folder: Path, start: Path) -> dict[str, str]:
    names = [*path.relative_to(folder).parent.parts, path.name if path.is_dir() else path.stem]
    days = set(_dates(" ".join(names)))
    words = [
        [w for w in re.split(r"[\s_]+", _DATE.sub(" ", name)) if w.strip("-")] for name in names
    ]
    eyes = {EYES.get(word) for word in re.split(r"[\W_]+", " ".join(names).lower())} - {None}
    others = (word for name in words for word in name if word.lower() not in {*EYES, *_KINDS})
    path, start = path.absolute(), start.absolute()
    return {
        "path": f"./{path.relative_to(start).as_posix()}"
        if path.is_relative_to(start)
        else str(path),
        "patient": _patient(words, next(others, "")),
        "eye": str(eyes.pop()) if len(eyes) == 1 else "",
        "date": str(days.pop()) if len(days) == 1 else "",
        "task": "ez" if holds_volume(path) else "flecks",
    }


def _patient(words: list[list[str]], first: str) -> str:
    """The first word that is no date, eye or kind of scan; with the number after it, if any."""
    for name in words:
        if first in name[:-1] and first.isalpha() and name[name.index(first) + 1].isdecimal():
            return f"{first}_{name[name.index(first) + 1]}"
    return re.sub(r"(?i)-(od|os|r|l|right|left)(-.*)?$", "", first).strip("-")


def _dates(text: str) -> Iterator[date]:
    for year, _, month, day in _DATE.findall(text):
        with suppress(ValueError):
            yield date(int(year), int(month), int(day))


def _write_workbook(out: Path, rows: list[dict[str, str]]) -> None:
    """Every cell is text, so that 007 stays 007 and nothing is a formula."""
    import openpyxl

    sheet = (workbook := openpyxl.Workbook()).active
    for cells in (_COLUMNS, *([row.get(column) or None for column in _COLUMNS] for row in rows)):
        sheet.append(cells)
    for row in sheet.rows:
        for cell in row:
            cell.number_format, cell.data_type = "@", "s" if cell.value else "n"
    with naming(out), replacing(out) as temporary:
        workbook.save(temporary)
