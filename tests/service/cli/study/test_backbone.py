"""`boltwatch backbone`, on one ring-down and on a series over torque."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import boltwatch as bw
from boltwatch.acquisition.files.writers.records import write_record
from tests.models.structures import Structure

RATE_HZ = 1024
FREQUENCIES_HZ = {"10": 80.0, "5": 79.0}


def ring_down(frequency_hz):
    turns = 2 * np.pi * frequency_hz * np.arange(3 * RATE_HZ) / RATE_HZ
    noise = np.random.default_rng(0).normal(0, 1e-3, len(turns))
    samples = np.exp(-0.004 * turns) * np.sin(turns) + noise
    return bw.Record.from_array(samples, RATE_HZ, names="tip", units="m/s2")


@pytest.fixture
def manifest(tmp_path):
    rows = ["file,state,torque [Nm],assembly"]
    for torque, frequency_hz in FREQUENCIES_HZ.items():
        write_record(ring_down(frequency_hz), tmp_path / f"{torque}.npz")
        rows.append(f"{torque}.npz,healthy,{torque},A")
    (path := tmp_path / "manifest.csv").write_text("\n".join(rows))
    return path


def test_it_prints_one_line_for_each_amplitude(boltwatch, manifest):
    arguments = ("backbone", manifest.with_name("10.npz"), "--frequency-hz", 78)
    rows = boltwatch(*arguments, "--json").rows
    assert rows[0]["amplitude"] > 0.7 > 30 * rows[-1]["amplitude"]
    for row in rows:
        assert row["frequency_hz"] == pytest.approx(80, rel=0.0005)
        assert row["damping_ratio"] == pytest.approx(0.004, rel=0.1)
    assert boltwatch(*arguments).stdout.count("0.400") > 10


def test_a_manifest_is_overlaid_by_torque_without_what_cannot_be_measured(boltwatch, manifest):
    write_record(ring_down(200), manifest.with_name("other.npz"))
    manifest.write_text(manifest.read_text() + "\nother.npz,damaged,1,A\nlost.npz,damaged,1,A")
    table, plot = manifest.with_name("lines.csv"), manifest.with_name("plot.svg")
    done = boltwatch("backbone", manifest, "--frequency-hz", 80, "--out", table, "--out", plot)

    assert "Left out other.npz: channel 'tip': no decaying mode" in done.stderr
    assert "lost.npz" in done.stderr
    rows = list(csv.DictReader(table.read_text().splitlines()))
    found = {(float(row["torque_nm"]), round(float(row["frequency_hz"]), 1)) for row in rows}
    assert found == {(10, 80), (5, 79)}
    assert "10 N m" in plot.read_text("utf-8")


def test_a_folder_gives_a_backbone_for_each_ring_down(boltwatch, manifest):
    manifest.unlink()
    rows = boltwatch("backbone", manifest.parent, "--frequency-hz", 80, "--json").rows
    assert {round(row["frequency_hz"], 1) for row in rows} == {79, 80}


def test_python_gives_the_same_backbones_and_draws_them(manifest):
    tight, loose = bw.backbones(manifest, 80)
    assert (tight.torque_nm, loose.torque_nm, loose.assembly, loose.file) == (10, 5, "A", "5.npz")
    axes = bw.plot_backbones([tight, loose], "damping", ax=Figure().subplots())
    np.testing.assert_allclose(axes.lines[1].get_ydata(), 100 * loose.damping_ratios)
    with pytest.raises(bw.BadInputError, match="make 2 backbones"):
        bw.backbone(manifest, 80)


def test_it_overwrites_its_own_table_and_no_other(boltwatch, manifest):
    arguments = ("backbone", manifest, "--frequency-hz", 80, "--out")
    before = manifest.read_text()
    assert "holds other data" in boltwatch(*arguments, manifest, status=2).stderr
    assert "must end in" in boltwatch(*arguments, manifest.with_name("5.npz"), status=2).stderr
    assert manifest.read_text() == before
    for _ in range(2):
        boltwatch(*arguments, manifest.with_name("lines.csv"))


def test_the_level_column_says_which_records_of_noise_make_one_line(tmp_path):
    """The levels are too close to be told apart by the signals."""
    rng, rows = np.random.default_rng(0), ["file,level [m/s2]"]
    for number, level in enumerate([1, 1.1, 1, 1.1]):
        record = Structure.plain([100 * (1.1 - 0.1 * level)], samples=16384).shaken(rng)
        write_record(replace(record, samples=level * record.samples), tmp_path / f"{number}.npz")
        rows.append(f"{number}.npz,{level}")
    (manifest := tmp_path / "manifest.csv").write_text("\n".join(rows))
    assert sorted(bw.backbone(manifest, 100).frequencies_hz) == pytest.approx([99, 100], abs=0.05)
