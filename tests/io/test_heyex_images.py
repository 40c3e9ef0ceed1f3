import os
from unittest.mock import Mock

from tests.exports import raster_mm, write_heyex
from tf_retina.io import heyex_images


def test_a_folder_is_listed_once_and_an_edited_export_is_read_again(tmp_path, cube, monkeypatch):
    export = write_heyex(tmp_path, cube.volume.bscans[:1], raster_mm([1], 384))
    monkeypatch.setattr(heyex_images, "list_files", lister := Mock(wraps=heyex_images.list_files))
    monkeypatch.setattr(heyex_images, "time", Mock(monotonic=lambda: 0))
    assert heyex_images.listed_beside(tmp_path)["ir.tif"].spacing_um == (10, 10)
    export.write_text(export.read_text().replace(">0.01<", ">0.02<"))
    os.utime(export, (1, 1))
    assert heyex_images.listed_beside(tmp_path)["ir.tif"].spacing_um == (20, 20)
    assert lister.call_count == 1
