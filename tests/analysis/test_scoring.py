from PIL import Image

from tests.studies import write_manifest
from tf_retina.analysis.scoring import score_manifest


def test_an_image_that_analysis_refuses_scores_nothing(tmp_path, fundus, monkeypatch):
    Image.fromarray(fundus.image.pixels).save(tmp_path / "eye.png")
    Image.fromarray(fundus.mask()).save(tmp_path / "label.png")
    row = {"path": "eye.png", "patient": "a", "um_per_px": 11.5, "mask": "label.png"}
    manifest = write_manifest(tmp_path / "set.csv", [row])
    [taken] = score_manifest(manifest, "flecks", tmp_path / "taken").rows
    monkeypatch.setattr("tf_retina.predict.doubts._is_reflectance", lambda *_: True)
    [refused] = score_manifest(manifest, "flecks", tmp_path / "refused").rows
    assert taken["dice"] > 0.8
    assert (refused["dice"], refused["found_count"]) == (0, 0)
    assert refused["true_mm2"] == taken["true_mm2"] > 0
