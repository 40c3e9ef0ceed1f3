"""Measure Stargardt flecks on autofluorescence and ellipsoid zone loss on OCT."""

import importlib
from typing import TYPE_CHECKING, Any

from tf_retina.errors import RetinaError

if TYPE_CHECKING:
    from tf_retina.agreement.run import compare
    from tf_retina.analysis.batch import analyse_batch
    from tf_retina.analysis.demo import run_demo
    from tf_retina.analysis.tasks import analyse
    from tf_retina.options import CompareOptions, EzOptions, FleckOptions, StudyOptions
    from tf_retina.study.check import check_study
    from tf_retina.study.run import run_study

__version__ = "0.4.0"
__all__ = [
    "CompareOptions",
    "EzOptions",
    "FleckOptions",
    "RetinaError",
    "StudyOptions",
    "analyse",
    "analyse_batch",
    "check_study",
    "compare",
    "run_demo",
    "run_study",
]

# Imported on first use, so that `tf-retina --help` does not wait for NumPy and LiteRT.
_MODULES = {
    "EzOptions": "options",
    "FleckOptions": "options",
    "analyse": "analysis.tasks",
    "analyse_batch": "analysis.batch",
    "run_demo": "analysis.demo",
    "CompareOptions": "options",
    "StudyOptions": "options",
    "check_study": "study.check",
    "compare": "agreement.run",
    "run_study": "study.run",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tf_retina' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tf_retina.{_MODULES[name]}"), name)
