"""Registration on real images: FIRE's control points, a follow-up visit, and different eyes."""

import time
from itertools import combinations

import numpy as np

from benchmarks.harness import data_folder, verdict
from tf_retina.analysis.registration import read_view
from tf_retina.errors import RetinaError
from tf_retina.register.bootstrap import register
from tf_retina.register.matches import grid

PHOTOGRAPHS = slice(44, 50)


def refused(fixed, moving) -> bool:
    try:
        register(fixed, moving)
    except RetinaError:
        return True
    return False


def fire() -> None:
    errors_px, times_s = [], []
    for path in sorted((data_folder() / "fundus/fire").glob("*_points.txt")):
        start_s = time.perf_counter()
        fixed, moving = (read_view(path.with_name(f"{path.name[:3]}_{i}.jpg")) for i in (1, 2))
        points = np.loadtxt(path)
        try:
            found = register(fixed, moving).transform(points[:, [3, 2]])
            errors_px.append(np.linalg.norm(found - points[:, [1, 0]], axis=1).mean())
        except RetinaError:
            errors_px.append(np.inf)
        times_s.append(time.perf_counter() - start_s)
    auc = np.mean(np.less.outer(errors_px, np.arange(1, 26)))
    print("Mean control-point errors, px:", np.round(errors_px, 1))
    verdict(f"FIRE: AUC {auc:.3f} (≥ 0.91), {np.median(times_s):.2f} s a pair", auc >= 0.91)


def main() -> None:
    fire()
    folder = data_folder() / "fundus"
    views = {path.stem: read_view(path) for path in sorted((folder / "atrophy_faf").iterdir())}
    first, later = views["eye1_baseline"], views.pop("eye1_followup")
    there, back = register(first, later), register(later, first)
    points = grid(later.grey.shape).reshape(-1, 2)
    points = later.to_image(points[later.sees(points)])
    points = points[first.sees(first.to_working(there.transform(points)))]
    gaps_px = np.linalg.norm(back.transform(there.transform(points)) - points, axis=1)
    verdict(
        f"follow-up: residual {there.residual_px:.2f} px; there and back again is off by "
        f"{gaps_px.mean():.2f} px, and {gaps_px.max():.2f} at most (≤ 1)",
        gaps_px.max() <= 1,
    )
    views |= {
        path.stem: read_view(path)
        for path in sorted((folder / "idrid/train/images").iterdir())[PHOTOGRAPHS]
    }
    results = [refused(*pair) for pair in combinations(views.values(), 2)]
    verdict(f"{sum(results)} of {len(results)} pairs of different eyes are refused", all(results))


if __name__ == "__main__":
    main()
