"""Training examples from a graded volume."""

from collections.abc import Iterator

import numpy as np

from tf_retina.labels.ez import GradedVolume
from tf_retina.prepare.bands import PREPARATION, WHOLE_PREPARATION, prepare_bands
from tf_retina.prepare.cubes import cube_example
from tf_retina.prepare.filters import stretch_labels
from tf_retina.records.options import RecordOptions
from tf_retina.records.shards import Example
from tf_retina.simulate.fields import Rng


def cut_cubes(graded: GradedVolume, options: RecordOptions, _: Rng) -> Iterator[Example]:
    """A cube for each evenly spaced run of graded B-scans, so that none holds an unlabelled one."""
    volume = graded.scan
    bands = prepare_bands(volume)
    _, depth, ascans = bands.bscans.shape
    cube = cube_example(
        bands,
        WHOLE_PREPARATION if options.whole_bscans else PREPARATION,
        stretch_labels(graded.mask, ascans),
        stretch_labels(graded.lines, ascans) * (depth / volume.bscans.shape[1]),
        volume.bscan_um,
    )
    rows = np.flatnonzero(graded.graded)
    step = np.argmax(np.bincount(np.diff(rows))) if len(rows) > 1 else 1
    for run in np.split(rows, np.flatnonzero(np.diff(rows) != step) + 1):
        spacing = {"bscan_um": np.array(step * volume.bscan_um, np.float32)}
        yield {key: value[run] for key, value in cube.items() if value.ndim} | spacing
