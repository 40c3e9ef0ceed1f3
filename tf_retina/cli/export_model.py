"""Write a run, or a bundled model, as a SavedModel for TF Serving: OUT/1, then OUT/2 and so on."""

from pathlib import Path

from absl import flags


def define_flags(values: flags.FlagValues) -> None:
    purpose = "A finished run, a folder from export_litert, or flecks or ez for the bundled model."
    flags.DEFINE_string("run", None, purpose, values, required=True)
    flags.DEFINE_string("out", None, "The model's folder, new or not.", values, required=True)


def run(values: flags.FlagValues, _: list[str]) -> int:
    from tf_retina.predict.model import named_model
    from tf_retina.serving.saved_model import export_model

    print(f"Wrote {export_model(Path(named_model(values.run)), Path(values.out))}")
    return 0
