"""Scans that must get no numbers, and scans that must. Check data."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np
from eyepy.io.he.vol_reader import vol_format

from benchmarks.harness import data_folder, line_options, verdict
from tf_retina import EzOptions, FleckOptions
from tf_retina.analysis.tasks import EZ, FLECKS
from tf_retina.io.fundus import read_fundus
from tf_retina.io.images import list_files
from tf_retina.io.raster import to_greys
from tf_retina.io.volumes import read_volume
from tf_retina.scans import AnyScan, FundusImage, Volume
from tf_retina.simulate.ez_anatomy import DISC_UM
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.oct_backgrounds import draw_oct_background
from tf_retina.simulate.volumes import simulate_volume

# Simulated images, good and disc-centred; and cubes of each pattern.
GOOD, OFF_CENTRE, CUBES = 200, 30, 5


def judge(label: str, scans: Iterable[AnyScan], *, refused: bool) -> None:
    reasons = Counter()
    for scan in scans:
        pipeline = EZ if isinstance(scan, Volume) else FLECKS
        analysis = pipeline.prepare(replace(scan, fovea_px=None), pipeline.open_model(), None)
        reasons[(analysis.find().why_not or "measured")[:32]] += 1
    right = reasons.total() - reasons["measured"] if refused else reasons["measured"]
    word = "refused" if refused else "measured"
    verdict(
        f"{label}: {right} of {reasons.total()} {word}; {dict(reasons)}", right == reasons.total()
    )


def cubes(centre_um: tuple[float, float], patterns: list[str]) -> Iterator[Volume]:
    for seed, pattern in enumerate(patterns):
        rng = np.random.default_rng((8, seed))
        raster = Raster(25, 448, 200, 11.5, tuple(rng.normal(centre_um, 200)))
        yield simulate_volume(rng, draw_oct_background(rng), raster, pattern, depth=320).volume


def autofluorescence() -> None:
    folder = data_folder() / "fundus"
    gan_made = [
        read_fundus(path, FleckOptions(field_deg=55))
        for kind in ("flecks", "no_flecks", "ungradable")
        for path in list_files(folder / "syntheye" / kind)
    ]
    real = [
        read_fundus(path, FleckOptions(um_per_px=8.8 if "eye3" in path.name else 5.7))
        for path in list_files(folder / "atrophy_faf")
    ]
    judge("autofluorescence, real and GAN-made", real + gan_made[:-2], refused=False)
    judge("mostly shadowed, GAN-made", gan_made[-2:], refused=True)

    def drawn(across_um: float, count: int) -> Iterator[FundusImage]:
        for seed in range(count):
            right_eye = np.random.default_rng((8, seed)).random() < 0.5
            view = View(768, 11.5, (-0.1 * across_um, across_um if right_eye else -across_um))
            pattern = ("none", "dot", "diffuse")[seed % 3]
            yield simulate_image(np.random.default_rng((8, seed)), None, view, pattern).image

    judge("autofluorescence, simulated", drawn(0, GOOD), refused=False)
    judge("disc-centred, simulated", drawn(4500, OFF_CENTRE), refused=True)

    folder = data_folder() / "oct"
    infrared = [read_volume(path, EzOptions()).infrared.pixels for path in folder.glob("heyex/*/")]
    infrared += [vol_format.parse_file(path).localizer for path in folder.glob("vol/*.vol")]
    judge("infrared, real", (FundusImage(pixels, 11.6) for pixels in infrared), refused=True)
    photographs = list_files(data_folder() / "fundus/idrid/train/images")[44:]
    greens = (cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_4)[..., 1] for path in photographs)
    judge("colour saved as grey, real", (FundusImage(g.copy(), 16) for g in greens), refused=True)
    bscans = list_files(folder / "kermany/validation")
    as_images = (read_fundus(path, FleckOptions(um_per_px=11.5)) for path in bscans)
    judge("B-scans as autofluorescence, real", as_images, refused=True)
    as_bscans = [
        Volume(cv2.resize(i.pixels, (512, 496))[None], 11.5, 3.87, np.zeros(1))
        for i in real + gan_made[::4]
    ]
    judge("autofluorescence as a B-scan", as_bscans, refused=True)


def oct_scans() -> None:
    folder = data_folder() / "oct"
    lines = [read_volume(p, line_options(p)) for p in list_files(folder / "kermany/validation")]
    stacks = [
        read_volume(folder / "stacks" / name, EzOptions(spacing_um=(11.5, 3.87, 120)))
        for name in ("healthy", "dystrophy_a", "dystrophy_b", "dystrophy_c")
    ]
    off_fovea = [
        Volume(s.bscans[[i]], 11.5, 3.87, np.zeros(1)) for s in stacks for i in range(2, 46, 3)
    ]
    judge("macular OCT, real", lines + stacks + off_fovea, refused=False)
    judge(
        "macular cubes, simulated", cubes((0, 0), ["none", "ring", "island"] * CUBES), refused=False
    )
    judge("disc-centred cubes, simulated", cubes(DISC_UM, ["none"] * 2 * CUBES), refused=True)
    flipped = (replace(scan, bscans=scan.bscans[:, ::-1]) for scan in lines + stacks)
    judge("upside down, real", flipped, refused=True)
    circle = vol_format.parse_file(folder / "vol/circle.vol")
    picture = Volume(
        to_greys(circle.bscans[0].data)[None], 1000 * circle.scale_x, 3.87, np.zeros(1)
    )
    judge("a circle scan as a picture, real", [picture], refused=True)
    in_shadow = np.where(np.arange(512) < 60, 1, 0.12)
    shadowed = (replace(scan, bscans=np.uint8(scan.bscans * in_shadow)) for scan in stacks)
    judge("mostly shadowed, real", shadowed, refused=True)


def main() -> None:
    autofluorescence()
    oct_scans()


if __name__ == "__main__":
    main()
