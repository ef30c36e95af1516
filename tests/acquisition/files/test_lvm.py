import pickle

import numpy as np
import pytest

from boltwatch.acquisition.files.dispatch import open_file, read_record
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.records.errors import BadInputError

TOP = "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\n***End_of_Header***\t\n"
EXPECTED = [[0.5, -1.5], [2.25, 4.0]]


def segment(start_s=0.0, samples=2, step="0.001000", has_x=True):
    x = [f"{start_s + n / 1000:.6f}" if has_x else "" for n in range(2)]
    return (
        f"\t\nChannels\t2\t\t\nSamples\t{samples}\t{samples}\t\nY_Unit_Label\tNewtons\tm/s^2\t\n"
        f"X0\t{start_s}\t{start_s}\t\nDelta_X\t{step}\t{step}\t\n***End_of_Header***\t\t\t\n"
        f"X_Value\tforce\ttip\tComment\n{x[0]}\t0.5\t2.25\n{x[1]}\t-1.5\t4.0\n"
    )


CLEAN = TOP + segment()
VARIANTS = {
    "clean": CLEAN,
    "notes": CLEAN.replace("Channels", "Notes\tX values valid only for force\nChannels"),
    "commas": CLEAN.replace("\t", ",").replace("Tab", "Comma"),
    "decimal commas": CLEAN.replace(".", ","),
    "windows": CLEAN.replace("\n", "\r\n"),
    "comment": CLEAN.replace("2.25", "2.25\tfirst blow"),
    "no x column": TOP + segment(has_x=False),
    "no x heading": TOP + segment(has_x=False).replace("X_Value", ""),
    "special block": CLEAN.replace(
        "Channels", "***Start_Special***\nA\t1\n***End_Special***\nChannels"
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.lvm"


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_valid_variant_gives_the_same_record(path, variant):
    """github.com/ladisk/lvm_read/issues/5 and /pull/14"""
    path.write_bytes(VARIANTS[variant].encode())

    record = read_record(path)

    assert record.samples.tolist() == EXPECTED
    assert record.sample_rate_hz == 1000
    assert [(c.name, c.unit) for c in record.channels] == [("force", "N"), ("tip", "m/s2")]


def test_a_pickle_beside_the_file_is_neither_read_nor_written(path, tmp_path):
    path.write_text(CLEAN)
    read_record(path)
    assert list(tmp_path.iterdir()) == [path]

    (tmp_path / "run.lvm.pkl").write_bytes(pickle.dumps("junk"))

    assert read_record(path).samples.tolist() == EXPECTED


@pytest.mark.parametrize("has_x", [True, False])
@pytest.mark.parametrize(("second_start_s", "lengths"), [(0.002, [4]), (7.0, [2, 2])])
def test_segments_are_joined_only_without_a_gap(path, has_x, second_start_s, lengths):
    path.write_text(TOP + segment(has_x=has_x) + segment(second_start_s, has_x=has_x))

    with open_file(path) as contents:
        assert [take.length for take in contents.measurements()] == lengths


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TOP + segment(samples=100), "announces 100 samples and 2 follow"),
        (TOP + segment(step="1.953125E-5"), "header says 51200 Hz, and the time column 1000 Hz"),
        (TOP + segment(step="0.000586", has_x=False), "Delta_X gives the rate to only 0.09%"),
        (CLEAN.replace("4.0", "4.O"), "line 14, column 'tip'"),
        (CLEAN[:150], "truncated"),
    ],
    ids=range(5),
)
def test_a_header_at_odds_with_its_data_is_named(path, content, cause):
    path.write_text(content)

    with pytest.raises(BadInputError, match=cause):
        read_record(path)


def test_a_given_rate_settles_a_rounded_header(path):
    path.write_text(TOP + segment(step="0.000586", has_x=False))

    assert read_record(path, ReadOptions(sample_rate_hz=1706.667)).sample_rate_hz == 1706.667


