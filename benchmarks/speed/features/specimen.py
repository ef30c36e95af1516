"""A linear structure's records at each size, in memory and as files."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import boltwatch as bw
from boltwatch.acquisition.files.writers.records import write_record
from tests.models.structures import Structure

RATE_HZ = 5120
MODES_HZ = (40, 130, 330, 640, 1050, 1500)
TORQUES_NM = (0.8, 0.8, 0.8, 0.5, 0.2)
"""Each has a fifth of the records."""
FALL_PER_NM, FALL_PER_K = 0.03, 2e-4


@dataclass(frozen=True)
class Size:
    records: int = 30
    channels: int = 2
    duration_s: float = 2.5


SIZES = {
    "usual": Size(),
    "many": Size(records=300),
    "long": Size(duration_s=25.0),
    "wide": Size(channels=64),
}


class Specimen:
    def __init__(self, size, folder):
        self.size, self.folder, self._rng = size, folder, np.random.default_rng(0)
        folder.mkdir()
        shapes = np.cos(self._rng.uniform(0, 6, (size.channels - 1, len(MODES_HZ))))
        samples = round(size.duration_s * RATE_HZ)
        self._tight = Structure.plain(
            MODES_HZ, 0.01, shapes=shapes, sample_rate_hz=RATE_HZ, samples=samples
        )
        torques_nm = np.repeat(TORQUES_NM, size.records // len(TORQUES_NM)).tolist()
        self.labels = [bw.Labels(each == TORQUES_NM[0], each) for each in torques_nm]
        self.tight_count = torques_nm.count(TORQUES_NM[0])

    def shaken(self, torque_nm=TORQUES_NM[0]):
        """With a thermometer, which reads up to 5 K from 20 degC."""
        warming_k = self._rng.uniform(-5, 5)
        loosening = FALL_PER_NM * (TORQUES_NM[0] - torque_nm) * np.linspace(0.2, 1, len(MODES_HZ))
        record = self._tight.shifted(-loosening - FALL_PER_K * warming_k).shaken(self._rng)
        return record.under(bw.Conditions(temperature_c=20 + warming_k))

    def hit(self):
        return replace(self._tight.struck(self._rng), excitation="impact")

    def stepped_sine(self):
        """A longer one has more steps, up to their limit."""
        steps = min(round(240 * self.size.duration_s), 2000)
        return replace(self._tight.response(self._rng, lines=steps), excitation="stepped_sine")

    @cached_property
    def records(self):
        return [self.shaken(label.torque_nm) for label in self.labels]

    @cached_property
    def manifest(self):
        rows = ["file,state,torque [Nm],temperature [degC]"]
        for number, (record, label) in enumerate(zip(self.records, self.labels, strict=True)):
            name = f"{'healthy' if label.healthy else 'damaged'}/{number:03}.tdms"
            self.save(record, name)
            state, temperature_c = name.partition("/")[0], record.conditions.temperature_c
            rows.append(f"{name},{state},{label.torque_nm},{temperature_c}")
        (path := self.folder / "manifest.csv").write_text("\n".join(rows))
        return path

    def save(self, record, name):
        (path := self.folder / name).parent.mkdir(exist_ok=True)
        write_record(record, path)
        return path
