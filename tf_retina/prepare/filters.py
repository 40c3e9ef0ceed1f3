"""Resampling and smoothing of the last two axes, for one image or a stack of them."""

import cv2
import numpy as np


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resample (y, x) to `shape`: by area when shrinking, so that noise averages out."""
    if image.shape[:2] == tuple(shape):
        return image
    shrinking = shape[0] <= image.shape[0] and shape[1] <= image.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)


def stretch(stack: np.ndarray, length: int) -> np.ndarray:
    """Resample only the last axis of (image, y, x). Whole numbers are rounded once, at the end."""
    if length == stack.shape[2]:
        return stack
    stretched = np.empty((*stack.shape[:2], length), stack.dtype)
    for index, image in enumerate(stack):
        exact = resize(image.astype(np.float32), (len(image), length))
        stretched[index] = np.rint(exact) if stack.dtype == np.uint8 else exact
    return stretched


def stretch_labels(stack: np.ndarray, length: int) -> np.ndarray:
    """The same by the nearest value, for what cannot be averaged."""
    return stack[..., ((np.arange(length) + 0.5) * stack.shape[-1] / length).astype(int)]


def blur(image: np.ndarray, sigma_y_px: float, sigma_x_px: float) -> np.ndarray:
    """Gaussian blur of (y, x), as float32. A sigma of 0 leaves that axis alone."""
    size = tuple(2 * int(np.ceil(2.5 * sigma)) + 1 for sigma in (sigma_x_px, sigma_y_px))
    return cv2.GaussianBlur(
        image.astype(np.float32, copy=False), size, sigmaX=sigma_x_px, sigmaY=sigma_y_px
    )


def mean_of_rows(image: np.ndarray, first: int, last: int) -> np.ndarray:
    """At each pixel, the mean of the rows from `first` to `last` below it (negative: above)."""
    reach = max(abs(first), abs(last))
    kernel = np.zeros(2 * reach + 1, np.float32)
    kernel[reach + first : reach + last + 1] = 1 / (last - first + 1)
    return cv2.filter2D(image, -1, kernel[:, None], borderType=cv2.BORDER_REPLICATE)


def sample_rows(image: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """image[rows[y, x], x] with linear interpolation, and 0 outside the image."""
    columns = np.broadcast_to(np.arange(rows.shape[1], dtype=np.float32), rows.shape)
    return cv2.remap(image, columns, rows.astype(np.float32, copy=False), cv2.INTER_LINEAR)


def flatten(bscan: np.ndarray, line: np.ndarray, above: int, below: int) -> np.ndarray:
    """The rows round a line, shifted so that the line runs straight along row `above`."""
    return sample_rows(bscan, line + np.arange(-above, below, dtype=np.float32)[:, None])


def disk(radius_px: float) -> np.ndarray:
    """A round kernel for morphology."""
    size = 2 * round(radius_px) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))


def grow(mask: np.ndarray, radius_px: float) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), disk(radius_px)).astype(bool)


def connected_parts(mask: np.ndarray) -> tuple[int, np.ndarray]:
    """Number the 8-connected parts from 1. The count includes 0, the background."""
    return cv2.connectedComponents(mask.astype(np.uint8))
