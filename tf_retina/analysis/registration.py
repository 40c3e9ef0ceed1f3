"""Register two image files, and write what `tf-retina register` gives."""

from pathlib import Path

import numpy as np

from tf_retina.errors import RetinaError, naming
from tf_retina.formats import write_json
from tf_retina.io.fundus import read_image
from tf_retina.io.images import green
from tf_retina.io.overlays import find_scale_mark, split_panels
from tf_retina.io.tables import read_number_rows
from tf_retina.options import require_range
from tf_retina.register.bootstrap import Registration, register
from tf_retina.register.matches import grid, warp
from tf_retina.register.quadratic import Pairs
from tf_retina.register.views import View, view_of
from tf_retina.report.flicker import flicker_page
from tf_retina.storage import new_folder, require_unused, write_bytes

_MIN_LANDMARKS, _LANDMARK_SPREAD = 3, 0.05


def read_view(path: Path) -> View:
    """Of any fundus image: autofluorescence, infrared or colour."""
    with naming(path):
        pixels = green(split_panels(read_image(path).pixels)[0])
    return view_of(pixels, find_scale_mark(pixels))


def register_files(
    fixed_path: Path,
    moving_path: Path,
    out: Path,
    *,
    points: Path | None = None,
    landmarks: Path | None = None,
    um_per_px: float | None = None,
) -> dict:
    """Returns what registration.json holds. A pair that is refused leaves nothing."""
    require_range("--um_per_px", um_per_px, 1, 60, "µm")
    require_unused(out)
    fixed, moving = read_view(fixed_path), read_view(moving_path)
    asked = _read_points(points, [moving])[0] if points else None
    placed = read_landmarks(landmarks, fixed, moving) if landmarks else None
    with naming(f"{fixed_path} and {moving_path}"):
        found = register(fixed, moving, placed)
    summary = {
        "method": "landmarks" if found.agreement is None else "vessels",
        "model": found.model,
        "residual_px": round(found.residual_px, 3),
        "residual_um": um_per_px and round(found.residual_px * um_per_px, 1),
        "overlap": round(found.overlap, 3),
        "agreement": found.agreement and round(found.agreement, 3),
        # Turned from our (y, x) to the (x, y) that users see.
        "moving_to_fixed": found.transform.in_pixels()[::-1, [0, 2, 1, 5, 4, 3]].tolist(),
    }
    with new_folder(out) as folder:
        write_json(folder / "registration.json", summary)
        page = flicker_page(fixed.grey, aligned(moving, fixed, found), summary)
        write_bytes(folder / "flicker.html", page.encode())
        if asked is not None:
            np.savetxt(folder / "points.txt", found.transform(asked)[:, ::-1], "%.3f")
    return summary


def aligned(moving: View, fixed: View, found: Registration) -> np.ndarray:
    """The moving view's grey levels on the fixed one's pixels."""
    sources = found.to_moving(fixed.to_image(grid(fixed.grey.shape)))
    return warp(moving.grey, moving.to_working(sources), fixed.grey.shape)


def read_landmarks(path: Path, fixed: View, moving: View) -> Pairs:
    in_fixed, in_moving = _read_points(path, [fixed, moving])
    for view, placed in ((fixed, in_fixed), (moving, in_moving)):
        extent_px = np.ptp(view.to_working(placed), axis=0).max()
        if len(placed) < _MIN_LANDMARKS or extent_px < _LANDMARK_SPREAD * max(view.grey.shape):
            raise RetinaError(f"{path}: needs {_MIN_LANDMARKS} landmarks or more, well apart")
    return Pairs.of(in_moving, in_fixed)


def _read_points(path: Path, views: list[View]) -> list[np.ndarray]:
    """Rows of x and y for each view in turn, as (point, 2) arrays of (y, x)."""
    rows = []
    with naming(path):
        for number, numbers in read_number_rows(path, 2 * len(views)):
            points = np.reshape(numbers, (-1, 2))[:, ::-1]
            for view, point in zip(views, points, strict=True):
                if np.any(point < -1) or np.any(point > view.grey.shape / view.zoom):
                    raise RetinaError(
                        f"line {number}: {point[1]:g} {point[0]:g} is outside its image"
                    )
            rows.append(points)
        if not rows:
            raise RetinaError("holds no points")
    return list(np.stack(rows, axis=1))
