import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_retina import RetinaError
from tf_retina.io.manifest import read_manifest
from tf_retina.io.tables import Row, read_table

CLEAN = 'path,patient,eye,um_per_px,fovea\nscans/é.png,007,OD,5.7,"10.5,20"\n'


def only_row(path):
    [entry] = read_manifest(path)
    return entry.patient, entry.path().name, entry.fleck_options()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans/é.png").touch()
    (tmp_path / "clean.csv").write_text(CLEAN, encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "Study 4;;\r\n\r\nPath;Patient ;Eye;UM per px;fovea\r\n;;\r\n"
        "scans\\é.png;007;r;5,7;10,5 20\r\n",
        "patient\tpath\teye\tum_per_px\tfovea\tnote\n"
        " 007 \tscans/é.png\tRight\t5.70\t10.5, 20\t\n\n",
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(folder, text, encoding):
    (folder / "typed.csv").write_bytes(text.encode(encoding))
    assert only_row(folder / "typed.csv") == only_row(folder / "clean.csv")
    patient, _, options = only_row(folder / "clean.csv")
    assert (patient, options.um_per_px, options.fovea) == ("007", 5.7, (10.5, 20))


def test_a_workbook_reads_like_a_csv_file(folder):
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Scans")
    sheet.append(["Visit list"])
    sheet.append(["path", "patient", "eye", "um_per_px", "fovea"])
    sheet.append(["scans/é.png", "007", "R", 5.7, "10.5,20"])
    workbook.save(folder / "typed.xlsx")
    assert only_row(folder / "typed.xlsx") == only_row(folder / "clean.csv")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,person\na,b", "no row names the columns path, patient"),
        ("path,patient\n", "lists no scans"),
        ("path,patient,Path\na,b,c", "two columns named path"),
        ("path,patient,um_per_px\na,b,5,7", "row 2 has more cells"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "typed.csv").write_text(text)
    with pytest.raises(RetinaError, match=f"typed.csv: .*{cause}"):
        read_manifest(tmp_path / "typed.csv")


@pytest.mark.parametrize("text", ["1,024", "1.000", "-1", "2.5", "nan", "1 2"])
def test_an_index_is_never_guessed(text):
    with pytest.raises(RetinaError, match="first is"):
        Row(2, {"first": text}).index("first", 2000)


@pytest.mark.parametrize(
    "text", ["1024", "1024.0", "1,024E+03", "1\u00a0024", "\uff11\uff10\uff12\uff14"]
)
def test_an_index_reads_the_same_in_any_plain_form(text):
    assert Row(2, {"first": text}).index("first", 2000) == 1024


@given(st.binary(max_size=200), st.sampled_from([".csv", ".xlsx"]))
def test_any_bytes_give_rows_or_a_clear_error(tmp_path_factory, content, suffix):
    path = (tmp_path_factory.mktemp("table") / "typed").with_suffix(suffix)
    path.write_bytes(b"path,patient\n" + content)
    try:
        assert all(row.cells for row in read_table(path, ["path"]))
    except RetinaError as error:
        assert str(error)


@given(st.text("é−µßЖ典", min_size=1, max_size=3))
def test_utf8_with_few_accents_is_not_taken_for_windows_text(tmp_path_factory, name):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    path.write_text(f"path,patient,md\na.png,p{name},−1.25\nb.png,q,2", encoding="utf-8")
    row = read_table(path, ["patient"])[0]
    assert (row.text("patient"), row.number_in("md")) == (f"p{name}", -1.25)


def test_a_manifest_from_r_on_a_mac(tmp_path):
    (tmp_path / "\u00e9.png").touch()
    text = '"","path","patient","um_per_px"\n"1","e\u0301.png","NA",NA'
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    [entry] = read_manifest(tmp_path / "a.csv")
    assert entry.path().exists() and (entry.patient, entry.fleck_options().um_per_px) == (
        "NA",
        None,
    )
