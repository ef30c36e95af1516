"""The measured sets that the detector was developed with. None of them is shipped."""

import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np

import boltwatch as bw
from benchmarks.accuracy.measured.judging import MeasuredSet
from boltwatch.records.names import name_order

# Each is a copy of a record in another class.
MISFILED = ("Beam_healthy/P-48.txt", "Beam_damage_8.87/P-47-3.txt", "P-60-1.txt", "P-60-2.txt")


def mass_beam(folder, with_phase=True):
    with np.load(folder / "frf.npz") as data:
        kept = [not name.endswith(MISFILED) for name in data["source_file"]]
        frequencies_hz, losses = data["freq_hz"], data["mass_loss_pct"][kept]
        curves = 10 ** (data["mag_db"][kept].astype(float) / 20)
        if with_phase:
            curves = curves * np.exp(1j * np.radians(data["phase_deg"][kept]))
    states = {}
    for loss, curve in zip(losses, curves, strict=True):
        record = bw.FrequencyRecord((bw.Channel("tip"),), frequencies_hz, curve[None])
        states.setdefault(f"{loss:.3g} % lighter" if loss else "healthy", []).append(record)
    healthy = states.pop("healthy")
    return MeasuredSet(healthy[:34], healthy[34:], states)


def grandstand(folder):
    with np.load(folder / "segments.npz") as data:
        healthy, damaged = (
            [bw.Record.from_array(row, 1024.0) for row in data[state]]
            for state in ("undamaged", "damaged")
        )
    return MeasuredSet(healthy[:14], healthy[14:], {"loosened": damaged})


def screwed_frame(folder):
    """The later healthy records are of the frame after it was taken apart and rebuilt."""

    def first_modes(name):
        table = np.genfromtxt(folder / name, delimiter=",", names=True)
        return [bw.FeatureRecord({"f1_hz": float(frequency)}) for frequency in table["f1_hz"]]

    taps = first_modes("taps_f1.csv")
    return MeasuredSet(taps[:5], first_modes("rebuilds.csv"), {"loosened": taps[5:]})


def portal_frame(folder):
    """The first 300 impacts of each state, the others being spares."""

    def impacts(state):
        paths = (folder / f"CARGA {state}" / f"carga_{state}_{n}.mat" for n in range(1, 301))
        return [bw.read(path, sample_rate_hz=500) for path in paths]

    healthy = impacts(0)
    loaded = {f"load {state}": impacts(state) for state in range(1, 5)}
    return MeasuredSet(healthy[:150], healthy[150:], loaded)


def board_to_failure(folder):
    drops = read_all(folder, "*.lvm")
    return MeasuredSet(drops[:15], sequence=drops[15:])


def dropped_board(folder):
    drops = dict(enumerate(read_all(folder, "*.lvm"), 1))
    faulty = [drops.pop(17), drops.pop(24)]
    sound = list(drops.values())
    return MeasuredSet(sound[:15], sound[15:], faulty=faulty)


def cooling_fan(folder):
    """The 12 cm fans at full speed in one quiet room. A run of four speeds begins at that one."""

    def spectra(name, count=None):
        with zipfile.ZipFile(folder / f"12cm_{name}.zip") as archive:
            names = sorted(name for name in archive.namelist() if name.endswith(".csv"))
            with tempfile.TemporaryDirectory() as unpacked:
                return [bw.read(archive.extract(name, unpacked)) for name in names[:count]]

    def runs(state):
        return [each for run in (1, 2) for each in spectra(f"hmlo_{state}_silentA_{run}", 40)]

    steady = spectra("h_normal_silentA")
    damaged = {"holes": runs("damage1"), "chipped blade": runs("damage2")}
    return MeasuredSet(steady[:200], steady[200:] + runs("normal"), damaged)


def read_all(folder, pattern, **options):
    paths = sorted(folder.glob(pattern), key=lambda path: name_order(path.name))
    return [bw.read(path, **options) for path in paths]


IN_DATA = {
    "UnB mass beam, with phase": ("unb-mass-beam", mass_beam),
    "UnB mass beam, magnitudes only": ("unb-mass-beam", partial(mass_beam, with_phase=False)),
    "Qatar University grandstand": ("qugs-loosened-bolt", grandstand),
    "UCL frame": ("ucl-loosened-screws", screwed_frame),
}

_FRAME = Path("Optimized-Variational-Autoencoder-Dias-Jr.-Dissertation-in-Civil-Engineering-")
_BOARDS = Path("Paper-2026-Test-to-Failure-Characterization", "Data")
IN_REPOSITORIES = {
    "portal frame": (_FRAME / "Pórtico Bi-engastado" / "ENSAIOS", portal_frame),
    **{f"board {n} to failure": (_BOARDS / f"Board {n}", board_to_failure) for n in (1, 2, 3)},
    "dropped board": ("Dataset-5-Extended-Impact-Testing/data/dataset-2/data-1", dropped_board),
    "cooling fan": ("cooling-fan/DATA", cooling_fan),
}
