"""Align a later visit with its baseline. Places are in µm from each scan's first cell."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from tf_retina.errors import RetinaError
from tf_retina.io.images import green
from tf_retina.register.bootstrap import register
from tf_retina.register.quadratic import Fit, Pairs, Quadratic, fit
from tf_retina.register.views import View, view_of
from tf_retina.scans import AnyScan, FundusImage, Point, Volume

# A line scan stands for no area, but a later one this near is of the same retina.
_LINE_REACH_UM = 100


@dataclass(frozen=True)
class Alignment:
    """`method` is vessels, landmarks or fovea. By the fovea, the last two are not known."""

    method: str
    to_visit: Quadratic
    residual_um: float | None = None
    overlap: float | None = None

    def as_stored(self) -> dict[str, Any]:
        return vars(self) | {"to_visit": self.to_visit.coefficients.tolist()}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Alignment":
        return replace(cls(**stored), to_visit=Quadratic(np.array(stored["to_visit"])))

    def magnification(self, baseline: AnyScan) -> float:
        """1 if both scales are right."""
        middle_um = np.array([axis.mean() for axis in baseline.axes_um])
        return float(np.sqrt(abs(np.linalg.det(self.to_visit.jacobian(middle_um)))))

    def carry_fovea(self, baseline: AnyScan, visit: AnyScan) -> Point | None:
        if baseline.fovea_px is None:
            return None
        place_um = self.to_visit(np.array(baseline.to_um(baseline.fovea_px)))
        row, column = map(float, to_cells(visit, *place_um))
        if not (-0.5 <= row <= visit.shape[0] - 0.5 and 0 <= column <= visit.shape[1] - 1):
            return None
        return float(np.clip(row, 0, visit.shape[0] - 1)), column

    def in_visit(
        self, visit: AnyScan, y_um: np.ndarray, x_um: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The visit's (fractional) row and column, for each of the baseline's `y_um` by `x_um`."""
        y, x = y_um.astype(np.float32)[:, None], x_um.astype(np.float32)
        places_um = (
            (c + c_y * y + c_yy * y * y) + (c_x + c_yx * y) * x + c_xx * x * x
            for c, c_y, c_x, c_yy, c_yx, c_xx in self.to_visit.in_pixels().tolist()
        )
        return to_cells(visit, *places_um)


def to_cells(scan: AnyScan, y_um: np.ndarray, x_um: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(scan, FundusImage):
        return y_um / scan.um_per_px, x_um / scan.um_per_px
    if scan.is_line:
        return y_um / (2 * _LINE_REACH_UM), x_um / scan.ascan_um
    extended = np.pad(scan.bscan_y_um, 1, mode="reflect", reflect_type="odd")
    return np.interp(y_um, extended, np.arange(-1, len(extended) - 1)), x_um / scan.ascan_um


def take(
    layer: np.ndarray, cells: tuple[np.ndarray, np.ndarray], outside: int, *, smooth: bool = False
) -> np.ndarray:
    rows, columns = (each.astype(np.float32, copy=False) for each in cells)
    method = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
    return cv2.remap(layer, columns, rows, method, borderValue=(outside,))


@dataclass(frozen=True)
class Anchor:
    """The picture that shows a scan's vessels, and pairs of places on the scan and pixels of it."""

    view: View
    places: Pairs
    model: str

    @classmethod
    def of(cls, scan: AnyScan) -> "Anchor | None":
        if isinstance(scan, FundusImage):
            corners_px = np.array([[0, 0], [0, 1000], [1000, 0]], float)
            places = Pairs.of(corners_px * scan.um_per_px, corners_px)
            return cls(view_of(green(scan.pixels), scan.marks), places, "affine")
        if scan.infrared is None:
            return None
        ends_um = np.array([-0.5, scan.shape[1] - 0.5]) * scan.ascan_um
        places_um = np.stack(np.meshgrid(scan.bscan_y_um, ends_um, indexing="ij"), axis=-1)
        places = Pairs.of(places_um.reshape(-1, 2), scan.infrared.ends_px.reshape(-1, 2))
        return cls(
            view_of(scan.infrared.pixels), places, "similarity" if scan.is_line else "affine"
        )

    @property
    def to_picture(self) -> Quadratic:
        return fit(self.places, self.model).transform

    @property
    def to_scan(self) -> Quadratic:
        return fit(Pairs.of(self.places.fixed, self.places.moving), self.model).transform


def align_by_vessels(baseline: Anchor, visit: Anchor, landmarks: Pairs | None = None) -> Alignment:
    """`landmarks.fixed` are on the baseline's picture. RetinaError if the two do not match."""
    turned = Pairs.of(landmarks.fixed, landmarks.moving) if landmarks else None
    found = register(visit.view, baseline.view, turned)
    places_um = np.indices((4, 4)).reshape(2, -1).T * 3000.0
    in_visit_um = visit.to_scan(found.transform(baseline.to_picture(places_um)))
    um_per_px = np.sqrt(abs(np.linalg.det(visit.to_scan.jacobian(np.zeros(2)))))
    return Alignment(
        "landmarks" if found.agreement is None else "vessels",
        _rounded(fit(Pairs.of(places_um, in_visit_um), "quadratic")),
        round(float(found.residual_px * um_per_px), 1),
        round(found.overlap, 3),
    )


def align_by_fovea(baseline: AnyScan, visit: AnyScan) -> Alignment:
    """A shift, and whatever turn the two files state."""
    if baseline.fovea_px is None or visit.fovea_px is None:
        raise RetinaError("it has no infrared image to go by, and it or its baseline has no fovea")
    turn = 0.0
    if isinstance(baseline, Volume) and isinstance(visit, Volume):
        if baseline.order_known != visit.order_known and not baseline.is_line:
            raise RetinaError("the order of the B-scans is known for only one of the two visits")
        turn = baseline.angle_rad - visit.angle_rad
    offsets_um = np.array([[0, 0], [0, 1000], [1000, 0]])
    turned_um = offsets_um @ np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    places = Pairs.of(
        offsets_um + baseline.to_um(baseline.fovea_px), turned_um + visit.to_um(visit.fovea_px)
    )
    return Alignment("fovea", _rounded(fit(places, "similarity")))


def _rounded(fitted: Fit) -> Quadratic:
    """The last bits depend on the number of threads, and results must not."""
    return Quadratic(fitted.transform.coefficients.round(3) + 0.0)
