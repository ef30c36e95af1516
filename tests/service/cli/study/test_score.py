import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import resample

from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.acquisition.files.writers.records import write_record
from boltwatch.records.record import Channel


@pytest.fixture(scope="module")
def tight(study):
    return read_record(study / "records/00001.tdms")


@pytest.fixture(scope="module")
def loose(study):
    return read_record(study / "records/00040.tdms")


@pytest.fixture
def score(boltwatch, study):
    return lambda *inputs, status=0: (
        boltwatch("score", study / "model", *inputs, "--json", status=status).rows
    )


def frequencies(row):
    return [mode["frequency_hz"] for mode in row["modes"]]


def test_a_manifest_gives_one_result_per_row_in_order(score, study):
    rows = score(study / "manifest.csv")

    assert [row["verdict"] for row in rows] == ["healthy"] * 32 + ["changed"] * 8
    assert (rows[-1]["file"], rows[-1]["line"], rows[-1]["start_s"]) == (
        "records/00040.tdms",
        41,
        0,
    )
    assert rows[-1]["torque"]["estimate_nm"] == pytest.approx(0.2, abs=0.03)


def test_labels_neither_influence_nor_stop_it(score, study):
    def scored(header, labels):
        path = study / "labels.csv"
        path.write_text(f"file{header}\nrecords\\00040.TDMS{labels}\n")
        return score(path)

    plain = scored("", "")

    assert plain[0]["verdict"] == "changed"
    assert scored(",state,torque [Nm],pattern", ",healthy,0.8,S1") == plain
    assert scored(",state,torque [furlong],state", ",unsure,tight-ish,?") == plain


def test_an_assembly_is_known_in_any_letter_case(score, study):
    known, lower, unknown = (
        score(study / "records/00040.tdms", "--assembly", name) for name in ("A1", "a1", "B")
    )

    assert known == lower != unknown


@pytest.mark.parametrize("extension", ["wav", "csv", "uff", "npz"])
def test_the_format_does_not_change_the_result(score, study, loose, tmp_path, extension):
    write_record(loose, tmp_path / f"run.{extension}")

    original, copy = score(study / "records/00040.tdms", tmp_path / f"run.{extension}")

    assert (copy["score"], frequencies(copy)) == (original["score"], frequencies(original))


@pytest.mark.parametrize("names", [("TIP", "Base"), ("laser", "accelerometer")])
def test_nor_do_order_names_units_and_a_rounded_clock(score, study, loose, tmp_path, names):
    base, tip = loose.samples.astype(float)
    columns = [tip * 1e3, base / 9.80665, np.arange(len(tip)) / 5.12]
    header = "{} [mm/s],{} [G],Time [ms]".format(*names)
    formats = ["%.7g", "%.7g", "%.1f"]
    np.savetxt(
        tmp_path / "run.csv", np.transpose(columns), formats, ",", header=header, comments=""
    )

    original, copy = score(study / "records/00040.tdms", tmp_path / "run.csv")

    assert frequencies(copy) == pytest.approx(frequencies(original), rel=1e-6)
    assert copy["level_rms"] == pytest.approx(original["level_rms"], rel=1e-5)


def test_numbers_say_which_unnamed_channel_is_which(score, tight, tmp_path):
    write_record(replace(tight, samples=tight.samples[::-1]), tmp_path / "swapped.wav")

    assert score(tmp_path / "swapped.wav")[0]["verdict"] == "invalid"
    assert score(tmp_path / "swapped.wav", "--channels", "1,0")[0]["verdict"] == "healthy"


def test_extra_channels_are_ignored_and_missing_ones_are_named(score, tight, tmp_path):
    base, tip = tight.channels
    extra = (Channel("microphone", "Pa"), tip, base)
    write_record(
        replace(tight, channels=extra, samples=tight.samples[[0, 1, 0]]), tmp_path / "a.npz"
    )
    write_record(replace(tight, channels=(base, Channel("tip", "m/s2"))), tmp_path / "b.npz")

    with_extra, other_quantity = score(tmp_path / "a.npz", tmp_path / "b.npz")

    assert with_extra["verdict"] == "healthy"
    assert other_quantity["verdict"] == "invalid"
    assert "needs the channels base [m/s2], tip [m/s]" in other_quantity["reason"]


def test_another_rate_is_scored_correctly_or_refused(score, study, loose, tmp_path):
    for rate_hz in (8192, 2048):
        samples = resample(loose.samples, round(2.5 * rate_hz), axis=1)
        record = replace(loose, samples=samples, sample_rate_hz=rate_hz)
        write_record(record, tmp_path / f"{rate_hz}.tdms")

    original, faster, too_slow = score(
        study / "records/00040.tdms", tmp_path / "8192.tdms", tmp_path / "2048.tdms"
    )

    assert frequencies(faster) == pytest.approx(frequencies(original), rel=1e-5)
    assert too_slow["verdict"] == "invalid"
    assert "leaves out the mode" in too_slow["reason"]


def test_a_long_recording_gives_one_result_per_segment(score, tight, loose, tmp_path):
    samples = np.hstack([tight.samples, loose.samples, tight.samples, tight.samples[:, :3000]])
    write_record(replace(tight, samples=samples), tmp_path / "long.wav")

    assert [(row["start_s"], row["verdict"]) for row in score(tmp_path / "long.wav")] == [
        (0, "healthy"),
        (2.5, "changed"),
        (5, "healthy"),
    ]


def test_an_unreadable_file_gives_one_invalid_result_and_status_2(score, study, tmp_path):
    good = study / "records/00001.tdms"
    (tmp_path / "cut.tdms").write_bytes(good.read_bytes()[:-80])
    (tmp_path / "list.csv").write_text(f"file\ncut.tdms\nabsent.wav\n{good}\n")

    rows = score(tmp_path / "cut.tdms", tmp_path / "list.csv", status=2)

    assert [row["verdict"] for row in rows] == ["invalid"] * 3 + ["healthy"]
    assert "cut.tdms: it is cut off" in rows[0]["reason"]
    assert (rows[2]["file"], rows[2]["score"]) == ("absent.wav", None)


def test_a_folder_is_scored_in_plain_words(boltwatch, study):
    result = boltwatch("score", study / "model", study / "records")

    assert result.stdout.splitlines()[-1].startswith("changed")
    assert "32 healthy, 8 changed" in result.stderr


def test_something_other_than_a_model_is_refused_by_name(boltwatch, study):
    result = boltwatch("score", study / "manifest.csv", study / "model", status=2)

    assert "manifest.csv: not a whole Boltwatch baseline" in result.stderr


@pytest.mark.slow
def test_scoring_a_wav_file_loads_no_heavy_library(study, tight, tmp_path):
    write_record(tight, tmp_path / "run.wav")
    command = [
        "-X",
        "importtime",
        "-m",
        "boltwatch.service",
        "score",
        study / "model",
        tmp_path / "run.wav",
    ]

    run = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)

    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "soundfile" in loaded
    assert not loaded & {"pint", "sklearn", "scipy.signal", "scipy.stats", "matplotlib", "h5py"}


def test_a_folders_files_are_scored_once_though_its_manifests_list_them(score, tight, tmp_path):
    for name in "abz":
        write_record(tight, tmp_path / f"{name}.npz")
    (tmp_path / "list.csv").write_text("file\nZ.npz\na.npz\n")
    (tmp_path / "other.csv").write_text("file\na.npz\n")

    rows = score(tmp_path)

    assert [(row["file"][-5:], row["line"]) for row in rows] == [
        ("b.npz", None),
        ("Z.npz", 2),
        ("a.npz", 3),
    ]
