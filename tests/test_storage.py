import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from tf_retina import RetinaError
from tf_retina.formats import read_json
from tf_retina.storage import new_folder, replacing, require_unused, write_bytes


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("ne")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("table.csv", "old")]


def test_a_table_that_is_open_in_a_spreadsheet_is_named_and_kept(tmp_path, monkeypatch):
    (path := tmp_path / "table.csv").write_text("old")
    if sys.platform != "win32":
        monkeypatch.setattr(Path, "replace", Mock(side_effect=PermissionError))
    with path.open(), pytest.raises(RetinaError, match=r"table\.csv: .*open in another program"):
        write_bytes(path, b"new")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("table.csv", "old")]


@pytest.mark.parametrize("left", [".DS_Store", ".partial-77-1"])
def test_a_folder_that_looks_empty_can_be_filled(tmp_path, left):
    (tmp_path / left).touch()
    with new_folder(tmp_path) as folder:
        (folder / "a").touch()
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_a_new_folder_never_replaces_files(tmp_path):
    with new_folder(tmp_path) as folder:
        (folder / "a").write_text("a")
    with pytest.raises(RetinaError, match="already holds files"), new_folder(tmp_path):
        pass
    assert (tmp_path / "a").read_text() == "a"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format_version": 2}', "newer tf-retina"),
        ("{}", "damaged"),
        ("[1", "damaged"),
        ("[]", "damaged"),
    ],
)
def test_json_of_another_format_is_refused(tmp_path, text, cause):
    (tmp_path / "card.json").write_text(text)
    with pytest.raises(RetinaError, match=f"card.json: .*{cause}"):
        read_json(tmp_path / "card.json")


def test_what_a_killed_process_left_does_not_block_the_next(tmp_path):
    (tmp_path / ".partial-77-1").mkdir()
    require_unused(tmp_path)
    (tmp_path / ".notes").touch()
    with pytest.raises(RetinaError, match="already holds files"):
        require_unused(tmp_path)
