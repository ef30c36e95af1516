"""Three public sets of measurements, each trained on its first healthy records."""

import numpy as np

from benchmarks.accuracy.trial import errors, rate, verdicts
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.record import Channel, FeatureRecord, FrequencyRecord, Record

# Each is a copy of a record in another class.
MISFILED = ("Beam_healthy/P-48.txt", "Beam_damage_8.87/P-47-3.txt", "P-60-1.txt", "P-60-2.txt")


def rows(trial):
    if not trial.data.is_dir():
        yield "Measured sets", f"skipped: {trial.data} is not there"
        return
    yield from _mass_beam(trial.data / "unb-mass-beam")
    yield from _grandstand(trial.data / "qugs-loosened-bolt")
    yield from _frame(trial.data / "ucl-loosened-screws")


def _trained_on(measurements):
    return train_baseline([LabelledRecord.of(measurement) for measurement in measurements])


def _mass_beam(folder):
    with np.load(folder / "frf.npz") as data:
        kept = [not name.endswith(MISFILED) for name in data["source_file"]]
        frequencies_hz, losses = data["freq_hz"], data["mass_loss_pct"][kept]
        values = (10 ** (data["mag_db"] / 20) * np.exp(1j * np.radians(data["phase_deg"])))[kept]
    for name, curves in (("with phase", values), ("magnitudes only", np.abs(values))):
        records = np.array(
            [FrequencyRecord((Channel("tip"),), frequencies_hz, curve[None]) for curve in curves]
        )
        healthy = records[losses == 0]
        baseline = _trained_on(healthy[:34])
        result = errors(verdicts(baseline, healthy[34:]), verdicts(baseline, records[losses > 0]))
        modes = ", ".join(f"{mode.frequency_hz:.0f}" for mode in baseline.summary.modes)
        yield f"Measured: UnB mass beam, {name}", f"{result}; modes at {modes} Hz"


def _grandstand(folder):
    with np.load(folder / "segments.npz") as data:
        healthy, damaged = (
            [Record.from_array(row, 1024.0) for row in rows]
            for rows in (data[state].astype(np.float32) for state in ("undamaged", "damaged"))
        )
    baseline = _trained_on(healthy[:14])
    result = errors(verdicts(baseline, healthy[14:]), verdicts(baseline, damaged))
    yield "Measured: Qatar University grandstand", result


def _frame(folder):
    def first_modes(name):
        table = np.genfromtxt(folder / name, delimiter=",", names=True)
        return [FeatureRecord({"f1_hz": frequency_hz}) for frequency_hz in table["f1_hz"]]

    taps = first_modes("taps_f1.csv")
    baseline = _trained_on(taps[:5])
    missed = rate([verdict != "changed" for verdict in verdicts(baseline, taps[5:])])
    rebuilds = rate([v != "healthy" for v in verdicts(baseline, first_modes("rebuilds.csv"))])
    yield "Measured: UCL frame", f"missed {missed}; healthy rebuilds flagged {rebuilds}"
