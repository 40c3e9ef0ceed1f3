"""Records of a manifest's graded scans, for each task."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from natsort import natsorted

from tf_retina.errors import naming
from tf_retina.io.manifest import Entry, read_manifest
from tf_retina.labels.check import Reader, check_manifest
from tf_retina.labels.ez import read_graded_volume
from tf_retina.labels.flecks import read_graded_image
from tf_retina.labels.splits import (
    COMBINE,
    TEST,
    TRAIN,
    VALIDATION,
    split_patients,
    stated_split,
)
from tf_retina.records import ez_examples, fleck_examples
from tf_retina.records.options import RecordOptions
from tf_retina.records.shards import Example, ExampleSet, Shard, write_records
from tf_retina.simulate.fields import Rng
from tf_retina.storage import require_unused

_LOOKED_AT = 5
# Makes examples from a graded scan, the options and a random generator.
Cutter = Callable[..., Iterator[Example]]


def write_ez_records(manifest: Path, options: RecordOptions) -> None:
    cutters = {"cubes": ez_examples.cut_cubes}
    sets, sides, scans = _sets(manifest, read_graded_volume, cutters, options, combine=True)
    card = options.ez_card(f"Trained on graded EZ loss, from a set of {scans} scans.")
    write_records(options.out, card, sets, seed=options.seed, sides=sides)


def write_fleck_records(manifest: Path, options: RecordOptions) -> None:
    """Patches to train on, whole images to validate on, and overviews for the landmarks."""
    cutters = {"patches": fleck_examples.cut_patches, "images": fleck_examples.whole_image}
    if not options.colour:
        cutters["overviews"] = fleck_examples.overview
    read = partial(read_graded_image, channels=3 if options.colour else 1)
    sets, sides, scans = _sets(manifest, read, cutters, options, combine=False)
    card = options.fleck_card(f"Trained on graded lesions, from a set of {scans} images.")
    if not options.colour:
        first = [read(entry).scan for entry in read_manifest(manifest)[:_LOOKED_AT]]
        # Such a model must not refuse the very images that it learnt from.
        if sum(map(fleck_examples.is_other_modality, first)) > len(first) / 3:
            card = replace(card, modality="grey fundus images")
    write_records(options.out, card, sets, seed=options.seed, sides=sides)


WRITERS = {"ez": write_ez_records, "flecks": write_fleck_records}


def _sets(
    manifest: Path,
    read: Reader,
    cutters: Mapping[str, Cutter],
    options: RecordOptions,
    *,
    combine: bool,
) -> tuple[list[ExampleSet], dict[str, str], int]:
    """The sets, each patient's side, and how many scans they hold. Test patients get no records."""
    require_unused(options.out)
    entries = check_manifest(manifest, read)
    shares = {TEST: options.test_share, VALIDATION: options.validation_share}
    shares |= {COMBINE: options.combine_share} if combine else {}
    with naming(manifest):
        stated = {entry.patient: stated_split(entry) for entry in entries}
        sides = split_patients(stated, shares, seed=options.seed)
    sets = []
    for kind, cut in cutters.items():
        for side in (TRAIN, COMBINE, VALIDATION):
            shards = [
                Shard(partial(_cut, read, cut, entry, options), range(i, i + 1), entry.patient)
                for i, entry in enumerate(entries)
                if sides[entry.patient] == side
            ]
            if shards:
                people = natsorted(patient for patient in sides if sides[patient] == side)
                sets.append(ExampleSet(f"{kind}-{side}", shards, people))
    return sets, sides, sum(sides[entry.patient] != TEST for entry in entries)


def _cut(
    read: Reader, cut: Cutter, entry: Entry, options: RecordOptions, rng: Rng
) -> Iterator[Example]:
    return cut(read(entry), options, rng)
