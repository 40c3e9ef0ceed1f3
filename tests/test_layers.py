"""Imports run one way, and a plain install needs no TensorFlow."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import tf_retina

ROOT = Path(tf_retina.__file__).parent
LAYERS = [
    ("card", "errors", "formats", "options", "quiet", "scans", "storage", "workers"),
    ("io", "labels", "prepare", "measure", "register", "simulate", "stats"),
    ("predict", "analysis", "study", "agreement", "report"),
    ("records", "models"),
    ("training", "serving"),
    ("cli", "__init__", "__main__"),
]
LAYER_OF = {name: layer for layer, names in enumerate(LAYERS) for name in names}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


def test_modules_import_only_their_own_layer_or_lower():
    for path in ROOT.rglob("*.py"):
        layer = LAYER_OF[path.relative_to(ROOT).parts[0].removesuffix(".py")]
        for package, *rest in imports_of(path):
            if package == "tf_retina" and rest != ["__version__"]:
                assert LAYER_OF[rest[0]] <= layer, (path, rest)
            may_use_tensorflow = layer in (3, 4) or path == ROOT / "predict/saved_model.py"
            assert package not in ("tensorflow", "keras") or may_use_tensorflow, path


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], "numpy"), (["train_ez", "--help"], "numpy"), (["demo"], "tensorflow")],
)
def test_a_verb_imports_only_what_it_needs(arguments, unwanted, tmp_path):
    script = (
        "import sys; from tf_retina.cli.main import main;"
        f"sys.exit(main({arguments}) or {unwanted!r} in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
