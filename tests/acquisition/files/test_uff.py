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
