"""Analyse many scans on all cores. A scan that fails does not stop the rest; a server does."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import joblib

from tf_retina.analysis.folder import REPORT_FILE, claim_folder, store_result, write_summaries
from tf_retina.analysis.names import name_scans
from tf_retina.analysis.tasks import pipeline_for
from tf_retina.errors import RetinaError, ServerError
from tf_retina.options import EzOptions, FleckOptions, ScanOptions


@dataclass(frozen=True)
class Outcome:
    """One scan of a batch. `problem` is None if it was read and had something gradable."""

    path: Path
    name: str
    problem: str | None = None
    stored: bool = False
    server_lost: bool = False


@dataclass(frozen=True)
class Batch:
    """`report` is None if no scan gave a result."""

    outcomes: list[Outcome]
    report: Path | None

    @property
    def ok(self) -> bool:
        return all(outcome.problem is None for outcome in self.outcomes)


def analyse_batch(
    paths: Iterable[Path | str] | Path | str,
    out: Path | str,
    options: FleckOptions | EzOptions,
    *,
    workers: int | None = None,
    on_outcome: Callable[[Outcome, int], None] = lambda outcome, total: None,
) -> Batch:
    """What `tf-retina flecks` and `tf-retina ez` do.

    Args:
        paths: scans, or folders to search for them.
        workers: processes; by default one a core.
        on_outcome: called as each scan ends, with the number of scans in all.
    """
    out = Path(out)
    cores = workers or joblib.cpu_count()
    # Every worker opens this very version, even if a newer one appears meanwhile.
    options = replace(
        options, model=pipeline_for(options).open_model(options.model, cores).location
    )
    scans, outcomes = _find([paths] if isinstance(paths, str | Path) else paths, options)
    if options.fovea is not None and len(scans) > 1:
        raise RetinaError(f"--fovea is for one scan, and {len(scans)} were given")
    claim_folder(out)

    total = len(scans) + len(outcomes)
    for outcome in outcomes:
        on_outcome(outcome, total)
    processes = max(1, min(cores, len(scans)))
    named = list(zip(scans, name_scans(scans), strict=True))
    found_before = len(outcomes)
    jobs = (
        joblib.delayed(_analyse)(path, name, out, options, cores // processes)
        for path, name in takewhile(lambda _: not server_lost, named)
    )
    server_lost = False
    for outcome in joblib.Parallel(processes, return_as="generator")(jobs):
        on_outcome(outcome, total)
        outcomes.append(outcome)
        server_lost |= outcome.server_lost
    for path, name in named[len(outcomes) - found_before :]:
        outcomes.append(Outcome(path, name, f"{path}: not analysed, since the server failed"))
        on_outcome(outcomes[-1], total)

    failures = {o.name: _without_folders(o, out) for o in outcomes if o.problem and not o.stored}
    write_summaries(out, failures)
    return Batch(outcomes, out / REPORT_FILE if any(o.stored for o in outcomes) else None)


def _find(paths: Iterable[Path | str], options: ScanOptions) -> tuple[list[Path], list[Outcome]]:
    """The scans, once each, and the paths that gave none."""
    scans: dict[Path, Path] = {}
    missing = []
    for path in map(Path, paths):
        try:
            scans |= {scan.resolve(): scan for scan in pipeline_for(options).find(path)}
        except RetinaError as error:
            missing.append(Outcome(path, name_scans([path])[0], str(error)))
    return list(scans.values()), missing


def _analyse(path: Path, name: str, out: Path, options: ScanOptions, threads: int) -> Outcome:
    try:
        result = pipeline_for(options).analyse_file(path, options, threads)
        name = store_result(out, name, result)
    except RetinaError as error:
        return Outcome(path, name, str(error), server_lost=isinstance(error, ServerError))
    except Exception as error:  # Our own fault, but the other scans should not pay for it.
        return Outcome(path, name, f"{path}: unexpected {error!r}; please report this")
    return Outcome(path, name, None if result.gradable else f"{path}: nothing is gradable", True)


def _without_folders(outcome: Outcome, out: Path) -> str:
    """Reports are passed on, and the folders that a scan lies in may name its patient."""
    if outcome.server_lost:
        return "the model's server failed"
    return str(outcome.problem).removeprefix(f"{outcome.path}: ").removeprefix(f"{out}{os.sep}")
