"""Noise, a fixed sine and listening all keep one schedule: each level in turn, then a rest."""

from dataclasses import dataclass
from itertools import count

from boltwatch.acquisition.programmes.interface import Drive, Programme, Stage, Steps
from boltwatch.acquisition.programmes.noise import NoiseDrive
from boltwatch.acquisition.programmes.passes import Passes
from boltwatch.acquisition.programmes.settings import Excitation
from boltwatch.acquisition.programmes.sine import SineDrive


@dataclass(frozen=True)
class Schedule:
    excitation: Excitation
    drive: Drive | None

    def run(self, stage: Stage) -> Steps:
        excitation = self.excitation
        while True:
            for level in excitation.levels_rms:
                yield from stage.reach(level)
                for _ in (
                    count() if excitation.is_continuous else range(excitation.segments_per_level)
                ):
                    yield from stage.take_segment()
            if excitation.rest_s:
                yield from stage.rest(excitation.rest_s)


def choose_programme(excitation: Excitation, *, shakes: bool) -> Programme:
    """A rig that does not shake listens, whatever its excitation says."""
    if not shakes:
        return Schedule(excitation, None)
    if excitation.has_passes:
        return Passes(excitation)
    if excitation.frequency_hz is not None:
        return Schedule(excitation, SineDrive(excitation.frequency_hz))
    return Schedule(excitation, NoiseDrive(excitation.noise_band_hz, excitation.flatten))
