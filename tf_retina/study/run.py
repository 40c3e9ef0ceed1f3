"""Run a study."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import joblib
from natsort import natsorted

from tf_retina.analysis.folder import REPORT_FILE, STUDY_FILE, require_free, result_folders
from tf_retina.analysis.names import numbered
from tf_retina.analysis.stored import SCANS_FOLDER, Stored
from tf_retina.analysis.tasks import PIPELINES
from tf_retina.card import Task
from tf_retina.errors import RetinaError, naming
from tf_retina.formats import DICTIONARY_FILE, read_json, write_json
from tf_retina.options import StudyOptions
from tf_retina.predict.model import load_card
from tf_retina.report.study import PATIENTS_FOLDER, write_study_pages
from tf_retina.storage import holding
from tf_retina.study.dictionary import TABLES
from tf_retina.study.eyes import EYE_FILE, EYES_FOLDER, Series, follow_eye
from tf_retina.study.intake import Visit, name_of, read_visits
from tf_retina.study.tables import scan_rows, write_tables
from tf_retina.workers import in_processes


@dataclass(frozen=True)
class Study:
    """
    Attributes:
        scans: the rows of scans.csv.
        problems: a line for each row that was not measured, with its file's name.
        redone: how many scans had to be read.
    """

    scans: list[dict]
    problems: list[str]
    redone: int
    report: Path

    @property
    def ok(self) -> bool:
        return not self.problems


def run_study(
    manifest: Path | str,
    out: Path | str,
    options: StudyOptions | None = None,
    *,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Study:
    """What `tf-retina study` does. Given the same `out` again, it does only what has changed."""
    out, options = Path(out), options or StudyOptions()
    visits = read_visits(Path(manifest).absolute(), options)
    failures = {visit.name: visit.problems for visit in visits if visit.problems}
    models = open_models(options)
    if not (out / STUDY_FILE).exists():
        folders = SCANS_FOLDER, EYES_FOLDER, PATIENTS_FOLDER
        require_free(out, (*TABLES, REPORT_FILE, DICTIONARY_FILE, *folders))
    with _workers(options) as cores, holding(out):
        write_json(out / STUDY_FILE, {"scans": []})
        with naming(out):
            (out / SCANS_FOLDER).mkdir(exist_ok=True)
        eyes = _series(visits, out.absolute(), models, options)
        processes = max(1, min(cores, len(eyes)))
        threads = 1 if options.dask else cores // processes
        jobs = (joblib.delayed(follow_eye)(eye, threads) for eye in eyes)
        summaries, redone = dict[str, dict](), 0
        for followed in in_processes(
            jobs, -1 if options.dask else processes, return_as="generator_unordered", batch_size=1
        ):
            failures |= {name: (error,) for name, error in followed.failures.items()}
            summaries |= followed.summaries
            redone += followed.redone
            on_progress(len(summaries) + len(failures), len(visits))
        scans = scan_rows(visits, summaries, failures)
        measured = [eye for eye in eyes if any(visit.name in summaries for visit in eye.visits)]
        _publish(out, [out / EYES_FOLDER / eye.name for eye in measured], scans)
    problems = [
        f"row {visit.row}: {problem}"
        for visit, row in zip(visits, scans, strict=True)
        if row["problem"]
        for problem in failures.get(visit.name) or [f"{visit.entry.path()}: {row['problem']}"]
    ]
    return Study(scans, problems, redone, out / REPORT_FILE)


def open_models(options: StudyOptions) -> dict[Task, tuple[str | None, str]]:
    """Where a worker finds each task's model, None being its own bundled one; and its digest."""
    given = {load_card(source).task: source for source in options.models}
    if len(given) < len(options.models):
        raise RetinaError("--model is given twice for one task")
    models = {task: pipeline.open_model(given.get(task)) for task, pipeline in PIPELINES.items()}
    return {task: (m.location if task in given else None, m.sha256) for task, m in models.items()}


def _series(
    visits: Sequence[Visit],
    out: Path,
    models: dict[Task, tuple[str | None, str]],
    options: StudyOptions,
) -> list[Series]:
    grouped: dict[tuple, list[Visit]] = defaultdict(list)
    for visit in sorted((v for v in visits if not v.problems), key=lambda visit: str(visit.date)):
        grouped[visit.patient, visit.eye, visit.task, visit.series].append(visit)
    keys = natsorted(sorted(grouped))
    listed = {visit.name for visit in visits if not visit.problems}
    others = (Stored.read(folder) for folder in result_folders(out) if folder.name not in listed)
    unlisted = {
        stored.content["pixels_sha256"]: stored.name for stored in others if stored.is_graded
    }
    return [
        Series(name, key[2], grouped[key], out, *models[key[2]], options.paper_tiles, unlisted)
        for key, name in zip(keys, numbered(name_of(*key) for key in keys), strict=True)
    ]


def _publish(out: Path, eyes: list[Path], scans: list[dict]) -> None:
    for stale in {path.parent for path in out.glob(f"{EYES_FOLDER}/*/{EYE_FILE}")} - set(eyes):
        shutil.rmtree(stale)
    cohort = write_tables(out, eyes, scans)
    contents = ((eye.name, read_json(eye / EYE_FILE)) for eye in eyes)
    write_study_pages(out / REPORT_FILE, scans, cohort, contents, TABLES)
    write_json(out / STUDY_FILE, {"scans": [r["scan"] for r in scans if r["status"] != "failed"]})


@contextmanager
def _workers(options: StudyOptions) -> Iterator[int]:
    """Inside, joblib runs on the cluster if there is one. Gives the number of cores here."""
    if not options.dask:
        yield options.workers or joblib.cpu_count()
        return
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise RetinaError('--dask needs Dask: in a clone, pip install ".[dask]"') from None
    with naming(options.dask):
        try:
            client = Client(options.dask, timeout=10)
        except ValueError as error:
            raise RetinaError(f"not a Dask scheduler's address: {error}") from error
    with client, joblib.parallel_config("dask"):
        yield 1
