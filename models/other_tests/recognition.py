"""Tell a record of another kind of test than the baseline's, and arrange it by what it shows.

Tests differ in whether they give time records or frequency responses, in whether they strike or
excite steadily, and in whether a blow's force is measured. A record of the baseline's own kind
that lacks a channel, or has a faulty one, must stay a fault.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from boltwatch.models.channels import ChannelChoice, arrange
from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.extraction.signals import STEADY_BURSTINESS
from boltwatch.models.extraction.spectral import Source
from boltwatch.models.signal.checks import LARGEST_VALUE
from boltwatch.models.signal.reference import find_reference
from boltwatch.records.hits import begins_suddenly, is_pulse, onset
from boltwatch.records.inference import burstiness, infer_excitation, vibrating_rows
from boltwatch.records.names import name_key
from boltwatch.records.record import Channel, Excitation, FrequencyRecord, Record, Role, TimeRecord
from boltwatch.records.thermometers import with_thermometers

_PIECES, _STEADY_RATIO = 64, 30.0
"""A channel is quiet before a blow or after it, so none hides where no piece has this many times
the power of the first or the last. A sharp mode's lulls between those say nothing."""


def of_another_test(
    record: Record, source: Source, known: ChannelChoice
) -> TimeRecord | FrequencyRecord | None:
    """The record with its own reference first, or None if it is to be judged as usual."""
    other: Record | None = None
    if isinstance(record, FrequencyRecord):
        # Magnitudes that say nothing of themselves may be any spectrum, with a machine's tones.
        is_response = record.excitation is not None or np.iscomplexobj(record.values)
        other = record if is_response and source.kind == "time" else None
    elif isinstance(record, TimeRecord) and record.samples.shape[1] >= 2 * _PIECES:
        other = _other_signals(record, source, known)
    arranged = other and arrange(other)
    return arranged if isinstance(arranged, TimeRecord | FrequencyRecord) else None


def _other_signals(record: TimeRecord, source: Source, known: ChannelChoice) -> TimeRecord | None:
    was_shaken = source.kind == "time" and source.is_steady
    if record.excitation not in (None, "noise", "impact") or (was_shaken and _is_steady(record)):
        return None
    record = with_thermometers(record)
    rows = vibrating_rows(record)
    if not (rows and all(np.abs(record.samples[row]).max() < LARGEST_VALUE for row in rows)):
        return None  # The usual checks name what is wrong.
    fits = source.kind == "time" and _has_channels(record, known)
    if not was_shaken and _is_shaken(record, rows):
        return _picked(record, [row for row in rows if not _is_idle_hammer(record, row)], "noise")
    if fits and not source.is_steady:
        return None
    if fits and not (record.excitation or any(begins_suddenly(record.samples[r]) for r in rows)):
        return None  # A sharp mode came and went, as it does under noise.
    reference = None if known.reference is None else known.names[known.reference]
    hit = _as_hit(record, rows, reference if fits else None)
    if hit is None or (not source.is_steady and hit.has_reference == bool(reference)):
        return None
    if record.excitation == "impact" or hit.has_reference:
        return hit
    if infer_excitation(replace(hit, excitation=None)) != "impact":
        return None
    return hit if not fits or _is_tapped(known.arrange(record), source) else None


def _has_channels(record: Record, known: ChannelChoice) -> bool:
    with suppress(InvalidMeasurementError):
        return bool(known.arrange(record))
    return False


def _is_steady(record: TimeRecord) -> bool:
    """A quick test, since every segment of a shaker passes it."""
    if record.excitation:
        return record.excitation == "noise"
    channels, length = record.samples.shape
    pieces = record.samples[:, : length // _PIECES * _PIECES].reshape(channels, _PIECES, -1)
    with np.errstate(all="ignore"):
        powers = np.vecdot(pieces, pieces) - np.einsum("cps->cp", pieces) ** 2 / pieces.shape[2]
        ends = np.minimum(powers[:, :1], powers[:, -1:])
        return bool((powers <= _STEADY_RATIO * ends).all())


def _is_shaken(record: TimeRecord, rows: list[int]) -> bool:
    """A sharp mode comes and goes under noise, so a response may look struck by chance."""
    if record.excitation:
        return record.excitation == "noise"
    if burstiness(record.samples[rows[0]]) >= STEADY_BURSTINESS:
        return False
    is_sudden = any(begins_suddenly(record.samples[row]) for row in rows)
    if not is_sudden and infer_excitation(record) == "noise":
        return True
    # Only the signals may speak: a dead hammer is steady too, and has a reference's name and unit.
    unnamed = replace(record, channels=tuple(Channel(str(n)) for n in range(len(record.channels))))
    return len(rows) > 1 and find_reference([unnamed], rows).row == rows[0]


def _is_idle_hammer(record: TimeRecord, row: int) -> bool:
    """A load cell that drives the structure comes first."""
    return row > 0 and record.channels[row].unit == "N"


def _is_tapped(usual: Record, source: Source) -> bool:
    """Whether the usual excitation is absent, as it is not from a burst or a knock in service."""
    assert isinstance(usual, TimeRecord)
    responses = usual.samples[int(usual.has_reference) :]
    if not any(map(begins_suddenly, responses)):
        return False  # A shaker that is switched off rings down too.
    if usual.has_reference:
        return burstiness(usual.samples[0]) < STEADY_BURSTINESS
    before = responses[:, : max(min(map(onset, responses)) // 2, 2)]
    return not source.machine.has_tones and source.activity.is_quiet(before)


def _as_hit(record: TimeRecord, rows: list[int], usual_reference: str | None) -> TimeRecord | None:
    """The force, if one shows a blow, and the responses. A still shaker's reference is neither."""

    def is_an_input(row: int) -> bool:
        channel = record.channels[row]
        is_usual = name_key(channel.name) == name_key(usual_reference or "")
        return channel.unit == "N" or channel.role == "reference" or is_usual

    # A damped structure's own response may look like a pulse too.
    pulses = [row for row in rows if is_pulse(record.samples[row])] if rows[1:] else []
    force = sorted(pulses, key=lambda row: not is_an_input(row))[:1]
    responses = [row for row in rows if row not in force and not is_an_input(row)]
    if not responses:
        return None
    is_answered = any(begins_suddenly(record.samples[row]) for row in responses)
    if not (is_answered or record.excitation == "impact"):
        force = []  # It is a glitch, or the record began too late to tell.
    hit = _picked(record, force + responses, "impact")
    roles: list[Role] = ["reference" if row in force else "response" for row in force + responses]
    channels = (replace(each, role=role) for each, role in zip(hit.channels, roles, strict=True))
    return replace(hit, channels=tuple(channels))


def _picked(record: TimeRecord, rows: list[int], excitation: Excitation) -> TimeRecord:
    channels = tuple(record.channels[row] for row in rows)
    return replace(record, channels=channels, samples=record.samples[rows], excitation=excitation)
