"""Cross-validation: a run for each fold of patients, each scored on those it never saw."""

from dataclasses import replace
from pathlib import Path

from tf_retina.analysis.scoring import Scores, reader_for
from tf_retina.card import Task
from tf_retina.errors import RetinaError
from tf_retina.labels import splits
from tf_retina.labels.check import check_manifest
from tf_retina.predict.model import open_model
from tf_retina.records.options import RecordOptions
from tf_retina.records.reading import Records
from tf_retina.training.cluster import Cluster
from tf_retina.training.options import TrainOptions
from tf_retina.training.plan import plan_card
from tf_retina.training.runs import claim, train_run


def cross_validate(
    task: Task,
    records: Records,
    options: TrainOptions,
    cluster: Cluster,
    *,
    folds: int,
    manifest: Path,
) -> str:
    """Returns a summary. The records' own test patients are in no fold."""
    patients = [patient for patient, side in records.sides.items() if side != splits.TEST]
    if not patients:
        raise RetinaError(f"{records.folder}: --folds needs records from a manifest")
    if options.init and splits.patients_learnt_from(options.init) & set(
        map(splits.same_patient_key, patients)
    ):
        raise RetinaError(
            f"{options.init}: learnt from some of these patients, so no fold is unseen"
        )
    card = plan_card(task, records, options)
    entries = check_manifest(manifest, reader_for(card))
    if missing := set(patients) - {entry.patient for entry in entries}:
        raise RetinaError(f"{manifest}: has no patient {min(missing)}, who is in the records")
    shares = {splits.VALIDATION: RecordOptions.validation_share}
    shares |= {splits.COMBINE: RecordOptions.combine_share} if task == "ez" else {}
    every_fold = list(splits.folds(patients, folds, shares, seed=options.seed))
    if cluster.is_chief:
        claim(options, records, folds=folds)

    scores = Scores()
    for number, sides in enumerate(every_fold, 1):
        fold = replace(options, out=options.out / f"fold-{number}", name=f"{card.name}-{number}")
        train_run(task, records.resplit(sides), fold, cluster)
        if cluster.is_chief:
            tested = [entry for entry in entries if sides.get(entry.patient) == splits.TEST]
            scores.add(open_model(fold.out, task, [card.preparation]), tested, fold=number)
            scores.write(options.out)
    cluster.wait_for_all()
    return scores.summary() if cluster.is_chief else ""
