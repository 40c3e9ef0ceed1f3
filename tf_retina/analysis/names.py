"""Name scans after their files, so that no two share a name and none is a spreadsheet formula."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

_MAX_BYTES = 180
# Windows keeps these for devices, whatever follows a dot.
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")


def name_scans(paths: Sequence[Path]) -> list[str]:
    """Each file's stem or folder's name. Those that clash take on their parent folders' names."""
    choices = [_choices(Path(os.path.normpath(path.absolute()))) for path in paths]
    while True:
        counts = Counter(options[0].casefold() for options in choices)
        clashing = [o for o in choices if counts[o[0].casefold()] > 1 and len(o) > 1]
        if not clashing:
            break
        for options in clashing:
            options.pop(0)
    return numbered(options[0] for options in choices)


def numbered(names: Iterable[str]) -> list[str]:
    """With ~2, ~3 and so on after those that a file system would take for an earlier one."""
    unique, seen = [], set()
    for name in names:
        choices = (f"{name}~{number}" if number > 1 else name for number in count(1))
        unique.append(next(choice for choice in choices if _folded(choice) not in seen))
        seen.add(_folded(unique[-1]))
    return unique


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _choices(path: Path) -> list[str]:
    """Names for a path, shortest first. Twins in one folder differ only by their suffix."""
    stem = path.name if path.is_dir() else path.stem
    parents = [parent.name for parent in path.parents if parent.name][:3]
    longer = ["_".join([*parents[:depth][::-1], stem]) for depth in range(1, len(parents) + 1)]
    return [safe_name(name) for name in (stem, *longer, path.name)]


def safe_name(name: str) -> str:
    name = name.encode(errors="replace")[-_MAX_BYTES:].decode(errors="ignore")
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]|[. ]$', "_", name)
    return f"_{name}" if not name or name[0] in "=+-@. " or _DEVICE.match(name) else name
