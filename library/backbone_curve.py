"""`Backbone`, and how one is measured from each kind of record."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from boltwatch.identification import identify
from boltwatch.models.arrays import Floats
from boltwatch.models.backbone.levels import modal_rms, sine_line
from boltwatch.models.backbone.line import SEARCH_RATIO, BackboneLine, amplitude_range
from boltwatch.models.backbone.ring_down import ring_down_lines
from boltwatch.models.channels import arrange
from boltwatch.models.errors import InvalidMeasurementError, ModelError
from boltwatch.records.errors import BadInputError
from boltwatch.records.inference import infer_roles
from boltwatch.records.names import find_channel, name_key
from boltwatch.records.record import Channel, FrequencyRecord, TimeRecord
from boltwatch.records.units import split_ratio

Method = Literal["ring-down", "sine", "noise"]

_DERIVATIVES = {"m": 0.0, "m/s": 1.0, "m/s2": 2.0}
_UNKNOWN_DERIVATIVE = 0.5
"""With this, the envelope's own decay is taken for the damping."""
_EXCITATION_WORDS = {"force", "hammer", "drive", "base"}
_MOST_CHANNELS_TRIED = 4
_AMPLE_RANGE = 30.0
_SAME_LEVEL_RATIO = 1.15


@dataclass(frozen=True, eq=False, repr=False)
class Backbone:
    """How one mode's frequency and damping follow its amplitude. Iterate over it for its lines.

    Attributes
    ----------
    lines : tuple of BackboneLine
        From the largest amplitude down.
    channel : Channel
        The response that was measured, with the unit of the amplitudes.
    method : {"ring-down", "sine", "noise"}
    torque_nm : float or None
    assembly : str or None
    file : str or None
        Of a ring-down that was read from one.
    """

    lines: tuple[BackboneLine, ...]
    channel: Channel
    method: Method
    torque_nm: float | None = None
    assembly: str | None = None
    file: str | None = None

    def __post_init__(self) -> None:
        falling = sorted(self.lines, key=lambda line: -line.amplitude)
        object.__setattr__(self, "lines", tuple(falling))

    @property
    def amplitudes(self) -> Floats:
        """Shape (lines,), in the channel's unit."""
        return np.array([line.amplitude for line in self])

    @property
    def frequencies_hz(self) -> Floats:
        """Shape (lines,)."""
        return np.array([line.frequency_hz for line in self])

    @property
    def damping_ratios(self) -> Floats:
        """Shape (lines,)."""
        return np.array([line.damping_ratio for line in self])

    def __iter__(self) -> Iterator[BackboneLine]:
        return iter(self.lines)

    def __len__(self) -> int:
        return len(self.lines)

    def __repr__(self) -> str:
        first, last = self.lines[0], self.lines[-1]
        return (
            f"<Backbone by {self.method} of {self.channel}: {len(self)} lines, from "
            f"{first.frequency_hz:.6g} Hz at {first.amplitude:.3g} "
            f"to {last.frequency_hz:.6g} Hz at {last.amplitude:.3g}>"
        )


def from_ring_down(record: TimeRecord, frequency_hz: float, channel: str | None) -> Backbone:
    """Of the first response that covers an ample range of amplitude, or else the widest."""
    if frequency_hz > 0.45 * record.sample_rate_hz:
        raise BadInputError(
            f"at {record.sample_rate_hz:g} S/s it cannot hold a mode at {frequency_hz:g} Hz"
        )
    rows = sorted(_clearest(record, frequency_hz, channel)[:_MOST_CHANNELS_TRIED])
    forces = [n for n, each in enumerate(record.channels) if _is_excitation(each) and n not in rows]
    is_usable = forces and np.isfinite(record.samples[forces[0]]).all()
    force = record.samples[forces[0]].astype(np.float64) if is_usable else None
    found, causes = [], []
    for row in rows:
        chosen, samples = record.channels[row], record.samples[row].astype(np.float64)
        derivative = _DERIVATIVES.get(chosen.unit or "", _UNKNOWN_DERIVATIVE)
        try:
            lines = ring_down_lines(samples, record.sample_rate_hz, frequency_hz, derivative, force)
        except InvalidMeasurementError as error:
            causes.append(f"channel '{chosen.name}': {error}")
            continue
        found.append(Backbone(tuple(lines), chosen, "ring-down"))
        if amplitude_range(lines) >= _AMPLE_RANGE:
            break
    if not found:
        raise ModelError("; ".join(causes))
    return max(found, key=lambda each: amplitude_range(each.lines))


