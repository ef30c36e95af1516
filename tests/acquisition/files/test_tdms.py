import struct

import numpy as np
import pytest
from nptdms import ChannelObject, TdmsFile, TdmsWriter

from boltwatch.acquisition.files.dispatch import open_file, read_record
from boltwatch.acquisition.files.formats import tdms_chunks
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.records.errors import BadInputError

TIMING = {"wf_increment": 0.001}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.tdms"


def write(path, *segments, **settings):
    with TdmsWriter(str(path), **settings) as writer:
        for segment in segments:
            writer.write_segment(segment)


def channel(name, values, group="rig", **properties):
    return ChannelObject(group, name, np.asarray(values), TIMING | properties)


def linear(index, slope, source=0xFFFFFFFF):
    return {
        f"NI_Scale[{index}]_Scale_Type": "Linear",
        f"NI_Scale[{index}]_Linear_Slope": slope,
        f"NI_Scale[{index}]_Linear_Y_Intercept": 0.0,
        f"NI_Scale[{index}]_Linear_Input_Source": source,
    }


def test_a_file_cut_anywhere_inside_a_segment_is_named_as_truncated(path):
    """github.com/adamreeve/npTDMS/issues/317"""
    segment = [channel("a", np.arange(100.0)), channel("b", np.arange(100.0))]
    write(path, segment)
    first_segment_bytes = path.stat().st_size
    write(path, segment, segment)
    whole = path.read_bytes()
    inside_second_header = range(first_segment_bytes + 1, first_segment_bytes + 60)

    for size in [*range(3, len(whole), 97), *inside_second_header, len(whole) - 80, len(whole) - 1]:
        path.write_bytes(whole[:size])
        if size != first_segment_bytes:
            with pytest.raises(BadInputError, match="truncated"):
                read_record(path)


def test_a_file_whose_writer_crashed_is_named_as_truncated(path):
    write(path, [channel("a", np.arange(100.0))])
    whole = path.read_bytes()
    path.write_bytes(whole[:12] + b"\xff" * 8 + whole[20:])

    with pytest.raises(BadInputError, match="truncated"):
        read_record(path)


@pytest.mark.parametrize("large_chunk_values", [1, 2**18])
@pytest.mark.parametrize(
    ("scales", "expected"),
    [
        (linear(0, 10.0), [10, 20, 30]),
        (linear(0, 10.0) | linear(1, 2.0, source=0), [20, 40, 60]),
        (linear(0, 10.0) | {"NI_Scaling_Status": "scaled"}, [1, 2, 3]),
    ],
)
def test_scales_are_applied_once_each(path, monkeypatch, large_chunk_values, scales, expected):
    """github.com/adamreeve/npTDMS/issues/64 and /120"""
    monkeypatch.setattr(tdms_chunks, "LARGE_CHUNK_VALUES", large_chunk_values)
    write(path, [channel("a", np.array([1, 2, 3], np.int16), unit_string="N", **scales)])

    record = read_record(path)

    assert record.samples.tolist() == [expected]
    assert record.channels[0].unit == "N"


def test_an_unknown_scale_is_refused_rather_than_skipped(path):
    write(path, [channel("a", [1, 2, 3], **{"NI_Scale[0]_Scale_Type": "Novel"})])

    with pytest.raises(BadInputError, match="Unsupported scale type: Novel"):
        read_record(path)


def test_an_outdated_index_file_is_ignored(path):
    write(path, [channel("a", [1.0, 2.0])], index_file=True)
    write(path, [channel("a", [1.0, 2.0])], [channel("a", [3.0, 0.0])])

    assert read_record(path).samples.tolist() == [[1, 2, 3, 0]]


@pytest.mark.parametrize("is_interleaved", [False, True])
def test_parts_of_large_chunks_are_what_nptdms_reads(path, monkeypatch, is_interleaved):
    monkeypatch.setattr(tdms_chunks, "LARGE_CHUNK_VALUES", 10)
    values = np.random.default_rng(0).integers(0, 100, 500)
    write(path, [channel("a", values.astype("i2")), channel("b", values.astype("i8"))])
    segment = bytearray(path.read_bytes())
    segment[4] |= is_interleaved << 5
    # A second chunk of the same layout follows the first, with no header of its own.
    segment += segment[-5000:][::-1]
    struct.pack_into("<Q", segment, 12, len(segment) - 28)
    path.write_bytes(segment * 2)

    with open_file(path) as contents:
        for trace in contents.traces:
            expected = TdmsFile.read(path)["rig"][trace.name][:]
            for start, stop in [(0, 2000), (3, 17), (490, 1510), (1999, 2000)]:
                np.testing.assert_array_equal(trace.read(start, stop), expected[start:stop])


