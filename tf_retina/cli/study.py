"""usage: tf-retina study MANIFEST --out=DIR

Measure every scan in a manifest (columns: path, patient, eye, date), align each eye's visits, and
give their change a year. Run again, it does only what is new or has changed."""

import sys

from absl import flags

from tf_retina.cli.analysis_flags import (
    define_date_flag,
    define_fundus_flags,
    define_oct_flags,
    define_workers_flag,
    fundus_options,
    oct_options,
)

TAKES_PATHS = True


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "The study's folder.", values)
    flags.DEFINE_bool("dry_run", False, "List every problem, and write nothing.", values)
    define_date_flag(values)
    define_fundus_flags(values)
    define_oct_flags(values)
    flags.DEFINE_multi_string("model", [], "As in flecks and ez; once for each task.", values)
    flags.DEFINE_bool("paper_tiles", False, "As in tf-retina flecks.", values)
    define_workers_flag(values)
    flags.DEFINE_string("dask", None, "A Dask scheduler's address, to run on its workers.", values)


def run(values: flags.FlagValues, paths: list[str]) -> int:
    from tqdm import tqdm

    from tf_retina.options import StudyOptions
    from tf_retina.study.check import check_study
    from tf_retina.study.review import DOUBTFUL
    from tf_retina.study.run import run_study

    if len(paths) != 1 or not (values.out or values.dry_run):
        raise flags.Error("name one manifest, and give --out or --dry_run")
    same = {
        name: getattr(values, name) for name in ("paper_tiles", "date_order", "workers", "dask")
    }
    options = StudyOptions(
        **fundus_options(values), **oct_options(values), **same, models=tuple(values.model)
    )
    if values.dry_run:
        problems = check_study(paths[0], options)
        _tell(paths[0], problems)
        print(f"{len(problems)} problem(s); nothing was written")
        return int(bool(problems))
    with tqdm(unit="scan", disable=None, leave=False) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        study = run_study(paths[0], values.out, options, on_progress=show)
    _tell(paths[0], study.problems)
    measured = [row for row in study.scans if not row["problem"]]
    doubtful = [row for row in measured if row["review_priority"] >= DOUBTFUL]
    _tell(paths[0], [f"row {row['row']}: measured, but {row['review']}" for row in doubtful])
    print(
        f"Measured {len(measured)} of {len(study.scans)} scans, {study.redone} in this run; "
        f"open {study.report}"
    )
    return 0 if study.ok else 1


def _tell(manifest: str, lines: list[str]) -> None:
    for line in lines:
        print(f"tf-retina: {manifest}, {line}", file=sys.stderr)
