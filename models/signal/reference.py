"""Finds out which channel, if any, measures the excitation.

A response rises with the other channels at their resonances. An excitation runs level through
them, or dips, and yet the others follow it. Taking a response for the excitation turns its
antiresonances into false modes, whereas the opposite mistake only costs precision. So without
evidence of an excitation, all channels are responses.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from boltwatch.models.signal.survey import RANGE_DB, Survey
from boltwatch.records.names import name_key
from boltwatch.records.record import Channel, TimeRecord

MOST_SHARED = 0.45
"""Of the others' resonances. A table or a stinger feels the structure, so it is never 0."""
MOST_SHARED_IF_FIRST = 0.6
MOST_SHARED_IF_NAMED = 0.75
PEAKY_POWER_SHARE = 0.5
"""A channel with this much of its power in peaks is allowed three quarters of these."""
MOST_UNSHARED_POWER = 0.35
LEAST_COHERENCE = 0.35
SINE_SHARE = 0.99
MOST_NODES = 2
"""How many resonances a response may miss by chance."""
FLAT_DB, FLATTER_RATIO = 3.0, 2.0
"""The most that a flat spectrum varies, and how many times as much the other channels must."""
PULSE_FOOT, LONGEST_PULSE_SHARE = 0.1, 0.02
"""Above the first share of its peak, a pulse keeps one sign, for at most the second of a record."""
_SMOOTHED_BANDS = 8
_COARSENINGS = (1, 8)
"""A periodic excitation is a comb of lines, which is level only when seen from further off."""
_FORCE_WORDS = {"force", "hammer", "kraft"}
_INPUT_WORDS = {"base", "table", "shaker", "drive", "excitation", "input", "ref", "reference"}


@dataclass(frozen=True)
class FoundReference:
    row: int | None
    reason: str


def find_reference(records: Sequence[TimeRecord], rows: Sequence[int]) -> FoundReference:
    """Among these `rows` of vibration, of which those with no stated role may be chosen."""
    channels = [records[0].channels[row] for row in rows]
    found = _choose(channels, Survey.of(records, rows))
    if found.row is None:
        return FoundReference(None, f"no channel was taken as the reference, since {found.reason}")
    name = channels[found.row].name
    return FoundReference(
        rows[found.row], f"'{name}' was taken as the reference, since {found.reason}"
    )


def _choose(channels: Sequence[Channel], survey: Survey | None) -> FoundReference:
    free = [row for row, channel in enumerate(channels) if channel.role is None]
    first = free[0]
    force = _only(free, [_is_force(channel) for channel in channels])
    named = _only(free, [_is_input(channel) for channel in channels])
    if named is None:
        named = _only(free, [channel.unit == "V" for channel in channels])
    if force == first:
        return FoundReference(force, "it measures a force")
    marked = named if force is None else force
    if survey and _is_sine_or_copy(survey, first):
        why = "it comes first" if marked is None else "its name or unit says so"
        row = first if marked is None else marked
        return FoundReference(row, f"{why}, and no resonance shows to check that by")
    if survey is None or not survey.peaks:
        return _without_resonances(survey, free, marked)

    allowances = {first: MOST_SHARED_IF_FIRST} | dict.fromkeys(free[1:], MOST_SHARED)
    allowances |= {row: MOST_SHARED_IF_NAMED for row in (force, named) if row is not None}
    for factor in _COARSENINGS if _is_comb(survey, first) else _COARSENINGS[:1]:
        coarser = replace(survey, narrowest_lines=factor * survey.narrowest_lines)
        margins = {row: _margin(coarser, row, allowed) for row, allowed in allowances.items()}
        for row in sorted(margins, key=margins.__getitem__, reverse=True):
            if margins[row] <= 0 or not _is_followed(coarser, row):
                continue
            if row in (force, named) or _is_more_than_a_node(coarser, row):
                return FoundReference(row, "the others follow it, and resonate where it does not")
    if force is not None and _is_followed(survey, force):
        return FoundReference(force, "it measures a force")
    return FoundReference(None, "none drives the others without sharing their resonances")


def _without_resonances(
    survey: Survey | None, free: Sequence[int], marked: int | None
) -> FoundReference:
    if marked is not None:
        return FoundReference(marked, "its name or unit says so")
    for row in free:
        if survey and _is_plain(survey, row) and _is_followed(survey, row):
            return FoundReference(row, "the others follow it, and it alone is flat or a pulse")
    return FoundReference(None, "no name, unit or spectrum marks one as the excitation")


