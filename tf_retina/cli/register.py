"""usage: tf-retina register FIXED MOVING --out=DIR

Align two fundus images of one eye by their vessels. A pair that does not match is refused."""

from pathlib import Path

from absl import flags

TAKES_PATHS = True


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A new folder for the result.", values, required=True)
    flags.DEFINE_string("points", None, "Rows of x y in MOVING, to carry over to FIXED.", values)
    flags.DEFINE_string("landmarks", None, "Rows of x y in FIXED and x y in MOVING.", values)
    flags.DEFINE_float("um_per_px", None, "FIXED's scale, for the residual.", flag_values=values)


def run(values: flags.FlagValues, paths: list[str]) -> int:
    from tf_retina.analysis.registration import register_files

    if len(paths) != 2:
        raise flags.Error("name two images, FIXED and MOVING")
    out = Path(values.out)
    found = register_files(
        Path(paths[0]),
        Path(paths[1]),
        out,
        points=Path(values.points) if values.points else None,
        landmarks=Path(values.landmarks) if values.landmarks else None,
        um_per_px=values.um_per_px,
    )
    in_um = f" ({found['residual_um']} µm)" if values.um_per_px else ""
    print(
        f"Aligned by {found['method']}: residual {found['residual_px']:.2f} px{in_um}, "
        f"overlap {found['overlap']:.0%}; open {out / 'flicker.html'}"
    )
    return 0
