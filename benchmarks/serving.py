"""Keras, SavedModel, LiteRT and a server on the same real scans; and what serving a cube costs.

The server is the tests' stand-in, which runs TensorFlow's C++ session behind Python's HTTP server.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import data_folder, parser, verdict, warm_s
from tests.serving.stand_in import serving
from tf_retina import EzOptions, FleckOptions
from tf_retina.analysis.tasks import EZ, FLECKS
from tf_retina.models.networks import load_parts, traced_predictor
from tf_retina.predict.ez import predict_answers
from tf_retina.predict.flecks import fleck_outputs
from tf_retina.predict.model import BUNDLED, load_card
from tf_retina.prepare.bands import prepare_bands
from tf_retina.prepare.fundus import prepare_for
from tf_retina.serving.saved_model import export_model

SCANS = {
    "flecks": {
        "fundus/atrophy_faf/eye3_bright_rim.*": FleckOptions(um_per_px=8.8),
        "fundus/atrophy_faf/eye2_export.*": FleckOptions(um_per_px=5.7),
    },
    "ez": {
        "oct/stacks/dystrophy_a": EzOptions(spacing_um=(11.5, 3.87, 120)),
        "oct/stacks/dense_drusen": EzOptions(spacing_um=(11.182, 3.872, 29.8)),
    },
}


class InKeras:
    sha256 = ""

    def __init__(self, run: Path) -> None:
        self.card = load_card(run)
        parts = load_parts(run, self.card)
        self.predictors = {n: traced_predictor(n, self.card, parts) for n in self.card.networks}

    def run(self, name: str, batch: np.ndarray) -> np.ndarray:
        predict = self.predictors[name]
        return predict(batch.astype(predict.input_signature[0].dtype.name)).numpy()


def probabilities(model, scan) -> np.ndarray:
    if model.card.task == "flecks":
        return fleck_outputs(model, prepare_for(model.card, scan).fine)
    return predict_answers(
        model, prepare_bands(scan).view(model.card.preparation)[0], scan.bscan_um
    )


def compare(run: Path, folder: Path, address: str) -> None:
    keras = InKeras(run)
    task = keras.card.task
    pipeline, metric = (FLECKS, "fleck_area_mm2") if task == "flecks" else (EZ, "ez_loss_area_mm2")
    export_model(run, folder / task)
    others = {"SavedModel": pipeline.open_model(folder / task)}
    others["served"] = pipeline.open_model(f"{address}/{task}")
    if any(run.glob("*.tflite")):
        others["LiteRT"] = pipeline.open_model(run)
    for pattern, options in SCANS[task].items():
        [path] = data_folder().glob(pattern)
        scan = pipeline.read(path, options, keras.card)
        expected, area_mm2 = (
            probabilities(keras, scan),
            pipeline.analyse(scan, keras, options).value(metric),
        )
        for name, model in others.items():
            gap = np.abs(probabilities(model, scan) - expected).max()
            off_mm2 = abs(pipeline.analyse(scan, model, options).value(metric) - area_mm2)
            verdict(
                f"{path.stem}, {name} against Keras: probabilities {gap:.0e} apart (≤ 1e-3), "
                f"{area_mm2:.4f} mm² off by {off_mm2:.4f} (≤ 0.1%)",
                gap <= 1e-3 and off_mm2 <= 1e-3 * area_mm2,
            )
    if task == "ez":
        here_s, served_s = (
            warm_s(EZ.analyse, scan, others[name]) for name in ("SavedModel", "served")
        )
        verdict(
            f"{path.stem}: {served_s:.2f} s served, {here_s:.2f} s in process (≤ 1.5 times)",
            served_s <= 1.5 * here_s,
        )


def main() -> None:
    model = parser(__doc__).parse_args().model
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as address:
        for run in [Path(model)] if model else [BUNDLED / "flecks", BUNDLED / "ez"]:
            compare(run, Path(folder), address)


if __name__ == "__main__":
    main()
