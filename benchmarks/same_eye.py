"""The same eye, scanned or saved another way: how far its numbers move. Check data."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.harness import data_folder, parser, verdict
from tf_retina import EzOptions, FleckOptions
from tf_retina.analysis.tasks import EZ, FLECKS
from tf_retina.io.fundus import read_fundus
from tf_retina.io.images import list_files
from tf_retina.io.volumes import read_volume
from tf_retina.measure.touching import count_flecks
from tf_retina.scans import LESION, NO_LESION, FundusImage, Volume
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View

VOLUMES = {
    **{
        f"stacks/{name}": (11.5, 3.87, 120)
        for name in ("healthy", "dystrophy_a", "dystrophy_b", "dystrophy_c")
    },
    "stacks/dense_drusen": (11.182, 3.872, 29.8),
    "heyex/healthy": None,
    "heyex/drusen": None,
}
PATTERNS = ("dot", "fishtail", "diffuse") * 6


def resaved(pixels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Of (picture, y, x). Noise is in grey levels, and leaves black margins black."""
    yield "mirror", pixels[..., ::-1].copy()
    for gamma in (0.8, 1.25):
        yield f"gamma {gamma}", np.uint8(255 * (np.arange(256) / 255) ** gamma + 0.5)[pixels]
    noise = 5 * np.random.default_rng(0).standard_normal(pixels.shape, np.float32)
    yield "noise of 5", np.uint8(np.clip(pixels + noise + 0.5, 0, 255)) * (pixels > 0)
    saved = (cv2.imencode(".jpg", each, [cv2.IMWRITE_JPEG_QUALITY, 75])[1] for each in pixels)
    yield "JPEG at 75", np.stack([cv2.imdecode(each, cv2.IMREAD_GRAYSCALE) for each in saved])


def halved(picture: np.ndarray, y: float, x: float) -> np.ndarray:
    return cv2.resize(picture, None, fx=x, fy=y, interpolation=cv2.INTER_AREA)


def volume_variants(volume: Volume) -> Iterator[tuple[str, Volume]]:
    for name, bscans in resaved(volume.bscans):
        yield name, replace(volume, bscans=bscans)
    _, depth, ascans = volume.bscans.shape
    slope = np.tan(np.radians(3)) * volume.ascan_um / volume.depth_um
    shear, size = np.array([[1, 0, 0], [slope, 1, 0]]), (ascans, depth + round(slope * ascans))
    tilted = np.stack([cv2.warpAffine(bscan, shear, size) for bscan in volume.bscans])
    yield "tilt of 3°", replace(volume, bscans=tilted)
    half = np.stack([halved(bscan, 1, 0.5) for bscan in volume.bscans])
    yield "half the A-scans", replace(volume, bscans=half, ascan_um=2 * volume.ascan_um)
    if volume.bscan_um <= 64:
        every_other = {"bscans": volume.bscans[::2], "bscan_y_um": volume.bscan_y_um[::2]}
        yield "half the B-scans", replace(volume, **every_other)


def image_variants(image: FundusImage) -> Iterator[tuple[str, FundusImage]]:
    for name, [pixels] in resaved(image.pixels[None]):
        yield name, replace(image, pixels=pixels)
    padded = np.pad(image.pixels, len(image.pixels) // 16)
    turn = cv2.getRotationMatrix2D((len(padded) / 2, len(padded) / 2), 5, 1)
    turned = cv2.warpAffine(padded, turn, padded.shape, flags=cv2.INTER_CUBIC)
    yield "tilt of 5°", replace(image, pixels=turned)
    if len(image.pixels) == 1536:
        smaller = halved(image.pixels, 0.5, 0.5)
        yield "768 for 1536", replace(image, pixels=smaller, um_per_px=2 * image.um_per_px)


def ez(model_source: str | None) -> None:
    folder, model = data_folder() / "oct", EZ.open_model(model_source)

    def areas_mm2(volume: Volume, extent_um: float) -> np.ndarray:
        mask = EZ.prepare(volume, model, None).find().mask
        heights_mm = np.diff(volume.strip_edges_um.clip(0, extent_um)) / 1000
        counts = [np.sum(mask == value, axis=1) for value in (LESION, NO_LESION)]
        return counts @ heights_mm * volume.ascan_um / 1000

    moves = defaultdict(list)
    for name, spacing_um in VOLUMES.items():
        volume = read_volume(folder / name, EzOptions(spacing_um=spacing_um))
        own = areas_mm2(volume, extent_um := volume.bscan_y_um[::2][-1])
        print(f"{name}: {own[0]:.2f} mm² lost, {own[1]:.2f} preserved")
        for change, variant in volume_variants(volume):
            moved = areas_mm2(variant, extent_um) - own
            worst = np.argmax(shares := np.abs(moved) / np.maximum(0.03 * own, 0.05))
            text = f"{name.partition('/')[2]} {moved[worst]:+.2f} of {own[worst]:.2f}"
            moves[change].append((shares[worst] <= 1, text))
    for change, results in moves.items():
        misses = [text for holds, text in results if not holds]
        held = f"{len(results) - len(misses)} of {len(results)} real volumes hold"
        verdict(f"EZ, {change}: {'; '.join([held, *misses])}", not misses)


def flecks(model_source: str | None) -> None:
    model, paths = (
        FLECKS.open_model(model_source),
        list_files(data_folder() / "fundus/syntheye/flecks"),
    )
    simulated = (
        simulate_image(np.random.default_rng((6, index)), None, View(1536, 5.7), pattern).image
        for index, pattern in enumerate(PATTERNS)
    )
    gan_made = (read_fundus(path, FleckOptions(field_deg=55)) for path in paths)

    def numbers(image: FundusImage) -> np.ndarray:
        found = (
            FLECKS.prepare(replace(image, marks=None, fovea_px=None), model, None).find().mask
            == LESION
        )
        return np.array([found.sum() * image.um_per_px**2, count_flecks(found)])

    for kind, images in (("simulated", simulated), ("GAN-made", gan_made)):
        moves = defaultdict(list)
        for image in images:
            own = numbers(image)
            for change, variant in image_variants(image) if own[1] >= 20 else ():
                moves[change].append(numbers(variant) / own - 1)
        for change, shares in moves.items():
            held, (area, count) = np.all(np.abs(shares) <= 0.05, axis=1), np.transpose(shares)
            verdict(
                f"flecks, {kind}, {change}: {held.sum()} of {len(held)} hold; "
                f"area {np.median(area):+.1%}, at worst {max(area, key=abs):+.0%}; "
                f"count {np.median(count):+.1%}, at worst {max(count, key=abs):+.0%}",
                held.all(),
            )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("tasks", nargs="*", default=["ez", "flecks"])
    asked = arguments.parse_args()
    for task in asked.tasks:
        {"ez": ez, "flecks": flecks}[task](asked.model)


if __name__ == "__main__":
    main()
