"""Find the scans in the files and folders that a user names."""

from collections.abc import Callable, Iterator
from pathlib import Path

from natsort import natsorted

from tf_retina.io.images import list_files

# A folder with both of these is one of our own results, whose pictures are not scans.
RESULT_FILE = "result.json"
MASK_FILE = "mask.png"


_EXPORTS = (".xml", ".vol")


def holds_volume(path: Path) -> bool:
    """Whether it can only be OCT. One picture may be a B-scan or a fundus image."""
    return path.is_dir() or path.suffix.lower() in _EXPORTS


def volumes_in(folder: Path) -> list[Path]:
    """Each export in the folder, or the folder itself if it is one volume.

    A lone XML export goes by its folder, since HEYEX gives the file a name that means nothing.
    """
    exports = list_files(folder, _EXPORTS)
    if [export.suffix.lower() for export in exports] == [".xml"]:
        return [folder]
    return exports or [folder] * bool(list_files(folder))


def find_scans(path: Path, scans_in: Callable[[Path], list[Path]]) -> list[Path]:
    """A file as it is; a folder searched to any depth."""
    return list(_search(path, scans_in)) if path.is_dir() else [path]


def _search(folder: Path, scans_in: Callable[[Path], list[Path]]) -> Iterator[Path]:
    if (folder / RESULT_FILE).exists() and (folder / MASK_FILE).exists():
        return
    yield from scans_in(folder)
    for child in natsorted(filter(Path.is_dir, folder.iterdir())):
        hidden = child.name.startswith((".", "__MACOSX"))
        loops_back = folder.resolve().is_relative_to(child.resolve())
        if not hidden and not loops_back:
            yield from _search(child, scans_in)
