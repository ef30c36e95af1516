"""Tables with no header, and readings noted beside the signals."""

import numpy as np
import pytest

import boltwatch as bw

TIMES_S = np.arange(20_000) / 2000
TONE = np.sin(2 * np.pi * 50 * TIMES_S)
MAGNITUDES = np.random.default_rng(0).rayleigh(size=512) * (1 + 30 * np.hanning(512) ** 40)


def written(path, *columns, separator="\t", header=()):
    cells = [[f"{value:.6f}" for value in column] for column in columns]
    cells = [column + [""] * (len(columns[0]) - len(column)) for column in cells]
    path.write_text("\n".join([*header, *map(separator.join, zip(*cells, strict=True))]) + "\n")
    return path


@pytest.mark.parametrize("beside", [[], [[0.28]]])
def test_an_lvm_file_needs_no_header(tmp_path, beside):
    record = bw.read(written(tmp_path / "drop.lvm", TIMES_S, TONE, 2 * TONE, *beside))
    assert record.sample_rate_hz == 2000
    assert record.samples == pytest.approx(np.array([TONE, 2 * TONE]), abs=1e-6)


def test_with_no_x_column_either_it_needs_the_rate(tmp_path):
    path = written(tmp_path / "drop.lvm", TONE, 2 * TONE)
    with pytest.raises(bw.BadInputError, match="states no sample rate"):
        bw.read(path)
    assert bw.read(path, sample_rate_hz=2000).samples.shape == (2, 20_000)


def test_a_few_readings_are_no_channel_but_one_that_is_cut_off_is_refused(tmp_path):
    header = ["time [s]\ttip\tother"]
    noted = written(tmp_path / "noted.csv", TIMES_S, TONE, TONE[:5], header=header)
    assert [channel.name for channel in bw.read(noted).channels] == ["tip"]
    with pytest.raises(bw.BadInputError, match="cut off"):
        bw.read(written(tmp_path / "cut.csv", TIMES_S, TONE, TONE[:100], header=header))


def test_a_column_that_rests_for_a_while_keeps_its_place(tmp_path):
    path = written(tmp_path / "gap.csv", TIMES_S, TONE, [1.0], header=["time [s]\ttip\tother"])
    path.write_text(path.read_text() + "10\t0\t7\n")
    other = bw.read(path).samples[1]
    assert (other[0], np.isnan(other[1:-1]).all(), other[-1]) == (1, True, 7)


def test_magnitudes_with_no_header_are_a_spectrum_unless_a_rate_is_given(tmp_path):
    path = written(tmp_path / "fan.csv", np.arange(512), MAGNITUDES, separator=", ")
    spectrum = bw.read(path)
    assert spectrum.frequencies_hz == pytest.approx(np.arange(512))
    assert spectrum.values[0] == pytest.approx(MAGNITUDES, abs=1e-6)
    assert bw.read(path, sample_rate_hz=100).kind == "time"


@pytest.mark.parametrize(
    "values",
    [TONE, 1 + TONE, 2048 + 100 * TONE, TONE.clip(0.99) - 0.99],
    ids=["vibration", "just above zero", "a converter's counts", "pulses"],
)
def test_no_signal_is_taken_for_a_spectrum(tmp_path, values):
    with pytest.raises(bw.BadInputError, match="may be the time"):
        bw.read(written(tmp_path / "run.csv", np.arange(512), values[:512]))


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_a_first_column_of_seconds_is_the_time_unless_an_option_says_otherwise(tmp_path, separator):
    path = written(tmp_path / "run.csv", TIMES_S[:400], TONE[:400], separator=separator)

    assert bw.read(path).samples == pytest.approx(TONE[None, :400], abs=1e-6)
    assert bw.read(path).sample_rate_hz == 2000
    assert bw.read(path, units={"column 0": "ms"}).sample_rate_hz == 2e6
    assert bw.read(path, sample_rate_hz=50).sample_rate_hz == 50


@pytest.mark.parametrize("header", [[], ["t [s]\ttip"]])
def test_a_clock_that_starts_again_begins_a_new_recording(tmp_path, header):
    times_s = np.concatenate([TIMES_S[:400], TIMES_S[:300]])
    path = written(tmp_path / "hits.csv", times_s, TONE[:700], header=header)

    with pytest.raises(bw.BadInputError, match="holds 2 recordings"):
        bw.read(path, sample_rate_hz=2000)
    assert bw.read(path, channels="part 2").samples[0] == pytest.approx(TONE[400:700], abs=1e-6)


def test_channels_with_clocks_of_their_own_must_start_together(tmp_path):
    header = ["Time 1 [s]\tbase\tTime 2 [s]\ttip"]
    times_s, tone = TIMES_S[:400], TONE[:400]
    path = written(tmp_path / "run.csv", times_s, tone, times_s + 3, tone, header=header)

    with pytest.raises(bw.BadInputError, match="'tip' starts 3 s after 'base'"):
        bw.read(path)


@pytest.mark.parametrize("title", ["Rig A,", "# Exported: 2025-03-07", "sep=,"])
def test_a_title_is_no_header(tmp_path, title):
    path = written(tmp_path / "run.csv", TIMES_S[:400], TONE[:400], separator=",", header=[title])

    assert bw.read(path).samples == pytest.approx(TONE[None, :400], abs=1e-6)


def test_a_counter_that_wraps_is_no_clock(tmp_path):
    path = written(tmp_path / "run.csv", np.arange(1000) % 256, TONE[:1000])

    assert bw.read(path, sample_rate_hz=2000, channels=1).samples.shape == (1, 1000)
