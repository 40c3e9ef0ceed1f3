"""Records of simulated lesions, for each task."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from tf_retina.errors import RetinaError, naming
from tf_retina.io.images import list_files
from tf_retina.records.options import RecordOptions
from tf_retina.records.people import people_in, split_by_person
from tf_retina.records.shards import Example, ExampleSet, Shard, write_records
from tf_retina.simulate.ez_examples import simulate_cubes
from tf_retina.simulate.fields import Rng
from tf_retina.simulate.fleck_examples import simulate_overviews, simulate_patches
from tf_retina.simulate.oct_backgrounds import read_oct_background
from tf_retina.simulate.vessels import read_vessels

Simulator = Callable[[Rng, Sequence[Any]], Iterator[Example]]

_DRAWS_PER_SHARD = 100


def write_ez_records(count: int, options: RecordOptions) -> None:
    """The CPN gets people of its own, whom the heads have not seen."""
    paths = _background_paths(options.backgrounds)
    train, combine, validation = split_by_person(paths, [options.held_out_people] * 2)
    card = options.ez_card(
        _trained_on("EZ loss", "real healthy B-scans and drawn ones", "B-scans", paths)
    )
    simulator = partial(simulate_cubes, preparation=card.preparation, bscans=options.cube_bscans)
    cubes = partial(_example_set, simulator, read_oct_background)
    sets = [
        cubes("cubes-train", train, count),
        cubes("cubes-combine", combine, count // 5),
        cubes("cubes-validation", validation, count // 25),
    ]
    write_records(options.out, card, sets, seed=options.seed)


def write_fleck_records(count: int, options: RecordOptions) -> None:
    """Patches for the fleck network, and coarse whole images for the landmark network."""
    paths = _background_paths(options.backgrounds and options.backgrounds / "images")
    train, validation = split_by_person(paths, [options.held_out_people])
    patches = partial(_example_set, simulate_patches, read_vessels)
    overviews = partial(_example_set, simulate_overviews, read_vessels)
    card = options.fleck_card(
        _trained_on("flecks", "drawn images with real vessels", "images", paths)
    )
    sets = [
        patches("patches-train", train, count),
        patches("patches-validation", validation, count // 30),
        overviews("overviews-train", train, 3 * count),
        overviews("overviews-validation", validation, count // 10),
    ]
    write_records(options.out, card, sets, seed=options.seed)


WRITERS = {"ez": write_ez_records, "flecks": write_fleck_records}


def _trained_on(lesion: str, real: str, drawn: str, paths: list[Path]) -> str:
    where = real if paths else f"drawn {drawn}"
    return f"Trained only on {lesion} simulated in {where}, never on a patient's lesions."


def _background_paths(folder: Path | None) -> list[Path]:
    if folder is None:
        return []
    with naming(folder):
        paths = list_files(folder)
        if not paths:
            raise RetinaError("no images to use as backgrounds")
    return paths


def _example_set(
    simulator: Simulator, reader: Callable, name: str, paths: tuple[Path, ...], draws: int
) -> ExampleSet:
    draw, numbers = partial(_draw, simulator, reader, paths), range(max(draws, 2))
    starts = numbers[::_DRAWS_PER_SHARD]
    shards = [Shard(draw, numbers[start : start + _DRAWS_PER_SHARD]) for start in starts]
    return ExampleSet(name, shards, people_in(paths))


def _draw(
    simulator: Simulator, reader: Callable, paths: tuple[Path, ...], rng: Rng
) -> Iterator[Example]:
    return simulator(rng, _read_all(reader, paths))


@lru_cache(maxsize=4)
def _read_all(reader: Callable, paths: tuple[Path, ...]) -> list:
    """Once in each worker process."""
    usable = [background for background in map(reader, paths) if background is not None]
    if paths and not usable:
        raise RetinaError(f"none of {paths[0].name} to {paths[-1].name} is a usable background")
    return usable
