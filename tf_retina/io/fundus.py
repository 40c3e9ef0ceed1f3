"""Read a fundus image with its scale: pick the reader, then let the flags override the file."""

from pathlib import Path

from tf_retina.errors import RetinaError, naming
from tf_retina.io.discovery import images_in, is_dicom
from tf_retina.io.heyex_images import listed_beside
from tf_retina.io.images import StoredImage, green, is_colour, read_pixels, to_grey
from tf_retina.io.overlays import find_scale_mark, split_panels
from tf_retina.options import FleckOptions, require_range, source_of
from tf_retina.scans import UM_PER_DEGREE, FundusImage, Sources


def read_fundus(path: Path, options: FleckOptions, channels: int = 1) -> FundusImage:
    return to_fundus(read_image(path), options, channels)


def read_image(path: Path) -> StoredImage:
    """A picture, a DICOM photograph, or a HEYEX export with one autofluorescence image."""
    if is_dicom(path):
        from tf_retina.io.dicom import read_dicom_image  # pydicom is slow to import.

        return read_dicom_image(path)
    if (pictures := images_in(path)) != [path]:
        if len(pictures) != 1:
            raise RetinaError(f"holds {len(pictures)} autofluorescence images; name one picture")
        with naming(pictures[0].name):
            return read_image(pictures[0])
    if listed := listed_beside(path.parent).get(path.name.casefold()):
        return StoredImage(read_pixels(path), listed.spacing_um, listed.eye, listed.light)
    return StoredImage(read_pixels(path))


def to_fundus(stored: StoredImage, options: FleckOptions, channels: int) -> FundusImage:
    """`channels` is what the model takes: 1 refuses colour, and 3 refuses grey."""
    pixels = split_panels(stored.pixels)[0]
    if channels == 3 and not is_colour(pixels):
        raise RetinaError("a grey picture; this model takes colour photographs")
    grey = green(pixels) if channels == 3 else to_grey(pixels)
    um_per_px, scale_source = _scale(stored, options, *grey.shape)
    require_range("at this scale, the image's size", max(grey.shape) * um_per_px / 1e3, 1, 25, "mm")
    return FundusImage(
        pixels if channels == 3 else grey,
        um_per_px,
        marks=find_scale_mark(grey),
        eye=options.eye or stored.eye,
        fovea_px=options.fovea_within(grey.shape),
        sources=Sources(
            scale=scale_source,
            eye=source_of(options.eye, stored.eye),
            fovea=source_of(options.fovea, None),
        ),
        light=stored.light,
    )


def _scale(
    stored: StoredImage, options: FleckOptions, height: int, width: int
) -> tuple[float, str]:
    if options.um_per_px is not None:
        return options.um_per_px, "flag"
    if stored.spacing_um:
        down_um, across_um = stored.spacing_um
        require_range("the scale in its header", across_um, 1, 60, "µm")
        if not abs(down_um / across_um - 1) < 0.02:
            raise RetinaError(f"its pixels are {across_um:g} × {down_um:g} µm, and not square")
        return (down_um * across_um) ** 0.5, "file"
    if options.field_deg is None:
        raise RetinaError("no scale: give --um_per_px, or --field_deg for an uncropped image")
    if abs(height - width) > 1:
        raise RetinaError(
            f"{width} × {height} pixels is not square, so it is cropped and --field_deg "
            "cannot give its scale; give --um_per_px"
        )
    return options.field_deg * UM_PER_DEGREE / width, "nominal"
