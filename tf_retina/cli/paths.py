"""Do to typed paths what the shell has not.

Windows leaves `*.png` to the program, and no shell sees a `~` in `--out=~/results` or a flagfile.
"""

import glob
import os
from pathlib import Path

from absl import flags


def expand_flags(values: flags.FlagValues) -> None:
    for name, value in values.flag_values_dict().items():
        if isinstance(value, str):
            values[name].value = _from_home(value)
        elif isinstance(value, list):
            values[name].value = list(map(_from_home, value))


def expand_paths(typed: list[str]) -> list[str]:
    """A pattern that matches nothing stays, to be reported as missing."""
    paths = []
    for text in map(_from_home, typed):
        # Brackets are common in file names, and mean nothing on Windows.
        pattern = text.replace("[", "[[]")
        paths += [text] if os.path.lexists(text) else sorted(glob.glob(pattern)) or [text]  # noqa: PTH207
    return paths


def _from_home(text: str) -> str:
    return str(Path(text).expanduser()) if text[:2] in ("~", "~/", f"~{os.sep}") else text
