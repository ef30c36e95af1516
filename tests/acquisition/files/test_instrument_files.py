"""Files from real instruments give the values that each format's usual reader gives."""

import lvm_read
import numpy as np
import pytest
import pyuff
from nptdms import TdmsFile

from boltwatch.acquisition.files.dispatch import open_file, read_record
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.records.errors import BadInputError


def size(values):
    return np.abs(values).sum()


def from_tdms(path):
    return [channel[:] for group in TdmsFile.read(path).groups() for channel in group.channels()]


def from_uff(path):
    function = pyuff.UFF(str(path)).read_sets()
    return [function["data"][: function["num_pts"]]]


def from_lvm(path):
    # The library needs the heading X_Value, which one of the files lacks.
    text = path.read_text("cp1252").replace("\n,time,", "\nX_Value,time,")
    segment = lvm_read.read_str(text)[0]
    columns = zip(segment["Channel names"], segment["data"].T, strict=False)
    return [values[~np.isnan(values)] for name, values in columns if name != "X_Value"]


def from_mat(path):
    def vectors(node):
        if isinstance(node, dict | list):
            for child in node.values() if isinstance(node, dict) else node:
                yield from vectors(child)
        elif np.size(node) > 1:
            yield node

    axes = ["Time_domain", "Freq_domain", "time"]
    contents = pytest.importorskip("pymatreader").read_mat(path)
    contents = contents.get("HIdata", contents)
    return list(vectors({name: node for name, node in contents.items() if name not in axes}))


def from_text(path):
    return list(np.loadtxt(path, skiprows=1).T[1:])


@pytest.mark.parametrize(
    ("folder", "usual_reader"),
    [
        ("tdms", from_tdms),
        ("uff", from_uff),
        ("lvm", from_lvm),
        ("mat", from_mat),
        ("text", from_text),
    ],
)
def test_every_channel_of_every_file(measured_data, folder, usual_reader):
    paths = sorted((measured_data / "formats" / folder).iterdir())
    assert paths
    for path in paths:
        expected = [values for values in usual_reader(path) if len(values)]
        with open_file(path) as contents:
            found = [trace.read(0, trace.length) for trace in contents.traces]

        assert len(found) == len(expected), path.name
        for ours, theirs in zip(sorted(found, key=size), sorted(expected, key=size), strict=True):
            np.testing.assert_array_equal(ours, theirs, path.name)


@pytest.mark.parametrize(
    ("name", "rate_hz", "unit"),
    [
        ("tdms/raw1.tdms", 50_000, "V"),
        ("uff/Sample_UFF58_ascii.uff", 65_536, "Pa"),
        ("lvm/short.lvm", 25_600, "N"),
        ("mat/brake_reuss_hammer.mat", 12_800, "m/s2"),
        ("mat/case1_v5.mat", 1280, None),
    ],
)
def test_rates_and_units(measured_data, name, rate_hz, unit):
    record = read_record(measured_data / "formats" / name)

    assert (record.sample_rate_hz, record.channels[0].unit) == (rate_hz, unit)


def test_a_resampled_file_is_refused_until_its_rate_is_confirmed(measured_data):
    path = measured_data / "formats/lvm/cantilever_shaker_ds64.lvm"

    with pytest.raises(BadInputError, match="header says 51200 Hz, and the time column 800 Hz"):
        read_record(path)
    assert read_record(path, ReadOptions(sample_rate_hz=800)).samples.shape == (3, 15_761)
