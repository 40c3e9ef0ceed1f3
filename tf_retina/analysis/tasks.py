"""The few things that differ between the two tasks, chosen by the type of their options."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib

from tf_retina.analysis.ez import VolumeAnalysis
from tf_retina.analysis.flecks import ImageAnalysis
from tf_retina.analysis.result import Result
from tf_retina.card import ModelCard, Task
from tf_retina.errors import RetinaError, naming
from tf_retina.io.discovery import find_scans, images_in, volumes_in
from tf_retina.io.fundus import read_fundus
from tf_retina.io.volumes import read_volume
from tf_retina.options import EzOptions, FleckOptions, ScanOptions
from tf_retina.predict.model import Model, open_model
from tf_retina.prepare import bands, fundus
from tf_retina.scans import fingerprint, with_fovea

Analysis = ImageAnalysis | VolumeAnalysis


@dataclass(frozen=True)
class Pipeline:
    task: Task
    preparations: tuple[str, ...]
    scans_in: Callable[[Path], list[Path]]
    read: Callable[[Path, Any, ModelCard], Any]
    prepare: Callable[[Any, Model, Any], Analysis]

    def analyse(self, scan: Any, model: Model, options: ScanOptions | None = None) -> Result:
        """The model's own answer, measured."""
        analysis = self.prepare(scan, model, options)
        found = analysis.find()
        scan = with_fovea(scan, found.fovea_px, "estimated")
        return analysis.measure(
            scan, found.mask, found.details | {"pixels_sha256": fingerprint(scan)}
        )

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


FLECKS = Pipeline(
    "flecks",
    fundus.PREPARATIONS,
    images_in,
    lambda path, options, card: read_fundus(path, options, card.channels),
    lambda image, model, options: ImageAnalysis(
        image, model, paper_tiles=bool(options and options.paper_tiles)
    ),
)
EZ = Pipeline(
    "ez",
    bands.PREPARATIONS,
    volumes_in,
    lambda path, options, _: read_volume(path, options),
    lambda volume, model, _: VolumeAnalysis(volume, model),
)


PIPELINES: dict[Task, Pipeline] = {"flecks": FLECKS, "ez": EZ}


def pipeline_for(options: ScanOptions) -> Pipeline:
    return {FleckOptions: FLECKS, EzOptions: EZ}[type(options)]


def analyse(path: Path | str, options: FleckOptions | EzOptions) -> Result:
    """Analyse one scan, and write nothing. Raises RetinaError if it cannot be read."""
    pipeline = pipeline_for(options)
    path, model = pipeline.find_one(Path(path)), pipeline.open_model(options.model)
    with naming(path):
        return pipeline.analyse(pipeline.read(path, options, model.card), model, options)
