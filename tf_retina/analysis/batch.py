"""Analyse many scans on all cores. A scan that fails does not stop the rest; a server does."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import joblib

from tf_retina.analysis.corrections import Draft
from tf_retina.analysis.folder import REPORT_FILE, claim_folder, folder_for, write_summaries
from tf_retina.analysis.names import name_scans
from tf_retina.analysis.tasks import pipeline_for
from tf_retina.errors import RetinaError, ServerError, naming, unexpected
from tf_retina.options import EzOptions, FleckOptions, ScanOptions
from tf_retina.workers import in_processes


@dataclass(frozen=True)
class Outcome:
    """One scan of a batch. `problem` is None if it was read and had something gradable."""

    path: Path
    name: str
    problem: str | None = None
    stored: bool = False
    server_lost: bool = False
    cause: str = ""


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
    with claim_folder(out):
        _analyse_all(scans, outcomes, out, options, cores, on_outcome)
        # Reports are passed on, and the folders that a scan lies in may name its patient.
        write_summaries(out, {o.name: o.cause for o in outcomes if o.problem and not o.stored})
    return Batch(outcomes, out / REPORT_FILE if any(o.stored for o in outcomes) else None)


def _analyse_all(
    scans: list[Path],
    outcomes: list[Outcome],
    out: Path,
    options: ScanOptions,
    cores: int,
    on_outcome: Callable[[Outcome, int], None],
) -> None:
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
    for outcome in in_processes(jobs, processes):
        on_outcome(outcome, total)
        outcomes.append(outcome)
        server_lost |= outcome.server_lost
    for path, name in named[len(outcomes) - found_before :]:
        outcomes.append(
            _failed(path, name, ServerError(f"{path}: not analysed, since the server failed"))
        )
        on_outcome(outcomes[-1], total)


def _find(paths: Iterable[Path | str], options: ScanOptions) -> tuple[list[Path], list[Outcome]]:
    """The scans, once each, and the paths that gave none."""
    scans: dict[Path, Path] = {}
    missing = []
    for path in map(Path, paths):
        try:
            scans |= {scan.resolve(): scan for scan in pipeline_for(options).find(path)}
        except RetinaError as error:
            missing.append(_failed(path, name_scans([path])[0], error))
    return list(scans.values()), missing


def _analyse(path: Path, name: str, out: Path, options: ScanOptions, threads: int) -> Outcome:
    pipeline = pipeline_for(options)
    try:
        model = pipeline.open_model(options.model, threads)
        with naming(path), unexpected():
            scan = pipeline.read(path, options, model.card)
            analysis = pipeline.prepare(scan, model, options)
            stored = Draft(folder_for(out, name, scan), scan, analysis).store()
    except RetinaError as error:
        return _failed(path, name, error)
    return Outcome(path, stored.name, stored.why_not and f"{path}: {stored.why_not}", True)


def _failed(path: Path, name: str, error: RetinaError) -> Outcome:
    lost = isinstance(error, ServerError)
    cause = "the model's server failed" if lost else error.cause
    return Outcome(path, name, str(error), server_lost=lost, cause=cause)
