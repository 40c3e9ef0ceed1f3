"""A scan as the inputs of one call to a served model."""

from pathlib import Path

from tf_retina.analysis.tasks import pipeline_for
from tf_retina.card import ModelCard
from tf_retina.errors import naming
from tf_retina.options import EzOptions, FleckOptions
from tf_retina.predict import wire
from tf_retina.predict.model import BUNDLED, load_card
from tf_retina.predict.served import request_body
from tf_retina.prepare.bands import prepare_bands
from tf_retina.prepare.fundus import prepare_for
from tf_retina.scans import FundusImage, Volume
from tf_retina.storage import write_bytes


def request_for(scan: FundusImage | Volume, card: ModelCard) -> tuple[str, wire.Columns]:
    """The signature that takes a whole scan, and its inputs."""
    if isinstance(scan, FundusImage):
        fine = prepare_for(card, scan).fine
        return "flecks", wire.encode_batch("flecks", fine[None])
    bscans = prepare_bands(scan).view(card.preparation)[0]
    inputs = wire.encode_batch("horizontal", bscans[..., None])
    return wire.VOLUME_SIGNATURE, inputs | {"bscan_um": [scan.bscan_um]}


def write_request(path: Path, out: Path, options: FleckOptions | EzOptions) -> None:
    pipeline = pipeline_for(options)
    source = options.model or BUNDLED / pipeline.task
    card = load_card(source)
    with naming(source):
        card.require(pipeline.task, pipeline.preparations)
    path = pipeline.find_one(path)
    with naming(path):
        body = request_body(*request_for(pipeline.read(path, options, card), card))
    write_bytes(out, body)
