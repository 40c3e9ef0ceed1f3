"""usage: tf-retina prepare SCAN --out=FILE

Write the JSON body of a request to a served model. It holds prepared pixels and their spacing, and
nothing else. With --um_per_px or --field_deg the scan is a fundus image; otherwise it is OCT."""

from pathlib import Path

from absl import flags

from tf_retina.cli.analysis_flags import (
    define_fundus_flags,
    define_oct_flags,
    fundus_options,
    oct_options,
)

TAKES_PATHS = True


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A new file for the request.", values, required=True)
    flags.DEFINE_string("model", None, "What it is for, if not a bundled model.", values)
    define_fundus_flags(values)
    define_oct_flags(values)


def run(values: flags.FlagValues, paths: list[str]) -> int:
    from tf_retina.analysis.request import write_request
    from tf_retina.options import EzOptions, FleckOptions

    if len(paths) != 1:
        raise flags.Error("name one scan")
    if Path(values.out).exists():
        raise flags.Error(f"{values.out} exists; choose another --out")
    fundus, oct_ = fundus_options(values), oct_options(values)
    is_fundus = any(value is not None for value in fundus.values())
    if is_fundus and any(oct_.values()):
        raise flags.Error("give the scale of a fundus image or of OCT, not both")
    options = (
        FleckOptions(**fundus, model=values.model)
        if is_fundus
        else EzOptions(**oct_, model=values.model)
    )
    write_request(Path(paths[0]), Path(values.out), options)
    return 0