def _margin(survey: Survey, row: int, allowance: float) -> float:
    """How much more of the others' resonances this channel could share, and be the excitation."""
    theirs = [peak for peak in survey.peaks if peak.row != row]
    own = [peak for peak in survey.peaks if peak.row == row]
    # An excitation passes its own strong peaks on.
    unshared = sum(peak.power_share * (1 - np.delete(peak.shares, row).max()) for peak in own)
    if not theirs or unshared > MOST_UNSHARED_POWER:
        return 0.0
    if sum(peak.power_share for peak in own) > PEAKY_POWER_SHARE:
        allowance *= 0.75
    sizes = [peak.power_share**0.5 for peak in theirs]
    return allowance - float(np.average([peak.shares[row] for peak in theirs], weights=sizes))


def _is_followed(survey: Survey, row: int) -> bool:
    """Whether another channel is coherent with it where that is strong. A dead one is level too."""
    powers = np.delete(survey.powers, row, axis=0)
    coherences = np.delete(survey.coherences(row), row, axis=0)
    strongest = np.argsort(powers, axis=1)[:, -(powers.shape[1] // 5 + 1) :]
    typical = np.median(np.take_along_axis(coherences, strongest, axis=1), axis=1)
    at_tones = np.average(coherences, axis=1, weights=powers)
    return bool(max(typical.max(), at_tones.max()) > LEAST_COHERENCE)


def _is_plain(survey: Survey, row: int) -> bool:
    return _is_flat(survey, row) or _is_pulse(survey, row)


def _is_pulse(survey: Survey, row: int) -> bool:
    """Whether it alone is one short push, as a hammer's is. A soft tip's spectrum is not flat."""
    samples = fft.irfft(survey.lines[0])
    peaks = np.take_along_axis(samples, np.abs(samples).argmax(axis=1, keepdims=True), axis=1)
    shares = samples / peaks
    are_short = (shares > PULSE_FOOT).mean(axis=1) < LONGEST_PULSE_SHARE
    return bool(np.flatnonzero(are_short & (shares.min(axis=1) > -PULSE_FOOT)).tolist() == [row])


def _is_flat(survey: Survey, row: int) -> bool:
    """Whether it alone is level, as noise or a pulse is, wherever the others respond."""
    levels_db = 10 * np.log10(survey.powers)
    others_db = np.delete(levels_db, row, axis=0).mean(axis=0)
    heard_db = levels_db[:, others_db > others_db.max(initial=-np.inf) - RANGE_DB]
    if heard_db.shape[1] < 2 * _SMOOTHED_BANDS:
        return False
    smooth_db = sliding_window_view(heard_db, _SMOOTHED_BANDS, axis=1).mean(axis=2)
    spreads_db = np.ptp(np.percentile(smooth_db, [3, 97], axis=1), axis=0)
    return bool(spreads_db[row] < min(FLAT_DB, np.delete(spreads_db, row).min() / FLATTER_RATIO))


def _is_more_than_a_node(survey: Survey, row: int) -> bool:
    """A response, too, runs level through a resonance or two, and so more evidence is needed."""
    missed = Counter(peak.row for peak in survey.peaks if peak.shares[row] < MOST_SHARED_IF_FIRST)
    return max(missed.values(), default=0) > MOST_NODES or _is_plain(survey, row)


def _is_comb(survey: Survey, row: int) -> bool:
    return sum(peak.row == row for peak in survey.peaks) >= 12


def _is_sine_or_copy(survey: Survey, row: int) -> bool:
    """Neither says anything of resonances, and both are refused later with their cause."""
    lines = survey.lines[0]
    if any(np.array_equal(other, lines[row]) for other in np.delete(lines, row, axis=0)):
        return True
    powers = np.abs(lines[row]) ** 2
    top = int(powers.argmax())
    return bool(powers[max(top - 12, 0) : top + 13].sum() > SINE_SHARE * powers.sum())


def _only(free: Sequence[int], marks: Sequence[bool]) -> int | None:
    """The one channel with a mark. A mark that several bear says nothing."""
    marked = [row for row, is_marked in enumerate(marks) if is_marked]
    return marked[0] if len(marked) == 1 and marked[0] in free else None


def _is_force(channel: Channel) -> bool:
    return channel.unit == "N" or not _FORCE_WORDS.isdisjoint(name_key(channel.name).split("_"))


def _is_input(channel: Channel) -> bool:
    return not _INPUT_WORDS.isdisjoint(name_key(channel.name).split("_"))
