"""Find the scans in the files and folders that a user names."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from natsort import natsorted

from tf_retina.errors import RetinaError
from tf_retina.io.arrays import has_pages
from tf_retina.io.heyex_images import autofluorescence_in, listed_beside, listed_in
from tf_retina.io.images import SUFFIXES, list_files

# A folder with both of these is one of our own results, whose pictures are not scans.
RESULT_FILE = "result.json"
MASK_FILE = "mask.png"

VOLUME_SUFFIXES = (".vol", ".e2e", ".npy")
# An export of fundus images alone is far smaller, so a larger one need not be parsed.
_IMAGES_XML_BYTES = 100_000


def is_dicom(path: Path) -> bool:
    """An archive names its files by number, with no suffix."""
    if path.suffix.lower() in (".dcm", ".dicom") or not path.is_file():
        return path.is_file()
    if path.suffix.lower() in (*SUFFIXES, *VOLUME_SUFFIXES, ".xml"):
        return False
    with suppress(OSError), path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
    return False


def dicom_in(folder: Path) -> dict[Path, tuple[str, object]]:
    """Each file, as `dicom.describe_dicom` describes it."""
    return {path: _describe(path) for path in list_files(folder, None) if is_dicom(path)}


def holds_volume(path: Path) -> bool:
    """Whether it can only be OCT. One picture may be a B-scan or a fundus image."""
    if path.is_dir():
        exports = list_files(path, (".xml",))
        return not exports or any(map(holds_volume, exports))
    if path.suffix.lower() == ".xml":
        return not _lists_only_images(path)
    if is_dicom(path):
        return _describe(path)[0] != "photograph"
    return path.suffix.lower() in VOLUME_SUFFIXES or has_pages(path)


def volumes_in(path: Path) -> list[Path]:
    """Each volume that is a file in the folder; and the folder, if it is one itself.

    A lone XML export goes by its folder, since HEYEX gives the file a name that means nothing.
    """
    if not path.is_dir():
        return [path]
    exports, dicom = list_files(path, (".xml",)), dicom_in(path)
    pictures = [] if exports else list_files(path)
    paged = list(filter(has_pages, pictures))
    files = [*filter(holds_volume, exports), *list_files(path, VOLUME_SUFFIXES), *paged]
    sizes = Counter(series for kind, series in dicom.values() if kind == "bscan")
    in_series = max(sizes.values(), default=0) > 1
    alone = ("volume", "damaged") if in_series else ("volume", "damaged", "bscan")
    files += (file for file, (kind, _) in dicom.items() if kind in alone)
    if len(exports) == 1 and files == exports:
        return [path]
    # Pictures beside a device's own file are its previews.
    previews = dicom or any(file.suffix.lower() in (".vol", ".e2e") for file in files)
    is_stack = not previews and len(pictures) - len(paged) > bool(files)
    return files + [path] * (in_series or is_stack)


def images_in(path: Path) -> list[Path]:
    """Of a folder or an export, without what their headers say is no autofluorescence."""
    if not path.is_dir():
        return autofluorescence_in(path) if path.suffix.lower() == ".xml" else [path]
    others = {name for name, listed in listed_beside(path).items() if listed.light}
    pictures = [picture for picture in list_files(path) if picture.name.casefold() not in others]
    return pictures + [
        f for f, (kind, _) in dicom_in(path).items() if kind in ("photograph", "damaged")
    ]


def find_scans(path: Path, scans_in: Callable[[Path], list[Path]]) -> list[Path]:
    """Those in a file, or in a folder searched to any depth."""
    return list(_search(path, scans_in)) if path.is_dir() else scans_in(path)


def _search(folder: Path, scans_in: Callable[[Path], list[Path]]) -> Iterator[Path]:
    if (folder / RESULT_FILE).exists() and (folder / MASK_FILE).exists():
        return
    yield from scans_in(folder)
    for child in natsorted(filter(Path.is_dir, folder.iterdir())):
        hidden = child.name.startswith((".", "__MACOSX"))
        loops_back = folder.resolve().is_relative_to(child.resolve())
        if not hidden and not loops_back:
            yield from _search(child, scans_in)


def _lists_only_images(export: Path) -> bool:
    with suppress(RetinaError, OSError):
        if export.stat().st_size < _IMAGES_XML_BYTES:
            lights = {listed.light for listed in listed_in(export).values()}
            return bool(lights) and "OCT" not in lights
    return False


def _describe(path: Path) -> tuple[str, object]:
    from tf_retina.io.dicom import describe_dicom  # pydicom is slow to import.

    return describe_dicom(path)
