"""usage: tf-retina compare A B --out=DIR

Agreement of B with the reference A. Each is a folder of results or a study, a manifest of a
grader's labels, or a folder of masks that are named like the other side's scans."""

import sys
from collections import Counter

from absl import flags

from tf_retina.cli.analysis_flags import define_date_flag

TAKES_PATHS = True


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A new folder for the result.", values, required=True)
    flags.DEFINE_list(
        "automatic", [], "a, b or both: the model's masks, not the corrected.", values
    )
    flags.DEFINE_string("covariates", None, "A table by scan, or by patient, eye and date.", values)
    flags.DEFINE_string("group", None, "Its column of groups, for t-tests, ANOVA and ROC.", values)
    flags.DEFINE_string("positive", None, "The group that the ROC curve is to detect.", values)
    flags.DEFINE_list("regress", [], "Its columns of numbers, to regress on.", values)
    define_date_flag(values)


def run(values: flags.FlagValues, paths: list[str]) -> int:
    from tf_retina.options import CompareOptions

    if len(paths) != 2:
        raise flags.Error("name two sides, A and B")
    options = CompareOptions(
        automatic=tuple(side.lower() for side in values.automatic),
        regress=tuple(values.regress),
        **{
            name: getattr(values, name)
            for name in ("covariates", "group", "positive", "date_order")
        },
    )
    from tf_retina.agreement.run import compare

    found = compare(paths[0], paths[1], values.out, options)
    for why, count in Counter(why for _, why in found.left_out).items():
        print(f"tf-retina: left out {count} scan(s): {why}", file=sys.stderr)
    compared = len(found.tables["pairs.csv"]) - len(found.left_out)
    print(f"Compared {compared} scans; open {found.report}")
    return 0
