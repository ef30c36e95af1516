"""Tables laid out as oscilloscopes and loggers lay them out."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy.io import savemat

import boltwatch as bw

VALUES = np.sin(np.arange(300)).round(3)
SETTINGS = ["Record Length,3.0e+02", "Sample Interval,2.0e-03", "Trigger Point,0", "Scale,5.0e-01"]
SETTINGS += ["Vertical Units,V", "Horizontal Units,s", "Offset,0", *[","] * 300]


def rows(form):
    return "".join(form.format(n=n, t=n / 500, v=v, s=SETTINGS[n]) for n, v in enumerate(VALUES))


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "run.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bw.read(path, **options)

    return read


LOGGER = ";Gain, high\n;Sample rate, 500,Hz\n;Headers, time,Ax\n"
LAYOUTS = {
    "settings on the left": (rows("{s},, {t}, {v},\n"), "column 4", "V"),
    "settings on the right": (
        "X,CH1,Start,Increment,\nSequence,Volt,-1.0e-03,2.000000e-03\n" + rows("{n},{v},\n"),
        "CH1",
        "V",
    ),
    "settings above": (
        "Horizontal Units,s\nVertical Units,V\n\nTIME,CH1\n" + rows("{t},{v}\n"),
        "CH1",
        "V",
    ),
    "settings that look like names and units": (
        "Offset,CH1:0\nHorizontal Units,us\nScale,20\nSource,CH1\nSecond,Volt\n"
        + rows("{t},{v}\n"),
        "CH1",
        "V",
    ),
    "numbers over units": ("x-axis,1\nsecond,Volt\n" + rows("{t},{v}\n"), "1", "V"),
    "a label before the names": (LOGGER + rows("{t},{v}\n") + "; switched off\n", "Ax", None),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_sample_has_its_name_unit_and_rate(read, layout):
    content, name, unit = LAYOUTS[layout]

    record = read(content)

    assert [(channel.name, channel.unit) for channel in record.channels] == [(name, unit)]
    assert record.sample_rate_hz == 500
    assert record.samples[0] == pytest.approx(VALUES)


def test_a_stated_rate_does_not_hide_lost_rows(read):
    lines = rows("{t},{v}\n").splitlines(keepends=True)

    with pytest.raises(bw.BadInputError, match=r"not evenly spaced.*row 101"):
        read(LOGGER + "".join(lines[:100] + lines[130:]))


def stamped(form, count=300, before_midnight_s=0.3):
    start = datetime(2025, 2, 2, tzinfo=UTC) - timedelta(seconds=before_midnight_s)
    times = (start + timedelta(milliseconds=2 * n) for n in range(count))
    return "".join(
        f"{time.strftime(form).format(ms=time.microsecond // 1000)};{n % 3}\n"
        for n, time in enumerate(times)
    )


@pytest.mark.parametrize(
    "form",
    [
        "%d.%m.%Y %H:%M:%S,%f",
        "%d/%m/%y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%d-%b-%Y %H:%M:%S.%f",
        "%b %d, %Y %H:%M:%S.%f",
        "%Y-%m-%d %H:%M:%S.%f +0200",
        "%Y/%m/%d %H:%M:%S.%f UTC",
        "%H:%M:%S.%f",
        "%H:%M:%S:{ms}",
    ],
)
@pytest.mark.parametrize("header", ["time;tip\n", ""])
def test_any_usual_timestamp_is_a_clock_that_runs_past_midnight(read, form, header):
    record = read(header + stamped(form))

    assert (record.sample_rate_hz, record.samples.shape) == (500, (1, 300))


@pytest.mark.parametrize("header", ["Date;Time;tip\n", ""])
def test_the_date_may_have_its_own_column_and_the_table_be_long(read, header):
    record = read(header + stamped("%d.%m.%Y;%H:%M:%S.%f", 21_000, before_midnight_s=20))

    assert (record.sample_rate_hz, record.samples.shape) == (500, (1, 21_000))


def test_a_spreadsheets_minutes_and_seconds_are_a_clock(read):
    assert read("time;tip\n" + stamped("%M:%S.%f", before_midnight_s=60)).sample_rate_hz == 500


def test_times_that_are_not_understood_are_named(read):
    content = "time;tip\n" + stamped("%Hh%Mm%S")

    with pytest.raises(bw.BadInputError, match="column 'time' holds no seconds, nor times"):
        read(content)
    assert read(content, sample_rate_hz=500).samples.shape == (1, 300)


@pytest.mark.parametrize(
    ("kind", "middle", "size"), [("i2", 0, 100), ("u2", 128, 100), ("u1", 128, 40), ("u1", 80, 20)]
)
@pytest.mark.parametrize("header", [b"", b"Gain,1000\nname,unit\n"])
def test_binary_samples_that_pass_for_text_are_called_another_format(
    read, kind, middle, size, header
):
    samples = (middle + size * np.sin(np.arange(20_000) / 10)).astype(kind)

    with pytest.raises(bw.BadInputError, match="this format is not read"):
        read(header + samples.tobytes())


def test_curves_with_frequencies_of_their_own_are_not_asked_for_a_rate(tmp_path):
    curves = np.empty(3, [(name, object) for name in ("frequency", "amplitude", "units")])
    for level in range(3):
        curves[level] = np.arange(41.0) + level, np.ones(41), "Hz, m/s^2"
    savemat(tmp_path / "steps.mat", {"curves": curves})

    with pytest.raises(bw.BadInputError, match=r"several curves.*'curves.frequency'.*own$"):
        bw.read(tmp_path / "steps.mat")
