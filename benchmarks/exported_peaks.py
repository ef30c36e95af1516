"""How true the demo beam's exported peaks are. Run ``python -m benchmarks.exported_peaks``."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.acquisition.files.writers.records import write_record
from tests.exports import READERS, peak_errors_db, phase_errors_deg

DURATIONS_S = (10, 60, 210)
SEEDS = range(1, 6)


def measure(rig: SimulatedRig, duration_s: float, folder: Path) -> list[np.ndarray]:
    """For each format, each mode's error of height, its error of phase, and its coherence."""
    write_record(rig.record(duration_s), folder / "run.tdms")
    outs = [f"--out=frf.{extension}" for extension in READERS]
    subprocess.run(["boltwatch", "frf", "run.tdms", *outs], cwd=folder, check=True)
    rows = []
    for extension, read in READERS.items():
        grid_hz, values, coherence = read(folder / f"frf.{extension}")
        errors = [each(rig, grid_hz, values) for each in (peak_errors_db, phase_errors_deg)]
        at_modes = np.interp(rig.true_modes().frequencies_hz, grid_hz, coherence)
        rows.append(np.array([*errors, at_modes]))
    return rows


if __name__ == "__main__":
    for duration_s in DURATIONS_S:
        rigs = [SimulatedRig(RigDesign(seed=seed)) for seed in SEEDS]
        with TemporaryDirectory() as folder:
            rows = [row for rig in rigs for row in measure(rig, duration_s, Path(folder))]
        print(f"== {duration_s} s: the worst of {len(rigs)} recordings in {len(READERS)} formats")
        for hz, (heights_db, phases_deg, coherences) in zip(
            rigs[0].true_modes().frequencies_hz, np.transpose(rows), strict=True
        ):
            print(
                f"== {hz:7.1f} Hz: {max(heights_db, key=abs):+.2f} dB, "
                f"{max(phases_deg, key=abs):+.1f} deg, coherence {min(coherences):.2f}"
            )