def _clearest(record: TimeRecord, frequency_hz: float, channel: str | None) -> list[int]:
    """The rows that may hold the mode, those with the clearest peak near it first."""
    if channel is not None:
        return [find_channel(channel, [each.name for each in record.channels])]
    responses = [row for row, role in enumerate(infer_roles(record)) if role == "response"]
    rows = [row for row in responses if not _is_excitation(record.channels[row])] or responses
    if not rows:
        raise BadInputError("it has no channel of vibration")
    if len(rows) <= _MOST_CHANNELS_TRIED:
        return rows
    ratios = np.fft.rfftfreq(record.samples.shape[1], 1 / record.sample_rate_hz) / frequency_hz
    is_near = np.abs(ratios - 1) < SEARCH_RATIO

    def clarity(row: int) -> float:
        sizes = np.abs(np.fft.rfft(np.nan_to_num(record.samples[row], posinf=0, neginf=0)))
        return float(sizes[is_near].max(initial=0) / (np.median(sizes) or np.inf))

    return sorted(rows, key=clarity, reverse=True)


def _is_excitation(channel: Channel) -> bool:
    is_named = bool(_EXCITATION_WORDS & set(name_key(channel.name).split("_")))
    return channel.role == "reference" or channel.unit == "N" or (is_named and not channel.role)


def from_sine(record: FrequencyRecord, frequency_hz: float, channel: str | None) -> Backbone:
    """One line, by default of the response that moves most near the frequency."""
    if record.level_rms is None:
        raise BadInputError(
            "a frequency response that does not state its level has no amplitude: use a stepped "
            "sine's record, or the time signals"
        )
    if channel is None:
        is_near = np.abs(record.frequencies_hz / frequency_hz - 1) < SEARCH_RATIO
        row = int(np.nan_to_num(np.abs(record.values[:, is_near])).max(axis=1, initial=0).argmax())
    else:
        row = find_channel(channel, [each.name for each in record.channels])
    line = sine_line(record.frequencies_hz, record.values[row], record.level_rms, frequency_hz)
    ratio = record.channels[row]
    unit = split_ratio(ratio.unit, record.reference.unit if record.reference else None)[0]
    return Backbone((line,), replace(ratio, unit=unit), "sine")


def by_level(records: Sequence[TimeRecord]) -> list[list[TimeRecord]]:
    """Records of steady noise, grouped by the RMS of their reference or else first response."""
    levels = np.array([_first_signal(record).std() for record in records])
    order = np.argsort(levels)
    steps = np.flatnonzero(levels[order][1:] > _SAME_LEVEL_RATIO * levels[order][:-1]) + 1
    return [[records[n] for n in order[a:b]] for a, b in pairwise([0, *steps, len(records)])]


def _first_signal(record: TimeRecord) -> Floats:
    arranged = arrange(record)
    assert isinstance(arranged, TimeRecord)
    return np.asarray(arranged.samples[0], np.float64)


def from_noise(records: Sequence[TimeRecord], frequency_hz: float, channel: str | None) -> Backbone:
    """One line from records at one level, by default of the response that the mode moves most."""
    modes = identify(records)
    mode = min(modes, key=lambda each: abs(each.frequency_hz - frequency_hz))
    if abs(mode.frequency_hz / frequency_hz - 1) > SEARCH_RATIO:
        raise ModelError(f"no mode lies within {100 * SEARCH_RATIO:g} % of {frequency_hz:g} Hz")
    if channel is None:
        channel = modes.channels[0 if mode.shape is None else int(abs(mode.shape).argmax())].name
    squares = []
    for record in records:
        row = find_channel(channel, [each.name for each in record.channels])
        samples, rate_hz = record.samples[row].astype(np.float64), record.sample_rate_hz
        squares.append(modal_rms(samples, rate_hz, mode.frequency_hz, mode.damping_ratio) ** 2)
    line = BackboneLine(
        amplitude=float(np.sqrt(2 * np.mean(squares))),
        frequency_hz=mode.frequency_hz,
        uncertainty_hz=mode.uncertainty_hz,
        damping_ratio=mode.damping_ratio,
        damping_uncertainty=mode.damping_uncertainty,
    )
    return Backbone((line,), records[-1].channels[row], "noise")
