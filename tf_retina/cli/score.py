"""Score a model against the labels in a manifest, leaving out every patient that it learnt from.

If the manifest has a split column, only the rows that say test are scored."""

from pathlib import Path

from absl import flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("manifest", None, "Scans and their labels.", values, required=True)
    flags.DEFINE_string(
        "model",
        None,
        "A run or an export; or flecks or ez for the bundled one.",
        values,
        required=True,
    )
    flags.DEFINE_string("out", None, "A new folder for scores.csv.", values, required=True)
    flags.DEFINE_bool("paper_tiles", False, "As in tf-retina flecks.", values)


def run(values: flags.FlagValues, _: list[str]) -> int:
    from tf_retina.analysis.scoring import SCORES_FILE, score_manifest

    manifest, out = Path(values.manifest), Path(values.out)
    print(score_manifest(manifest, values.model, out, paper_tiles=values.paper_tiles).summary())
    print(f"Each scan's scores are in {out / SCORES_FILE}")
    return 0
