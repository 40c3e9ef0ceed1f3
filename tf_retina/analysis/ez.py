"""Analyse one OCT volume or line scan."""

from typing import Any

import numpy as np

from tf_retina.analysis.result import (
    Finding,
    Result,
    describe,
    describe_model,
)
from tf_retina.measure.ez import measure_ez
from tf_retina.measure.fovea import find_fovea
from tf_retina.predict import doubts
from tf_retina.predict.ez import predict_answers, to_mask
from tf_retina.predict.model import Model
from tf_retina.prepare.bands import prepare_bands
from tf_retina.prepare.layers import find_thickness, weigh_inner_layers
from tf_retina.report.pictures import volume_pictures
from tf_retina.scans import NOT_GRADABLE, Volume


class VolumeAnalysis:
    """A volume, prepared once for the model and for the pictures."""

    def __init__(self, volume: Volume, model: Model) -> None:
        self._volume, self._model, self._bands = volume, model, prepare_bands(volume)
        self._thickness = find_thickness(self._bands.bscans, self._bands.rpe)
        self.made_by = describe_model(model)

    def find(self) -> Finding:
        volume, model, bands = self._volume, self._model, self._bands
        answers = predict_answers(model, bands.view(model.card.preparation)[0], volume.bscan_um)
        mask = to_mask(answers, bands, model.card, volume)
        weighed_um = weigh_inner_layers(bands.bscans, bands.rpe, self._thickness)
        fovea_px = find_fovea(weighed_um, mask != NOT_GRADABLE, volume)
        why_not = doubts.why_mostly_unseen(mask)
        if not why_not and doubts.is_disc_centred(volume, mask, fovea_px):
            why_not = doubts.DISC_CENTRED
        if not why_not and doubts.is_circle(volume, bands, self._thickness):
            why_not = "it seems to be a circle scan, not a line through the macula"
        return Finding.unless(why_not, mask, fovea_px, self.made_by)

    def measure(self, volume: Volume, mask: np.ndarray, details: dict[str, Any]) -> Result:
        """`volume` is this one, with its fovea settled."""
        order = {"superior_first": volume.order_known or None, "source": volume.sources.order}
        details = describe(volume) | details | {"order": order}
        pictures = volume_pictures(volume, self._bands, self._thickness, mask)
        return Result("ez", mask, measure_ez(mask, volume), details, pictures, flecks=[])
