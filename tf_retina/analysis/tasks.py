"""The few things that differ between the two tasks, chosen by the type of their options."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib

from tf_retina.analysis.ez import analyse_volume
from tf_retina.analysis.flecks import analyse_image
from tf_retina.analysis.result import Result
from tf_retina.card import ModelCard, Task
from tf_retina.errors import RetinaError, naming
from tf_retina.io.discovery import find_scans, volumes_in
from tf_retina.io.fundus import read_fundus
from tf_retina.io.images import list_files
from tf_retina.io.volumes import read_volume
from tf_retina.options import EzOptions, FleckOptions, ScanOptions
from tf_retina.predict.model import Model, open_model
from tf_retina.prepare import bands, fundus


@dataclass(frozen=True)
class Pipeline:
    task: Task
    preparations: tuple[str, ...]
    scans_in: Callable[[Path], list[Path]]
    read: Callable[[Path, Any, ModelCard], Any]
    analyse: Callable[[Any, Model, Any], Result]

    def open_model(self, source: Path | str | None = None, threads: int | None = None) -> Model:
        threads = threads or joblib.cpu_count()
        return open_model(source, self.task, self.preparations, threads=threads)

    def find(self, path: Path) -> list[Path]:
        with naming(path):
            path.stat()
            if scans := find_scans(path, self.scans_in):
                return scans
            raise RetinaError("no scans found in this folder")

    def find_one(self, path: Path) -> Path:
        scans = self.find(path)
        if len(scans) > 1:
            raise RetinaError(f"{path}: holds {len(scans)} scans; name one, or use analyse_batch")
        return scans[0]

    def analyse_file(self, path: Path, options: ScanOptions, threads: int | None = None) -> Result:
        model = self.open_model(options.model, threads)
        with naming(path):
            return self.analyse(self.read(path, options, model.card), model, options)


FLECKS = Pipeline(
    "flecks",
    (fundus.PREPARATION,),
    list_files,
    lambda path, options, card: read_fundus(path, options, card.channels),
    lambda image, model, options: analyse_image(image, model, paper_tiles=options.paper_tiles),
)
EZ = Pipeline(
    "ez",
    (bands.PREPARATION, bands.WHOLE_PREPARATION),
    volumes_in,
    lambda path, options, _: read_volume(path, options),
    lambda volume, model, _: analyse_volume(volume, model),
)


def pipeline_for(options: ScanOptions) -> Pipeline:
    return {FleckOptions: FLECKS, EzOptions: EZ}[type(options)]


def analyse(path: Path | str, options: FleckOptions | EzOptions) -> Result:
    """Analyse one scan, and write nothing. Raises RetinaError if it cannot be read."""
    pipeline = pipeline_for(options)
    return pipeline.analyse_file(pipeline.find_one(Path(path)), options)