def without_x(step, starts_s=(0.0,), rows=1000):
    header = segment(samples=rows, step=step, has_x=False).partition("Comment\n")[0] + "Comment\n"
    return TOP + "".join(
        header.replace("X0\t0.0\t0.0", f"X0\t{start_s:.16E}\t{start_s:.16E}") + "\t1\t2\n" * rows
        for start_s in starts_s
    )


@pytest.mark.parametrize("rate_hz", [51200 / 6, 51200 / 13, 51200 / 14, 51200, 3000])
def test_six_decimals_of_a_step_are_never_taken_for_the_rate(path, rate_hz):
    step = f"{1 / rate_hz:.6f}"
    path.write_text(without_x(step))
    with pytest.raises(BadInputError, match=r"Delta_X gives the rate to only.*--sample-rate-hz"):
        read_record(path)

    path.write_text(without_x(step, np.arange(3) * 1000 / rate_hz))
    record = read_record(path)

    assert record.sample_rate_hz == pytest.approx(rate_hz, rel=1e-6)
    assert record.samples.shape == (2, 3000)


@pytest.mark.parametrize(("step", "rate_hz"), [("0.000625", 1600), ("3.906250E-5", 25600)])
def test_an_exact_step_gives_the_rate(path, step, rate_hz):
    path.write_text(without_x(step))

    assert read_record(path).sample_rate_hz == rate_hz


@pytest.mark.parametrize("second_start_s", [0.0, 5.0])
def test_hits_under_one_header_are_separate_recordings(path, second_start_s):
    rows = [
        f"{start_s + n / 1000:.6f}\t{hit}\t{n % 3}\n"
        for hit, start_s in enumerate([0, second_start_s])
        for n in range(200)
    ]
    path.write_text(TOP + segment(samples=200).partition("Comment\n")[0] + "\n" + "".join(rows))

    with open_file(path, ReadOptions(sample_rate_hz=1000)) as contents:
        assert [hit.read(0, 200).samples[0].mean() for hit in contents.measurements()] == [0, 1]
    with pytest.raises(BadInputError, match=r"2 recordings.*'segment 1', with --channels"):
        read_record(path)
    assert read_record(path, ReadOptions(channels=["Segment 2"])).samples.shape == (2, 200)


@pytest.mark.parametrize(
    "starts",
    ["X0\t0\t3", "Date\t2025/06/30\t2025/06/30\nTime\t10:00:00.5\t10:00:03.5\nX0\t0\t0"],
)
def test_a_channel_that_starts_late_is_not_paired(path, starts):
    path.write_text(CLEAN.replace("X0\t0.0\t0.0", starts))

    with pytest.raises(BadInputError, match="'tip' starts 3 s after 'force'"):
        read_record(path)


@pytest.mark.parametrize("rate_hz", [51200, 50000, 25600, 5120, 2048, 51200 / 6])
@pytest.mark.parametrize("by_clock", [False, True])
def test_the_start_of_a_second_segment_settles_a_rounded_step(path, rate_hz, by_clock):
    start_s = 4000 / rate_hz
    content = without_x(f"{1 / rate_hz:.6f}", [0, start_s], rows=4000)
    for each_s in (0, start_s) if by_clock else ():
        stamp = f"Date\t2025/06/30\t2025/06/30\nTime\t10:00:{each_s:012.9f}\t10:00:{each_s:012.9f}"
        content = content.replace(f"X0\t{each_s:.16E}\t{each_s:.16E}", stamp)
    path.write_text(content)

    assert read_record(path).sample_rate_hz == pytest.approx(rate_hz, rel=1e-9)


def test_a_short_pause_settles_nothing(path):
    path.write_text(without_x("0.000195", [0, 1000 / 5120 + 1e-4]))

    with pytest.raises(BadInputError, match="Delta_X gives the rate to only"):
        read_record(path)


def test_single_readings_under_one_header_are_no_fast_recording(path):
    readings = CLEAN.partition("Comment\n")[2]
    path.write_text(CLEAN + readings * 100)

    with pytest.raises(BadInputError, match="its time column keeps starting again"):
        read_record(path)
