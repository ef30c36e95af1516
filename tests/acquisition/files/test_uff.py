import numpy as np
import pytest

from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.records.errors import BadInputError

VALUES = [1.5, -2.25, 3.0, 0.125]


def data_set(data, announced=4, order="<", precision="f8", newline="\n", after="", unit="m/s2"):
    payload = np.array(data, order + precision).tobytes()
    value_type = 4 if precision == "f8" else 2
    lines = [
        f"{-1:6}",
        f"{58:6}b{1 + (order == '>'):6}{2:6}{11:12}{len(payload):12}{0:6}{0:6}{0:12}{0:12}",
        *["NONE"] * 5,
        f"{1:5}{0:10}{0:5}{0:10} {'NONE':10}{1:10}{3:4} {'NONE':10}{0:10}{0:4}",
        f"{value_type:10}{announced:10}{1:10}{0:13.5E}{1 / 51200:13.5E}{0:13.5E}",
        *(
            f"{quantity:10}{0:5}{0:5}{0:5} {'NONE':20} {label:20}"
            for quantity, label in [(17, "s"), (12, unit), (0, "NONE"), (0, "NONE")]
        ),
    ]
    return (newline.join(lines) + newline).encode() + payload + f"{after}    -1{newline}".encode()


@pytest.fixture
def read(tmp_path):
    def read(content, name="run.uff"):
        (tmp_path / name).write_bytes(content)
        return read_record(tmp_path / name)

    return read


@pytest.mark.parametrize("after", ["", "\n", "\r\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("precision", ["f4", "f8"])
def test_binary_data_reads_whatever_follows_it(read, after, newline, order, precision):
    """github.com/ladisk/pyuff/issues/38, /61 and /88"""
    record = read(2 * data_set(VALUES, 4, order, precision, newline, after))

    assert record.samples.tolist() == [VALUES, VALUES]
    assert record.sample_rate_hz == 51200


@pytest.mark.parametrize("name", ["run.UNV", "run.ufb", "run.dat", "run"])
def test_the_extension_does_not_matter(read, name):
    assert read(data_set(VALUES), name).samples.tolist() == [VALUES]


def test_a_file_cut_inside_its_last_data_set_is_named_as_truncated(read):
    one = data_set(VALUES)

    for kept in [6, 7, *range(9, len(one) - 1, 23)]:
        with pytest.raises(BadInputError, match="truncated"):
            read(one + one[:kept])


@pytest.mark.parametrize("announced", [3, 5])
def test_a_count_that_contradicts_the_data_is_named(read, announced):
    with pytest.raises(BadInputError, match=f"announces {announced} values and holds 4"):
        read(data_set(VALUES, announced))


def test_padding_is_dropped(read):
    assert read(data_set([*VALUES, 0, 0])).samples.tolist() == [VALUES]


def test_the_files_unit_system_serves_where_a_function_has_no_label(read):
    factors = f"{39.37:25.17E}{0.2248:25.17E}{1.8:25.17E}\n{459.67:25.17E}"
    inches = f"    -1\n   164\n{7:10}{'IN':20}{2:10}\n{factors}\n    -1\n".encode()

    record = read(inches + data_set(VALUES, unit="NONE"))

    assert record.channels[0].unit == "m/s2"
    np.testing.assert_allclose(record.samples[0], np.array(VALUES) * 0.0254, rtol=1e-6)


def function(data, kind=1, form=(2, 4, 1), node=1, units=("m/s2", "NONE"), start=0.0, title="NONE"):
    """In ASCII. `form` is the type of value, their number, and whether they are evenly spaced."""
    axis = (17, "s") if kind == 1 else (18, "Hz")
    lines = [
        f"{-1:6}\n{58:6}\n{title}" + "\nNONE" * 4,
        f"{kind:5}{0:10}{0:5}{0:10} {'NONE':10}{node:10}{3:4} {'NONE':10}{0:10}{0:4}",
        "{:10}{:10}{:10}".format(*form) + f"{start:13.5E}  1.00000D-03{0:13.5E}",
        *(
            f"{quantity:10}{0:5}{0:5}{0:5} {'NONE':20} {label:20}"
            for quantity, label in [axis, (12, units[0]), (13, units[1]), (0, "NONE")]
        ),
    ]
    return "\n".join([*lines, data, "    -1\n"])


FIELDS = "".join(f"{value:13.5E}" for value in VALUES)
USER_UNITS = (
    f"    -1\n   164\n{9:10}{'mm and kN':20}{2:10}\n  1.0D+03  1.0D-03  1.0D+00\n 0.0\n    -1\n"
)


@pytest.mark.parametrize(
    "data",
    [
        FIELDS.replace("E", "D"),
        "1.5000000e+00-2.250000e+003.0000000e+001.2500000e-01",
        " 1.50000E+000-2.25000E+000\n 3.00000E+000 1.25000E-001",
    ],
)
def test_numbers_are_read_as_fortran_and_c_write_them(read, data):
    record = read(function(data).encode())

    assert (record.samples.tolist(), record.sample_rate_hz) == ([VALUES], 1000)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
@pytest.mark.parametrize(("unit", "factor"), [("mm/s²", 1e-3), ("µm/s", 1e-6)])
def test_a_units_symbols_survive(read, encoding, unit, factor):
    record = read(function(FIELDS, units=(unit, "NONE")).encode(encoding))

    np.testing.assert_allclose(record.samples[0], np.array(VALUES) * factor, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "label", "unit", "expected"),
    [
        (4, "NONE", "(m/s2)/N", 4e-6),
        (9, "NONE", "(m/s2)/sqrt(Hz)", 2e-3),
        *(
            (9, label, "(m/s2)/sqrt(Hz)", 2 * 9.80665)
            for label in ["g^2/Hz", "g²/Hz", "(g)**2/Hz", "G2", "g"]
        ),
        *(
            (9, label, "(m/s2)/sqrt(Hz)", 2e-3)
            for label in ["(mm/s²)²/Hz", "(mm/s^2)^2/Hz", "(mm2/s4)/Hz"]
        ),
        (2, "g^2", "m/s2", 2 * 9.80665),
    ],
)
def test_a_spectrum_comes_in_si_by_its_label_or_the_files_own_factors(
    read, kind, label, unit, expected
):
    record = read((USER_UNITS + function("4 4 4 4", kind, units=(label, "NONE"))).encode())

    assert record.channels[0].unit == unit
    np.testing.assert_allclose(record.values, expected)


@pytest.mark.parametrize("abscissa", ["<f4", "<f8"])
def test_uneven_doubles_have_an_abscissa_of_either_precision(read, abscissa):
    rows = np.array([(1, 2, 3), (2.5, 4, -5)], f"{abscissa},<f8,<f8").tobytes()
    binary_form = f"{58:6}b{1:6}{2:6}{11:12}{len(rows):12}"
    head, tail = function("@", 4, (6, 2, 0)).replace(f"{58:6}", binary_form).split("@\n")

    record = read(head.encode() + rows + tail.encode())

    assert record.frequencies_hz.tolist() == [1, 2.5]
    assert record.values.tolist() == [[2 + 3j, 4 - 5j]]


def test_channels_that_come_again_are_separate_hits(read):
    hit = function(FIELDS, node=1, units=("N", "NONE")) + function(FIELDS, node=2)

    with pytest.raises(BadInputError, match="holds 3 recordings"):
        read(3 * hit.encode())


def test_a_function_that_starts_late_is_not_paired(read):
    with pytest.raises(BadInputError, match="starts 3 s after"):
        read((function(FIELDS) + function(FIELDS, node=2, start=3)).encode())
