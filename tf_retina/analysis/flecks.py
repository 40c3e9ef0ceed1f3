"""Analyse one autofluorescence image."""

from tf_retina.analysis.result import Result, describe, unless_mostly_ungradable
from tf_retina.measure.flecks import list_flecks, measure_flecks
from tf_retina.predict.flecks import predict_flecks
from tf_retina.predict.model import Model
from tf_retina.prepare.fundus import prepare_fundus
from tf_retina.report.pictures import fundus_pictures
from tf_retina.scans import FundusImage, with_estimated_fovea


def analyse_image(image: FundusImage, model: Model, *, paper_tiles: bool = False) -> Result:
    prepared = prepare_fundus(image, model.card.working_scale_um.get("flecks"))
    prediction = predict_flecks(model, image, prepared, paper_tiles=paper_tiles)
    mask = unless_mostly_ungradable(prediction.mask)
    image = with_estimated_fovea(image, prediction.fovea_px)
    flecks = list_flecks(mask, image)
    return Result(
        "flecks",
        mask,
        measure_flecks(mask, image, flecks),
        describe(image, {"um_per_px": image.um_per_px}, model) | {"paper_tiles": paper_tiles},
        fundus_pictures(image, prepared, mask),
        flecks,
    )
