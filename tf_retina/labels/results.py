"""One of our own result folders, whose mask a grader has corrected or approved, as a label."""

from pathlib import Path

import numpy as np

from tf_retina.errors import RetinaError
from tf_retina.formats import read_json
from tf_retina.io.discovery import MASK_FILE, RESULT_FILE
from tf_retina.labels.masks import read_mask
from tf_retina.scans import FundusImage, Volume, fingerprint


def read_result(folder: Path) -> dict:
    if not (folder / RESULT_FILE).is_file():
        raise RetinaError(f"{folder}: not one scan's result, since it has no {RESULT_FILE}")
    return read_json(folder / RESULT_FILE)


def read_result_mask(folder: Path, scan: FundusImage | Volume) -> np.ndarray:
    if read_result(folder)["pixels_sha256"] != fingerprint(scan):
        order = ", or of its B-scans in another order" * isinstance(scan, Volume)
        raise RetinaError(f"{folder}: is the result of another scan{order}")
    return read_mask(folder / MASK_FILE, scan.shape)
