"""Analyse one autofluorescence image."""

from functools import cached_property
from typing import Any

import numpy as np

from tf_retina.analysis.result import (
    Finding,
    Result,
    describe,
    describe_model,
)
from tf_retina.card import AUTOFLUORESCENCE
from tf_retina.measure.flecks import list_flecks, measure_flecks
from tf_retina.predict import doubts
from tf_retina.predict.flecks import FleckPrediction, predict_flecks
from tf_retina.predict.model import Model
from tf_retina.prepare.fundus import prepare_for
from tf_retina.report.pictures import fundus_pictures
from tf_retina.scans import FundusImage


class ImageAnalysis:
    """An image, prepared once for the model and for the pictures."""

    def __init__(self, image: FundusImage, model: Model, *, paper_tiles: bool = False) -> None:
        self._image, self._model, self._paper_tiles = image, model, paper_tiles
        self._prepared = prepare_for(model.card, image)
        self.made_by = describe_model(model) | {"paper_tiles": paper_tiles}

    @cached_property
    def prediction(self) -> FleckPrediction:
        """Before any doubt about the kind of image."""
        return predict_flecks(
            self._model, self._image, self._prepared, paper_tiles=self._paper_tiles
        )

    def find(self) -> Finding:
        found = self.prediction
        image, mask, why_not = self._image, found.mask, None
        fovea_px = image.fovea_px or found.fovea_px
        if self._model.card.modality == AUTOFLUORESCENCE:
            why_not = doubts.why_not_autofluorescence(image, self._prepared, fovea_px)
        why_not = why_not or doubts.why_mostly_unseen(mask)
        if not why_not and "landmarks" in self._model.card.networks:
            if doubts.is_disc_centred(image, mask, found.fovea_px):
                why_not = doubts.DISC_CENTRED
            elif doubts.is_mostly_shadow(mask, self._prepared.imaged, fovea_px):
                why_not = "much of it is in shadow, and no fovea is seen"
        return Finding.unless(why_not, mask, found.fovea_px, self.made_by)

    def measure(self, image: FundusImage, mask: np.ndarray, details: dict[str, Any]) -> Result:
        """`image` is this one, with its fovea settled."""
        flecks = list_flecks(mask, image)
        rows = measure_flecks(mask, image, flecks)
        pictures = fundus_pictures(image, self._prepared, mask)
        return Result("flecks", mask, rows, describe(image) | details, pictures, flecks)
