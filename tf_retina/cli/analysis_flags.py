"""The flags, progress bar and exit status that `flecks` and `ez` share."""

import sys
from typing import TYPE_CHECKING, Any

from absl import flags

if TYPE_CHECKING:
    from tf_retina.analysis.batch import Outcome
    from tf_retina.options import EzOptions, FleckOptions


def define_scan_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "The folder for results.", values, required=True)
    flags.DEFINE_enum("eye", None, ["OD", "OS"], "Right or left eye.", values, case_sensitive=False)
    flags.DEFINE_list("fovea", None, "X,Y in pixels of mask.png, from 0. For one scan.", values)
    flags.DEFINE_string(
        "model", None, "A run, an export or a server's address, not the bundled model.", values
    )
    define_workers_flag(values)


def define_workers_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("workers", None, "Cores to use; otherwise all.", 1, flag_values=values)


def define_date_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_enum(
        "date_order", None, ["dmy", "mdy", "ymd"], "How to read a date such as 03/04/21.", values
    )


def define_fundus_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_float("um_per_px", None, "The scale that the device gives.", flag_values=values)
    flags.DEFINE_float(
        "field_deg", None, "30 or 55: a nominal scale, for uncropped images.", flag_values=values
    )


def define_oct_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list("spacing_um", None, "ASCAN,DEPTH,BSCAN in µm. Pictures need it.", values)
    flags.DEFINE_enum(
        "first_bscan",
        None,
        ["inferior", "superior"],
        "Where the first stored B-scan lies.",
        values,
        case_sensitive=False,
    )


def fundus_options(values: flags.FlagValues) -> dict[str, Any]:
    return {"um_per_px": values.um_per_px, "field_deg": values.field_deg}


def oct_options(values: flags.FlagValues) -> dict[str, Any]:
    return {"spacing_um": numbers(values, "spacing_um"), "first_bscan": values.first_bscan}


def scan_options(values: flags.FlagValues) -> dict[str, Any]:
    return {"eye": values.eye, "fovea": numbers(values, "fovea"), "model": values.model}


def numbers(values: flags.FlagValues, name: str) -> tuple[float, ...] | None:
    typed = getattr(values, name)
    try:
        return None if typed is None else tuple(map(float, typed))
    except ValueError:
        raise flags.Error(
            f"--{name} takes numbers between commas, not {','.join(typed)!r}"
        ) from None


def run_batch(
    values: flags.FlagValues, paths: list[str], options: "FleckOptions | EzOptions"
) -> int:
    from tqdm import tqdm

    from tf_retina.analysis.batch import analyse_batch

    if not paths:
        raise flags.Error("name at least one scan or folder")
    with tqdm(unit="scan", disable=None, leave=False) as bar:

        def show(outcome: "Outcome", total: int) -> None:
            bar.total = total
            bar.update()
            if outcome.problem:
                bar.write(f"tf-retina: {outcome.problem}", file=sys.stderr)

        batch = analyse_batch(paths, values.out, options, workers=values.workers, on_outcome=show)
    measured = sum(outcome.problem is None for outcome in batch.outcomes)
    where = f"; open {batch.report}" if batch.report else ""
    print(f"Measured {measured} of {len(batch.outcomes)} scans{where}")
    return 0 if batch.ok else 1
