"""MAT and NumPy files."""

import struct
import sys
import zlib

import numpy as np
import pytest
from scipy.io import savemat

from boltwatch.acquisition.files import recognition
from boltwatch.acquisition.files.dispatch import open_file, read_record
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.records.errors import BadInputError

MATRIX = np.array([[1.0, 6], [5, 7], [3, 9], [4, 8], [2, 0]])
A, B = MATRIX.T
TIMES_S = np.arange(5) / 100


def save_hdf5_mat(path, variables):
    """As MATLAB's -v7.3 does: its arrays are column-major, so HDF5 sees their axes reversed."""
    h5py = pytest.importorskip("h5py")

    def store(group, members):
        for name, value in members.items():
            if isinstance(value, dict):
                node = group.create_group(name)
                store(node, value)
            else:
                node = group.create_dataset(name, data=np.atleast_2d(value).T)
            node.attrs["MATLAB_class"] = np.bytes_(
                "struct" if isinstance(value, dict) else "double"
            )

    with h5py.File(path, "w", userblock_size=512) as file:
        store(file, variables)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize("save", [savemat, save_hdf5_mat])
@pytest.mark.parametrize(
    "variables",
    [
        {"data": MATRIX, "fs": 100.0},
        {"data": MATRIX.T, "dt": 0.01},
        {"a": A, "b": B[:, None], "Fs": 100.0},
        {"run": {"data": MATRIX, "SampleRate": 100.0}},
        {"a": {"data": A}, "b": {"data": B}, "fs": 100.0},
        {"data": MATRIX, "time_ms": TIMES_S * 1000, "gains": np.array([1.0, 2, 3])},
    ],
)
def test_both_mat_versions_give_five_samples_on_two_channels(tmp_path, save, variables):
    """github.com/scipy/scipy/issues/17509"""
    save(tmp_path / "run.mat", variables)

    record = read_record(tmp_path / "run.mat")

    np.testing.assert_array_equal(record.samples, MATRIX.T)
    assert record.sample_rate_hz == 100


@pytest.mark.parametrize("save", [savemat, save_hdf5_mat])
def test_a_square_matrix_is_not_transposed(tmp_path, save):
    save(tmp_path / "run.mat", {"data": MATRIX[:2], "fs": 100.0})

    np.testing.assert_array_equal(read_record(tmp_path / "run.mat").samples, MATRIX[:2].T)


@pytest.mark.parametrize(
    "arrays",
    [
        {"data": MATRIX, "sample_rate_hz": 100, "names": ["a", "b"], "units": ["N", "m/s"]},
        {"t": TIMES_S, "a": A, "b": B, "units": "s, N, m/s"},
        {"time [s]": TIMES_S, "a [N]": A, "b": B, "b_unit": "m/s"},
    ],
)
def test_names_and_units_are_found_beside_the_arrays(tmp_path, arrays):
    np.savez(tmp_path / "run.npz", **arrays)

    record = read_record(tmp_path / "run.npz")

    assert [(c.name, c.unit) for c in record.channels] == [("a", "N"), ("b", "m/s")]
    assert record.sample_rate_hz == 100


def test_only_version_7_3_needs_the_extra(tmp_path, monkeypatch):
    savemat(tmp_path / "5.mat", {"a": A, "fs": 100.0})
    save_hdf5_mat(tmp_path / "7.mat", {"a": A, "fs": 100.0})
    monkeypatch.setitem(sys.modules, "h5py", None)
    monkeypatch.setitem(sys.modules, "pymatreader", None)
    assert read_record(tmp_path / "5.mat").sample_rate_hz == 100
    with pytest.raises(BadInputError, match="needs the hdf5 extra"):
        read_record(tmp_path / "7.mat")


def test_a_bare_array_needs_its_rate(tmp_path):
    np.save(tmp_path / "run.npy", MATRIX)

    with pytest.raises(BadInputError, match="--sample-rate-hz"):
        read_record(tmp_path / "run.npy")
    assert read_record(tmp_path / "run.npy", ReadOptions(sample_rate_hz=5)).duration_s == 1


def test_a_complex_array_beside_frequencies_is_a_response(tmp_path):
    np.savez(tmp_path / "run.npz", freq_hz=np.arange(5), H=A + 1j * B)

    np.testing.assert_array_equal(read_record(tmp_path / "run.npz").values, [A + 1j * B])


def test_nothing_is_unpickled(tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "run.npz", data=MATRIX, fs=100, notes=np.array([Touches()]))

    with pytest.raises(BadInputError, match="pickled"):
        read_record(tmp_path / "run.npz")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "save"),
    [("a.mat", savemat), ("b.mat", save_hdf5_mat), ("c.npz", lambda path, v: np.savez(path, **v))],
)
def test_a_cut_file_is_named_as_truncated(tmp_path, name, save):
    path = tmp_path / name
    save(path, {"fs": 100.0, "data": np.ones((1000, 2))})
    path.write_bytes(path.read_bytes()[:-3000])

    with pytest.raises(BadInputError, match="truncated"):
        read_record(path)


