from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tf_retina import RetinaError
from tf_retina.labels import splits
from tf_retina.labels.check import check_manifest
from tf_retina.labels.flecks import read_graded_image

SHARES = {"test": 0.15, "validation": 0.15, "combine": 0.2}


def test_every_problem_of_a_set_is_listed_at_once(tmp_path):
    for index in range(4):
        pixels = np.random.default_rng(index).integers(256, size=(128, 128), dtype=np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"{index}.png")
    Image.new("L", (128, 128)).save(tmp_path / "m.png")
    (tmp_path / "set.csv").write_text(
        "path,patient,mask,um_per_px,split\n0.png,007,m.png,12,train\n0.png,b,m.png,12,\n"
        "1.png,7,m.png,12,train\n2.png,007,m.png,12,test\ngone.png,,lost.png,12,\n3.png,c,m.png,,dev\n"
    )
    with pytest.raises(RetinaError) as raised:
        check_manifest(tmp_path / "set.csv", read_graded_image)
    causes = [
        "8 problem",
        "lost.png: No such",
        "3: the same scan as in row 2",
        "4: patient 7 may be 007",
    ]
    causes += ["5: patient 007 has another split", "6: patient is empty", "gone.png: No such file"]
    causes += ["7: split is 'dev'", "no scale"]
    assert [cause for cause in causes if cause not in str(raised.value)] == []


@given(st.integers(3, 60), st.integers(0, 99))
def test_every_side_that_training_needs_gets_somebody(count, seed):
    patients = [f"p{index}" for index in range(count)]
    sides = splits.split_patients(dict.fromkeys(patients), SHARES, seed=seed)
    sizes = Counter(sides.values())
    assert min(sizes["train"], sizes["combine"], sizes["validation"]) >= 1
    assert sizes["test"] == int(0.15 * count)
    assert sides == splits.split_patients(dict.fromkeys(patients[::-1]), SHARES, seed=seed)


def test_a_stated_split_is_kept_and_one_patient_is_too_few():
    stated = dict.fromkeys("abcdefghij", "train") | {"k": "test"}
    sides = splits.split_patients(stated, SHARES, seed=0)
    assert [patient for patient in sides if sides[patient] == "test"] == ["k"]
    with pytest.raises(RetinaError, match="two patients"):
        splits.split_patients({"a": None}, SHARES, seed=0)


@given(st.integers(6, 30), st.integers(2, 6))
def test_each_patient_is_tested_in_one_fold(count, folds):
    patients = [str(index) for index in range(count)]
    every = list(splits.folds(patients, folds, {"validation": 0.15}, seed=0))
    tested = [patient for sides in every for patient in sides if sides[patient] == "test"]
    assert sorted(tested) == sorted(patients)


def test_a_patient_stays_text_in_the_splits_file_and_is_still_known(tmp_path):
    splits.write_splits(tmp_path, {"=1+1": "train", "007": "validation", "x": "test"})
    assert "'=1+1" in (tmp_path / "splits.csv").read_text()
    assert splits.patients_learnt_from(tmp_path) == set(map(splits.same_patient_key, ["=1+1", "7"]))


def test_a_fine_tuned_run_remembers_whom_its_start_learnt_from(tmp_path):
    splits.write_splits(tmp_path / "first", {"a": "train", "b": "validation", "c": "test"})
    splits.write_splits(
        tmp_path / "next", {"A": "test", "c": "test", "d": "train"}, tmp_path / "first"
    )
    assert splits.patients_learnt_from(tmp_path / "next") == {"a", "b", "d"}