def test_groups_that_repeat_their_channels_are_separate_recordings(path):
    write(path, [channel(name, [run, 0], f"run {run}") for run in (1, 2) for name in "ab"])

    with open_file(path) as contents:
        assert [take.read(0, 1).samples.tolist() for take in contents.measurements()] == [
            [[1], [1]],
            [[2], [2]],
        ]
    assert read_record(path, ReadOptions(channels=["Run 2/b"])).samples.tolist() == [[2, 0]]


def test_a_time_channel_overrides_labviews_default_increment(path):
    clock = channel("Time", np.arange(50) * 4.0, wf_increment=1.0, unit_string="ms")
    write(path, [clock, channel("a", np.ones(50), wf_increment=1.0)])

    record = read_record(path)

    assert (record.sample_rate_hz, len(record.channels)) == (250, 1)


def test_labviews_default_increment_is_no_sample_rate(path):
    write(path, [channel("a", [1.0, 0.0], wf_increment=1.0)])

    with pytest.raises(BadInputError, match="--sample-rate-hz"):
        read_record(path)
    assert read_record(path, ReadOptions(sample_rate_hz=5120)).sample_rate_hz == 5120


def test_channels_at_different_rates_must_be_chosen(path):
    write(path, [channel("a", [1.0, 0.0]), channel("b", [1.0, 0.0], wf_increment=0.5)])

    with pytest.raises(BadInputError, match="--channels"):
        read_record(path)
    assert read_record(path, ReadOptions(channels=["b"])).sample_rate_hz == 2


def stamped(name, start_s, count=200, **properties):
    stamp = np.datetime64("2025-06-30T10:00:00") + np.timedelta64(round(start_s * 1e6), "us")
    return channel(name, np.full(count, float(start_s)), wf_start_time=stamp, **properties)


def recordings(path):
    with open_file(path) as contents:
        return [(each.length, each.sample_rate_hz) for each in contents.measurements()]


@pytest.mark.parametrize("late", [stamped("b", 3), stamped("b", 0, wf_start_offset=3.0)])
def test_a_channel_that_starts_late_is_not_paired(path, late):
    write(path, [stamped("a", 0), late])

    with pytest.raises(BadInputError, match="'b' starts 3 s after 'a'"):
        read_record(path)
    assert read_record(path, ReadOptions(channels=["b"])).samples.shape == (1, 200)


@pytest.mark.parametrize(
    ("starts_s", "lengths"),
    [
        ([0, 0.2, 0.4], [600]),
        ([0, 0, 0], [600]),
        ([0, 0.207, 0.396, 0.604], [800]),
        ([0, 0.38, 0.401, 0.6], [800]),
        ([0, 0.2, 0.405], [400, 200]),
        ([0, 0.207, 0.396, 60], [600, 200]),
        ([5, 0], [200, 200]),
    ],
    ids=[
        "exact",
        "repeated",
        "by software",
        "read late",
        "short pause",
        "both",
        "back",
    ],
)
def test_a_pause_between_segments_begins_a_new_recording(path, starts_s, lengths):
    write(path, *([stamped("a", start_s), stamped("b", start_s)] for start_s in starts_s))

    assert recordings(path) == [(length, 1000) for length in lengths]


def test_each_stretch_keeps_its_own_rate_and_values(path):
    write(path, [channel("a", np.zeros(200))], [channel("a", np.ones(100), wf_increment=0.002)])

    assert recordings(path) == [(200, 1000), (100, 500)]
    assert read_record(path, ReadOptions(channels=["rig part 2"])).samples.tolist() == [[1] * 100]


def test_a_rate_that_is_stated_after_the_data_holds_for_all_of_it(path):
    untimed = channel("a", np.ones(200), wf_increment=1.0)
    write(path, [untimed], [untimed], [channel("a", np.empty(0))])

    assert recordings(path) == [(400, 1000)]


@pytest.mark.parametrize("runs_on", [False, True])
def test_each_stretch_has_the_temperature_of_its_own_time(path, runs_on):
    segments = [
        [stamped("a", start_s), stamped("clamp", start_s, 10, wf_increment=0.02, unit_string="°C")]
        for start_s in (20, 30)
    ]
    if runs_on:
        log = stamped("clamp", 20, 600, wf_increment=0.02, unit_string="°C")
        log.data[250:] = 30
        segments = [[stamped("a", 20), log], [stamped("a", 30)]]
    write(path, *segments)

    with open_file(path) as contents:
        records = [each.read(0, 200) for each in contents.measurements()]

    assert [record.conditions.temperature_c for record in records] == [20, 30]