@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_damaged_type_code_does_not_crash_the_process(tmp_path, is_compressed):
    savemat(tmp_path / "run.mat", {"data": MATRIX})
    whole = (tmp_path / "run.mat").read_bytes()
    tag = whole.index(MATRIX.tobytes("F")) - 8
    variable = whole[128:tag] + b"\x08" + whole[tag + 1 :]
    if is_compressed:
        packed = zlib.compress(variable)
        variable = struct.pack("=II", 15, len(packed)) + packed
    (tmp_path / "run.mat").write_bytes(whole[:128] + variable)

    with pytest.raises(BadInputError, match=r"damaged.*type or size is not valid"):
        read_record(tmp_path / "run.mat")


def test_arrays_are_limited_in_number(tmp_path):
    np.savez(tmp_path / "many.npz", **{f"run{number}": np.ones(2) for number in range(1025)})

    with pytest.raises(BadInputError, match="1,025 arrays, and the limit is 1,024"):
        read_record(tmp_path / "many.npz")


@pytest.mark.parametrize("name", ["packed.npz", "packed.mat", "sparse.mat"])
def test_the_size_limit_counts_what_a_file_unpacks_to(tmp_path, monkeypatch, name):
    monkeypatch.setattr(recognition, "MAX_LOADED_BYTES", 2**20)
    np.savez_compressed(tmp_path / "packed.npz", data=np.zeros(2**18))
    savemat(tmp_path / "packed.mat", {"fs": 1.0, "data": np.zeros(2**18)}, do_compression=True)
    save_hdf5_mat(tmp_path / "sparse.mat", {"fs": 1.0})
    with pytest.importorskip("h5py").File(tmp_path / "sparse.mat", "r+") as file:
        file.create_dataset("data", (2**18,), float)

    with pytest.raises(BadInputError, match="the limit for this format is 1 MiB"):
        read_record(tmp_path / name)


def test_a_shafts_rate_is_no_sample_rate_and_the_option_settles_a_conflict(tmp_path):
    path, values, given = (
        tmp_path / "run.mat",
        np.arange(200.0) % 7,
        ReadOptions(sample_rate_hz=800),
    )
    savemat(path, {"run": {"sr": 1000, "rate": 25, "x": values}})
    assert read_record(path).sample_rate_hz == 1000

    savemat(path, {"rate": 25, "x": values})
    assert read_record(path, given).sample_rate_hz == 800

    savemat(path, {"fs": 1000, "dt": 0.5, "x": values})
    with pytest.raises(BadInputError, match=r"different sample rates.*--sample-rate-hz"):
        read_record(path)
    assert read_record(path, given).sample_rate_hz == 800


def test_each_struct_has_its_own_rate(tmp_path):
    runs = {name: {"fs": fs, "x": np.arange(200.0) % 7} for name, fs in [("a", 100), ("b", 200)]}
    savemat(tmp_path / "run.mat", runs)

    assert read_record(tmp_path / "run.mat", ReadOptions(channels=["b.x"])).sample_rate_hz == 200


def block_of(values, step, step_unit, label, factor, names):
    scale = {"factor": factor, "offset": 0.0}
    axis = {"start_value": 0.0, "increment": step, "number_of_values": len(values)}
    return {
        "x_values": axis | {"quantity": {"label": step_unit}},
        "y_values": {"values": values, "quantity": {"label": label, "unit_transformation": scale}},
        "function_record": {"name": np.array(names, object)},
    }


def test_testlab_stores_si_whatever_its_label_says(tmp_path):
    values = np.arange(600.0).reshape(200, 3) % 7
    force = block_of(values[:, :1], 1 / 25600, "s", "N", 1.0, ["hammer"])
    motion = block_of(values[:, 1:], 1 / 25600, "s", "g", 1 / 9.80665, ["base", "tip"])
    savemat(tmp_path / "run.mat", {"Signal_0": force, "Signal_1": motion})
    response = block_of(1j * values[:, :1], 0.5, "Hz", "g/N", 1 / 9.80665, ["tip"])
    savemat(tmp_path / "frf.mat", {"FRF": response})

    record, curve = read_record(tmp_path / "run.mat"), read_record(tmp_path / "frf.mat")

    assert [(c.name, c.unit) for c in record.channels][:2] == [("hammer", "N"), ("base", "m/s2")]
    assert record.sample_rate_hz == 25600
    np.testing.assert_allclose(record.samples, values.T, rtol=1e-6)
    assert curve.frequencies_hz[-1] == 99.5
    np.testing.assert_allclose(curve.values[0], 1j * values[:, 0])


def test_a_complex_vector_with_no_frequencies_is_refused_before_it_is_read(tmp_path):
    savemat(tmp_path / "run.mat", {"H": np.ones(201) * 1j, "fs": 1000})

    with open_file(tmp_path / "run.mat") as contents, pytest.raises(BadInputError, match="complex"):
        contents.measurements()
