"""Turn a finished run into a folder that runs without TensorFlow: LiteRT files, weights, card."""

from pathlib import Path

from absl import flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("run", None, "A finished training run.", values, required=True)
    flags.DEFINE_string("out", None, "A new folder for the model.", values, required=True)


def run(values: flags.FlagValues, _: list[str]) -> int:
    from tf_retina.serving.litert import export_litert

    export_litert(Path(values.run), Path(values.out))
    print(f"Wrote {values.out}; use it with --model={values.out}")
    return 0
