"""Pick a verb, import only its module, parse its flags and run it."""

import importlib
import io
import sys
from collections.abc import Sequence

from absl import flags

from tf_retina import __version__
from tf_retina.cli.arguments import parse
from tf_retina.errors import RetinaError

# Each is a module here, with `define_flags(values)` and `run(values, paths)`.
VERBS = {
    "demo": "analyse a simulated image, volume and study",
    "flecks": "measure flecks on autofluorescence images",
    "ez": "measure ellipsoid zone loss on OCT volumes and line scans",
    "register": "align two fundus images of one eye",
    "manifest": "draft a study's manifest from a folder",
    "study": "measure every visit of a study, and the change between them",
    "compare": "agreement between two graders, models or runs",
    "fleck_records": "write TFRecords of graded or simulated flecks",
    "ez_records": "write TFRecords of graded or simulated EZ loss",
    "show_records": "say what is in a folder of records, and draw examples",
    "train_fleck": "train the fleck and landmark networks",
    "train_ez": "train the EZ heads and the combined projection network",
    "score": "score a model against a manifest's labels",
    "export_litert": "turn a compact run into a model that needs no TensorFlow",
    "export_model": "write a run or a bundled model for TF Serving",
    "prepare": "write a scan as a request to a served model",
}
_TRAINING_PACKAGES = (
    "tensorflow",
    "keras",
    "tensorflow_serving",
    "safetensors",
    "huggingface_hub",
    "segmentation_models",
)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 on success, 1 if an input could not be used, 2 for a mistyped command."""
    verb, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if verb == "--version":
        print(f"tf-retina {__version__}")
        return 0
    if verb in ("-h", "--help", "help"):
        print("usage: tf-retina VERB [--help] [--flagfile=FILE] ...\n")
        print("\n".join(f"  {name:15}{purpose}" for name, purpose in VERBS.items()))
        return 0
    if verb not in VERBS:
        return _fail(f"no verb {verb!r}; choose from {', '.join(VERBS)}", 2)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    try:
        return _run(verb, arguments)
    except flags.Error as error:
        return _fail(f"{error}; see tf-retina {verb} --help", 2)
    except (RetinaError, OSError) as error:
        return _fail(str(error), 1)
    except ModuleNotFoundError as error:
        if error.name not in _TRAINING_PACKAGES:
            raise
        return _fail(f'{verb} needs TensorFlow: in a clone, pip install ".[train]"', 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)


def launch(verb: str) -> None:
    """Run a verb as a script of its own."""
    sys.exit(main([verb, *sys.argv[1:]]))


def _run(verb: str, arguments: list[str]) -> int:
    module = importlib.import_module(f"tf_retina.cli.{verb}")
    values = flags.FlagValues()
    module.define_flags(values)
    if {"-h", "--help"} & set(arguments):
        print(f"{module.__doc__}\n")
        for name in values:
            default = values[name].default_as_str if values[name].default else None
            print(
                f"  --{name}\n      {values[name].help}"
                + (f" Default: {default}." if default else "")
            )
        return 0
    paths = parse(values, verb, arguments)
    if paths and not getattr(module, "TAKES_PATHS", False):
        raise flags.Error(f"unexpected argument {paths[0]!r}")
    return module.run(values, paths)


def _fail(message: str, status: int) -> int:
    print(f"tf-retina: {message}", file=sys.stderr)
    return status
