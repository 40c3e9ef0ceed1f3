from pathlib import Path

import joblib

from tf_retina.workers import in_processes


def test_workers_follow_a_change_of_folder(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "scan").write_text(name)
        monkeypatch.chdir(tmp_path / name)
        assert list(in_processes([joblib.delayed(Path("scan").read_text)()] * 2, 2)) == [name] * 2
