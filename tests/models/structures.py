"""Linear structures by modal superposition, written without reference to the simulator."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq

from boltwatch.models.settings import TrainingSettings
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.record import Channel, FeatureRecord, FrequencyRecord, TimeRecord


@dataclass(frozen=True, eq=False)
class Structure:
    frequencies_hz: np.ndarray
    damping_ratios: np.ndarray
    shapes: np.ndarray
    """Shape (responses, modes): the signed height of each peak."""
    sample_rate_hz: float
    samples: int
    derivative: int = 2
    """0 for displacement, 1 for velocity and 2 for acceleration."""
    colour: float = 0.0
    """The excitation's amplitude goes as frequency to this power."""
    noise_db: float = 40.0

    @classmethod
    def plain(cls, frequencies_hz=(40, 110, 230, 390), damping_ratio=0.005, **changes):
        signs = (-1.0) ** np.arange(len(frequencies_hz))
        damping_ratios = np.full(len(signs), damping_ratio)
        plain = cls(np.array(frequencies_hz, float), damping_ratios, signs[None], 1024.0, 4096)
        return replace(plain, **changes)

    @classmethod
    def random(cls, rng):
        """2 to 10 modes from 0.1 Hz to 2 kHz: sharp or damped, some close and some weak."""
        count = rng.integers(2, 11)
        damping_ratios = 10 ** rng.uniform(-3, -1.5) * rng.uniform(0.6, 1.6, count)
        gaps = rng.dirichlet(np.ones(count - 1)) * np.log(rng.uniform(3, 40))
        gaps = np.maximum(gaps, 0.01 + 4 * damping_ratios.max())
        ratios = np.exp(np.append(0, np.cumsum(gaps)))
        frequencies_hz = ratios * 10 ** rng.uniform(-1, np.log10(2000 / ratios[-1]))
        shapes = rng.choice([-1, 1], (3, count)) * 10 ** rng.uniform(-1, 0, (3, count))
        sample_rate_hz = frequencies_hz[-1] * rng.uniform(2.8, 6)
        samples = int(np.clip(rng.uniform(40, 400) * sample_rate_hz / frequencies_hz[0], 4e3, 5e4))
        return cls(
            frequencies_hz,
            damping_ratios,
            shapes[: rng.choice([1, 1, 3])],
            sample_rate_hz,
            samples,
            derivative=rng.integers(1, 3),
            colour=rng.uniform(-0.5, 0.5),
            noise_db=rng.uniform(25, 50),
        )

    def shifted(self, shifts):
        return replace(self, frequencies_hz=self.frequencies_hz * (1 + np.asarray(shifts)))

    def without(self, mode):
        return replace(self, shapes=self.shapes * (np.arange(self.shapes.shape[1]) != mode))

    def transfer(self, frequencies_hz):
        s = 1j * frequencies_hz / self.frequencies_hz[:, None]
        damping = 2 * self.damping_ratios[:, None]
        return self.shapes @ (damping * s**self.derivative / (s**2 + damping * s + 1))

    def shaken(self, rng, *, reference=True):
        """A stretch of steady random vibration, which is not periodic."""
        frequencies_hz = rfftfreq(self._padded, 1 / self.sample_rate_hz)
        ratios = np.maximum(frequencies_hz / self.frequencies_hz[0], 0.5)
        force = rfft(rng.standard_normal(self._padded)) * ratios**self.colour
        return self._record(rng, force, reference)

    def struck(self, rng, *, reference=True):
        """A hammer blow of varying strength, shortly after the record begins."""
        force = np.zeros(self._padded)
        start = rng.integers(self.samples // 100, self.samples // 30)
        force[start : start + 3] = rng.uniform(0.5, 1.5) * np.array([0.25, 1, 0.25])
        return self._record(rng, rfft(force), reference)

    def response(self, rng, *, phase=True, lines=3200):
        frequencies_hz = np.linspace(0, 1.25 * self.sample_rate_hz / 2.8, lines)
        values = self.transfer(frequencies_hz)
        scale = 10 ** (-self.noise_db / 20) * np.abs(values).std(axis=1, keepdims=True)
        values += scale * (rng.normal(size=values.shape) + 1j * rng.normal(size=values.shape))
        return as_response(frequencies_hz, values if phase else np.abs(values))

    def row(self, rng, scatter=5e-4):
        values = self.frequencies_hz * rng.normal(1, scatter, len(self.frequencies_hz))
        return FeatureRecord({f"f{number}_hz": value for number, value in enumerate(values, 1)})

    @property
    def _padded(self):
        return 2 ** int(np.log2(self.samples) + 2)

    def _record(self, rng, force, reference):
        frequencies_hz = rfftfreq(self._padded, 1 / self.sample_rate_hz)
        spectra = np.vstack([force, force * self.transfer(frequencies_hz)])
        samples = irfft(spectra)[0 if reference else 1 :, : self.samples]
        scale = 10 ** (-self.noise_db / 20) * samples.std(axis=1, keepdims=True)
        samples = samples + scale * rng.standard_normal(samples.shape)
        return as_signals(samples, self.sample_rate_hz, reference)


KINDS = {
    "noise": lambda structure, rng: structure.shaken(rng),
    "impact": lambda structure, rng: structure.struck(rng),
    "ambient": lambda structure, rng: structure.shaken(rng, reference=False),
    "tap": lambda structure, rng: structure.struck(rng, reference=False),
    "response": lambda structure, rng: structure.response(rng),
    "magnitude": lambda structure, rng: structure.response(rng, phase=False),
    "row": lambda structure, rng: structure.row(rng),
}
"""Every way to measure a structure."""


def trained(structure, kind="noise", records=20, seed=0, **settings):
    rng = np.random.default_rng(seed)
    examples = [LabelledRecord.of(KINDS[kind](structure, rng)) for _ in range(records)]
    return train_baseline(examples, TrainingSettings(**settings))


def as_signals(samples, sample_rate_hz=1024.0, reference=True, full_scale=None):
    roles = ["reference"] * reference + ["response"] * (len(samples) - reference)
    channels = tuple(
        Channel(f"channel {row}", full_scale=full_scale, role=role)
        for row, role in enumerate(roles)
    )
    return TimeRecord(channels, np.array(samples, np.float32), sample_rate_hz)


def as_response(frequencies_hz, values):
    channels = tuple(Channel(f"channel {row}") for row in range(len(values)))
    return FrequencyRecord(channels, frequencies_hz, values)
