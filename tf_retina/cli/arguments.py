"""Take a command as people type it, in any shell.

Windows leaves `*.png` to the program, and no shell sees a `~` in `--out=~/results` or a flagfile.
"""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from absl import flags


def parse(values: flags.FlagValues, verb: str, arguments: list[str]) -> list[str]:
    """Sets the flags, and returns the paths."""
    try:
        _, *paths = values([verb, *map(_with_underscores, _with_flagfiles(arguments))])
    except flags.IllegalFlagValueError as error:
        if missing := re.findall(r"(--\w+) must have a value", str(error)):
            raise flags.Error(f"{verb} needs {' and '.join(missing)}") from error
        raise
    for name, value in values.flag_values_dict().items():
        if isinstance(value, str):
            values[name].value = _from_home(value)
        elif isinstance(value, list):
            values[name].value = list(map(_from_home, value))
    return [match for path in paths for match in _matches(_from_home(path))]


def _with_flagfiles(arguments: list[str]) -> Iterator[str]:
    """absl would read them in the locale's encoding, and not as Notepad or PowerShell saves."""
    rest = iter(arguments)
    for argument in rest:
        argument += f"={next(rest, '')}" if argument == "--flagfile" else ""
        name, _, value = argument.partition("=")
        if name == "--flagfile" and (path := Path(_from_home(value))).is_file():
            from tf_retina.io.tables import read_text

            lines = map(str.strip, read_text(path).splitlines())
            yield from (line for line in lines if line and not line.startswith(("#", "//")))
        else:
            yield argument


def _with_underscores(argument: str) -> str:
    """Most commands spell --um_per_px as --um-per-px."""
    return re.sub(r"(?<=^--)[\w-]+", lambda name: name[0].replace("-", "_"), argument)


def _matches(text: str) -> list[str]:
    """A pattern that matches nothing stays, to be reported as missing."""
    # Brackets are common in file names, and mean nothing on Windows.
    found = [] if os.path.lexists(text) else glob.glob(text.replace("[", "[[]"))  # noqa: PTH207
    return sorted(found) or [text]


def _from_home(text: str) -> str:
    return str(Path(text).expanduser()) if text[:2] in ("~", "~/", f"~{os.sep}") else text
