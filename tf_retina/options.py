"""What a user says about scans. Each field is the flag of the same name, and overrides the file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tf_retina.errors import RetinaError
from tf_retina.scans import Eye, Point

Order = Literal["inferior", "superior"]


@dataclass(frozen=True, kw_only=True)
class ScanOptions:
    """
    Attributes:
        fovea: (x, y) in pixels of the mask, from 0.
        model: a training run, an export or a server's address; otherwise the bundled model.
    """

    eye: Eye | None = None
    fovea: tuple[float, float] | None = None
    model: Path | str | None = None

    def __post_init__(self) -> None:
        if self.eye not in (None, "OD", "OS"):
            raise RetinaError(f"--eye is OD or OS, not {self.eye!r}")
        if self.fovea is not None and len(self.fovea) != 2:
            raise RetinaError("--fovea takes two numbers: X,Y")

    def fovea_within(self, shape: tuple[int, ...]) -> Point | None:
        """The fovea as (y, x), checked against the mask's shape."""
        if self.fovea is None:
            return None
        x_px, y_px = self.fovea
        if not (0 <= x_px <= shape[1] - 1 and 0 <= y_px <= shape[0] - 1):
            raise RetinaError(
                f"--fovea={x_px:g},{y_px:g} is outside the scan: "
                f"X runs from 0 to {shape[1] - 1} and Y from 0 to {shape[0] - 1}"
            )
        return float(y_px), float(x_px)


@dataclass(frozen=True, kw_only=True)
class FleckOptions(ScanOptions):
    """For autofluorescence images. The scale is `um_per_px`, the file's, or else `field_deg`.

    Attributes:
        paper_tiles: predict on 3 × 3 tiles, each averaged over eight turns and flips.
    """

    um_per_px: float | None = None
    field_deg: float | None = None
    paper_tiles: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("--um_per_px", self.um_per_px, 1, 60, "µm")
        require_range("--field_deg", self.field_deg, 10, 60, "degrees")


@dataclass(frozen=True, kw_only=True)
class EzOptions(ScanOptions):
    """For OCT. `spacing_um` is (A-scan, depth, B-scan); a line scan needs only the first two."""

    spacing_um: tuple[float, ...] | None = None
    first_bscan: Order | None = None
    series_number: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.first_bscan not in (None, "inferior", "superior"):
            raise RetinaError(f"--first_bscan is inferior or superior, not {self.first_bscan!r}")
        if self.spacing_um is not None:
            if len(self.spacing_um) not in (2, 3):
                raise RetinaError(
                    "--spacing_um takes ASCAN,DEPTH,BSCAN, with decimal points and no spaces"
                )
            require_spacing("--spacing_um", *self.spacing_um[:2])


def source_of(flag: object, in_file: object) -> str:
    return "flag" if flag is not None else "file" if in_file is not None else "unknown"


def require_spacing(source: str, ascan_um: float, depth_um: float) -> None:
    require_range(f"the A-scan spacing in {source}", ascan_um, 2, 50, "µm")
    require_range(f"the depth spacing in {source}", depth_um, 1, 8, "µm")


def require_range(what: str, value: float | None, low: float, high: float, unit: str) -> None:
    """Catches millimetres typed for microns, swapped values and damaged headers."""
    if value is not None and not low <= value <= high:
        raise RetinaError(f"{what} is {value:g}; expected {low:g} to {high:g} {unit}")


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The scales and `first_bscan` are for the rows of a manifest that have none.

    Attributes:
        models: at most one for flecks and one for EZ loss; otherwise the bundled ones.
        date_order: dmy, mdy or ymd.
        dask: the address of a scheduler, whose workers see the same files.
    """

    um_per_px: float | None = None
    field_deg: float | None = None
    spacing_um: tuple[float, ...] | None = None
    first_bscan: Order | None = None
    models: tuple[Path | str, ...] = ()
    paper_tiles: bool = False
    date_order: str | None = None
    workers: int | None = None
    dask: str | None = None

    def __post_init__(self) -> None:
        FleckOptions(um_per_px=self.um_per_px, field_deg=self.field_deg)
        EzOptions(spacing_um=self.spacing_um, first_bscan=self.first_bscan)
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise RetinaError(f"--date_order is dmy, mdy or ymd, not {self.date_order!r}")


@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    """
    Attributes:
        automatic: the sides, `a` or `b`, that give the model's own masks, not the corrected ones.
        covariates: a table that has `group` and the columns in `regress`.
        positive: the value of `group` that the ROC curve is to detect.
    """

    automatic: tuple[str, ...] = ()
    covariates: Path | str | None = None
    group: str | None = None
    positive: str | None = None
    regress: tuple[str, ...] = ()
    date_order: str | None = None

    def __post_init__(self) -> None:
        if not set(self.automatic) <= {"a", "b"}:
            raise RetinaError("--automatic is a, b or a,b")
        if (self.group or self.regress) and not self.covariates:
            raise RetinaError(
                "--group and --regress name columns of --covariates, which is missing"
            )
        if self.positive and not self.group:
            raise RetinaError("--positive names a value of --group, which is missing")
