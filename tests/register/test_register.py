import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tf_retina.cli.main import main
from tf_retina.register import bootstrap
from tf_retina.register.quadratic import Pairs, Quadratic, fit
from tf_retina.register.views import view_of
from tf_retina.simulate import fundus_view
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.visits import fundus_visit, sitting_of

# From the later visit to the first: moved, turned by 5°, and bent by up to 12 pixels.
TRUE = Quadratic(np.array([[60, 990, -87, 20, -10, 8], [-70, 87, 1010, -6, 15, 20.0]]))
POINTS = np.array([[150, 200], [200, 600], [400, 400], [600, 250], [620, 620], [380, 130.0]])


@pytest.fixture(autouse=True)
def visits(tmp_path, monkeypatch, fundus):
    """By the later visit, new flecks have come and atrophy has swallowed the centre."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    sources = TRUE(np.indices((768, 768)).transpose(1, 2, 0)).astype(np.float32)
    later = cv2.remap(fundus.image.pixels, sources[..., 1], sources[..., 0], cv2.INTER_CUBIC)
    change = cv2.circle(np.ones((768, 768), np.float32), (430, 330), 140, 0.15, -1)
    for x, y in rng.integers(768, size=(150, 2)).tolist():
        cv2.circle(change, (x, y), 6, float(1.5 * change[y, x]), -1)
    later = 0.8 * later * cv2.blur(change, (5, 5)) * rng.normal(1, 0.04, later.shape)
    Image.fromarray(fundus.image.pixels).save("first.png")
    Image.fromarray(np.uint8(np.clip(later, 0, 255))).save("later.png")
    np.savetxt("points.txt", POINTS[:, ::-1])


def register(*more, moving="later.png"):
    return main(["register", "first.png", moving, "--points=points.txt", "--out=out", *more])


def errors_px():
    return np.linalg.norm(np.loadtxt("out/points.txt")[:, ::-1] - TRUE(POINTS), axis=1)


def test_a_later_visit_is_aligned_to_under_a_pixel():
    assert register("--um_per_px=11.5") == 0
    assert errors_px().max() < 0.5
    stored = json.loads(Path("out/registration.json").read_text())
    assert (stored["model"], stored["method"]) == ("quadratic", "vessels")
    assert stored["residual_um"] == pytest.approx(11.5 * stored["residual_px"], abs=0.1)
    assert 0.75 < stored["overlap"] < 0.97
    y, x = POINTS.T
    by_formula = np.array(stored["moving_to_fixed"]) @ [x**0, x, y, x * x, x * y, y * y]
    np.testing.assert_allclose(by_formula.T, np.loadtxt("out/points.txt"), atol=1e-3)


@pytest.mark.parametrize("other", ["another eye", "mirrored", "blank"])
def test_a_pair_that_does_not_match_is_refused(other, fundus, capsys):
    pixels = {"mirrored": fundus.image.pixels[:, ::-1], "blank": np.zeros((768, 768), np.uint8)}
    drawn = simulate_image(np.random.default_rng(6), None, View(768, 11.5), "dot").image.pixels
    Image.fromarray(pixels.get(other, drawn)).save("other.png")
    assert register(moving="other.png") == 1
    assert "first.png and other.png: their vessels do not match" in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("moving", "method"), [("later.png", "vessels"), ("blank.png", "landmarks")]
)
def test_rough_landmarks_start_the_search_and_stand_if_it_fails(moving, method):
    Image.new("L", (768, 768), 90).save("blank.png")
    rough = TRUE(POINTS) + np.random.default_rng(0).normal(0, 1.5, POINTS.shape)
    np.savetxt("marks.txt", np.hstack([rough[:, ::-1], POINTS[:, ::-1]]), header="x1 y1 x2 y2")
    assert register("--landmarks=marks.txt", moving=moving) == 0
    assert json.loads(Path("out/registration.json").read_text())["method"] == method
    assert errors_px().max() < (0.5 if method == "vessels" else 6)


@pytest.mark.parametrize(
    "text", ["x,y\r\n200.5,150\r\n\r\n", "\ufeff200,5;150\n", "# mine\n  200,5\t150 # a fork\n"]
)
def test_points_read_the_same_however_they_are_typed(text):
    Path("points.txt").write_text(text, encoding="utf-8")
    assert register() == 0
    np.testing.assert_allclose(
        np.loadtxt("out/points.txt")[::-1], TRUE(np.array([150, 200.5])), atol=0.5
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1 2\n1 2 3", "line 2 has 3 numbers"), ("900 5", "outside its image"), ("x y", "no points")],
)
def test_wrong_points_are_named(text, cause, capsys):
    Path("points.txt").write_text(text)
    assert register() == 1
    assert cause in capsys.readouterr().err


@given(st.integers(0, 999))
def test_a_quadratic_is_recovered_from_gaps_across_lines_and_inverts(seed):
    rng = np.random.default_rng(seed)
    true = Quadratic(TRUE.coefficients + rng.normal(0, 20, (2, 6)))
    points, angles = rng.uniform(0, 1000, (60, 2)), rng.uniform(0, np.pi, 60)
    across = np.stack([np.sin(angles), np.cos(angles)], axis=-1)
    slid = true(points) + rng.normal(0, 5, (60, 1)) * across[:, ::-1] * (1, -1)
    found = fit(Pairs(points, slid, across[:, :, None] * across[:, None]), "quadratic").transform
    np.testing.assert_allclose(found(points), true(points), atol=1e-6)
    np.testing.assert_allclose(found.inverse(true(points), points[0]), points, atol=1e-3)


@pytest.mark.parametrize(("seed", "side_px", "noise"), [(5, 640, 0), (702, 768, 18)])
def test_a_grainy_pair_with_faint_vessels_is_aligned(seed, side_px, noise):
    view, rng = fundus_view.View(side_px, 11.5), np.random.default_rng(0)
    first, later = (
        fundus_visit(seed, i, view, "fishtail", (0, 1800 + 400 * i)).image.pixels for i in (0, 2)
    )
    views = [
        view_of(np.uint8(np.clip(each + rng.normal(0, noise, each.shape), 0, 255)) * (each > 0))
        for each in (first, later)
    ]
    found = bootstrap.register(*views).transform(np.array([view.to_px((0, 0))]))[0]
    on_eye_um = sitting_of(seed, 0).on_eye_um(*(found - view.to_px((0, 0))) * view.um_per_px)
    assert on_eye_um == pytest.approx(sitting_of(seed, 2).on_eye_um(0.0, 0.0), abs=15)
