"""Text in a code page that cannot be told from the file is refused until an option names it."""

import zipfile

import numpy as np
import pytest

import boltwatch as bw
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.text import read_unicode
from boltwatch.study.data_set import open_data_set

ROWS = "".join(f"{n / 1000};{n % 7}\r\n" for n in range(200))
RUSSIAN = f"Время [с];Ускорение [мм/с2]\r\n{ROWS}"  # noqa: RUF001


@pytest.fixture
def path(tmp_path):
    (tmp_path / "run.csv").write_bytes(RUSSIAN.encode("cp1251"))
    return tmp_path / "run.csv"


@pytest.mark.parametrize(("name", "encoding"), [("Ось", "cp1251"), ("加速度", "gbk")])
def test_garbled_names_are_refused_with_the_option_that_mends_them(path, name, encoding):
    path.write_bytes(f"time [s];{name}\n{ROWS}".encode(encoding))

    with pytest.raises(bw.BadInputError, match=r"garbled.*with encoding"):
        bw.read(path)
    assert bw.read(path, encoding=encoding).channels[0].name == name


@pytest.mark.parametrize("saved_as", ["cp1251", "utf-8", "utf-16"])
def test_the_option_leaves_unicode_as_it_is(path, saved_as):
    path.write_bytes(RUSSIAN.encode(saved_as))

    record = bw.read(path, encoding="Windows-1251")

    assert (record.channels[0].unit, record.sample_rate_hz) == ("m/s2", 1000)
    np.testing.assert_allclose(record.samples[0, :3], [0, 1e-3, 2e-3])


def test_western_names_and_foreign_remarks_need_no_option(path):
    path.write_bytes("Испытание\n".encode("cp1251") + f"t [s];Größe côté\n{ROWS}".encode("cp1252"))

    assert bw.read(path).channels[0].name == "Größe côté"


def test_an_unknown_encoding_is_named(path):
    with pytest.raises(bw.BadInputError, match="'klingon' is not an encoding"):
        bw.read(path, encoding="klingon")


def test_a_manifest_names_its_files_encodings_and_the_option_its_own(path):
    path.rename(path.with_name("опыт.csv"))
    path.write_bytes("file,encoding\nопыт.csv,cp1251\n".encode("cp1251"))  # noqa: RUF001
    with (
        pytest.raises(bw.BadInputError, match="--encoding"),
        open_data_set(path, ReadOptions(), 1),
    ):
        pass

    for saved_as, named in [("cp1251", "cp1251"), ("utf-8", None)]:
        path.write_bytes("file,encoding\nопыт.csv,cp1251\n".encode(saved_as))  # noqa: RUF001
        with open_data_set(path, ReadOptions(encoding=named), 1) as data_set:
            assert data_set.records[0].load().channels[0].name == "Ускорение"


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_settings_are_unicode_in_any_form(path, saved_as):
    text = 'description = "Fuß"\nport = 8080\n'
    path.write_bytes(text.encode(saved_as))
    assert read_unicode(path) == text

    path.write_bytes(text.encode("cp1252"))
    with pytest.raises(bw.BadInputError, match="save it as UTF-8"):
        read_unicode(path)


def test_a_vendors_archive_is_no_damaged_spreadsheet(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("setup.xml", "<setup/>")

    with pytest.raises(bw.BadInputError, match=r"ZIP archive.*export it as"):
        bw.read(path)
