"""Write a model as a SavedModel, and export one as a new version for TF Serving."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import keras

from tf_retina.card import ModelCard
from tf_retina.errors import RetinaError, naming
from tf_retina.models.networks import load_parts
from tf_retina.predict.model import EXTRA_FOLDER, load_card, versions_in
from tf_retina.serving.signatures import signatures
from tf_retina.serving.warmup import write_warmup
from tf_retina.storage import replacing, require_fit_for_tensorflow, require_unused


def export_model(run: Path, out: Path) -> Path:
    """Returns the new version's folder. A server that watches `out` sees all of it or nothing."""
    require_fit_for_tensorflow(out)
    card, earlier = load_card(run), versions_in(out)
    if not earlier:
        require_unused(out)
    elif (task := load_card(out).task) != card.task:
        raise RetinaError(f"{out}: serves {task}, and this model is for {card.task}")
    version = out / str(int(earlier[-1].name) + 1 if earlier else 1)
    parts = load_parts(run, card)
    with naming(version), replacing(version) as folder:
        write_saved_model(folder, card, parts)
        write_warmup(folder / EXTRA_FOLDER, card)
    return version


def write_saved_model(folder: Path, card: ModelCard, parts: Mapping[str, keras.Model]) -> None:
    # A plain tf.Module would reload in Python, yet lose its variables in TF Serving.
    archive, digest = keras.export.ExportArchive(), hashlib.sha256()
    for part in parts.values():
        archive.track(part)
        for weight in part.get_weights():
            digest.update(weight.tobytes())
    for name, (function, inputs) in signatures(card, parts, digest.hexdigest()).items():
        archive.add_endpoint(name, function, inputs)
    archive.write_out(str(folder), verbose=False)
    card.save(folder / EXTRA_FOLDER)
