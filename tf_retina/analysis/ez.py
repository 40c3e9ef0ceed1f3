"""Analyse one OCT volume or line scan."""

from tf_retina.analysis.result import Result, describe, unless_mostly_ungradable
from tf_retina.measure.ez import measure_ez
from tf_retina.measure.fovea import find_fovea
from tf_retina.predict.ez import predict_answers, to_mask
from tf_retina.predict.model import Model
from tf_retina.prepare.bands import prepare_bands
from tf_retina.prepare.layers import DEPTH_UM, find_thickness
from tf_retina.report.pictures import volume_pictures
from tf_retina.scans import NOT_GRADABLE, Volume, with_estimated_fovea


def analyse_volume(volume: Volume, model: Model) -> Result:
    bands = prepare_bands(volume)
    answers = predict_answers(model, bands.view(model.card.preparation)[0], volume.bscan_um)
    mask = unless_mostly_ungradable(to_mask(answers, bands, model.card, volume))
    thickness = find_thickness(bands.bscans, bands.rpe)
    if volume.fovea_px is None:
        fovea_px = find_fovea(thickness * DEPTH_UM, mask != NOT_GRADABLE, volume)
        volume = with_estimated_fovea(volume, fovea_px)

    scale = {
        "ascan_um": volume.ascan_um,
        "depth_um": volume.depth_um,
        "bscan_um": volume.bscan_um or None,
    }
    details = describe(volume, scale, model)
    details["order"] = {
        "superior_first": volume.order_known or None,
        "source": volume.sources.order,
    }
    pictures = volume_pictures(volume, bands, thickness, mask)
    return Result("ez", mask, measure_ez(mask, volume), details, pictures, flecks=[])
