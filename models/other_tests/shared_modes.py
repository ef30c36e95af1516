"""Features of a record from another kind of test: the frequencies of the modes that both show.

The sizes of the modes, their damping and the spectrum between them all depend on where and how
hard the structure was excited, so they are neither used to find the modes nor judged.
"""

import math
from dataclasses import replace

import numpy as np

from boltwatch.models.arrays import Complexes, Floats, Mask
from boltwatch.models.channels import ChannelChoice
from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.extraction.responses import ResponseSource
from boltwatch.models.extraction.signals import SignalSource
from boltwatch.models.extraction.spectral import SpectralExtractor, scaled
from boltwatch.models.features import Features
from boltwatch.models.modal.lines import TINY, Lines
from boltwatch.models.modal.tracking import KnownModes, track_modes
from boltwatch.records.hits import find_flaw, onset
from boltwatch.records.names import name_key
from boltwatch.records.record import FrequencyRecord, TimeRecord

AMPLITUDE_SCATTER, AMPLITUDE_SCATTER_PER_DAMPING = 4e-4, 0.1
"""How far another amplitude moves a frequency, as a standard deviation. The friction that moves it
also damps it, so a mode with little damping has little room to move."""
FEWEST_SHARED, LEAST_SHARED_SHARE = 2, 1 / 3
STRANGE_RISE, DOUBTFUL_FALL = 0.015, 0.01
"""A peak so far from its mode, while most others are near theirs, may be some other mode's. A
smaller fall may be a slight loosening, whose effect on the other modes hides in their scatter."""
LONE_RATIO = 15.0
"""A joint that lowers some modes far lowers another too, if by this many times less."""
_BAND_BEYOND_MODES = 1.4
_ANY_SIZE = 1e-30


def shared_features(
    record: TimeRecord | FrequencyRecord, extractor: SpectralExtractor, known: ChannelChoice
) -> Features:
    """Raises `InvalidMeasurementError` for a bad hit, or if too few modes are shared."""
    modes = extractor.modes
    if not modes.poles_hz.size:
        raise InvalidMeasurementError(
            "this is another kind of test than the baseline's, which watches no mode that the two "
            "could share: train a baseline on records like this one"
        )
    lines = _lines(record, _BAND_BEYOND_MODES * abs(modes.poles_hz[-1]))
    scales = np.median(np.abs(lines.responses), axis=1) + TINY
    names = tuple(each.name for each in record.channels if each.role != "reference")
    low_hz, high_hz = lines.frequencies_hz[[0, -1]]
    in_band = (modes.poles_hz.real > low_hz) & (modes.poles_hz.real < high_hz)
    shapes = _usual_shapes(extractor, known, names)
    sought = _of_any_size(modes, None if shapes is None else shapes / scales, lines).take(in_band)
    tracked = track_modes(scaled(lines, scales), sought, may_be_unexcited=True)

    poles_hz = np.full(len(in_band), np.nan, np.complex128)
    uncertainties_hz = np.full(len(in_band), np.nan)
    poles_hz[in_band], uncertainties_hz[in_band] = tracked.poles_hz, tracked.fits.uncertainties_hz
    usual_hz = np.abs(modes.poles_hz)
    usual_damping = np.abs(modes.poles_hz.imag) / usual_hz
    scatters = np.hypot(AMPLITUDE_SCATTER, AMPLITUDE_SCATTER_PER_DAMPING * usual_damping)
    shifts = np.log(np.abs(poles_hz) / usual_hz)
    sure_falls = -shifts - 2 * np.hypot(uncertainties_hz / usual_hz, scatters)
    doubtful = _stand_out(sure_falls, DOUBTFUL_FALL, LONE_RATIO)
    poles_hz[doubtful | _stand_out(shifts, STRANGE_RISE)] = np.nan
    shown = np.isfinite(poles_hz)
    _check_enough(shown, modes)
    unseen = f"; this test does not show {modes.describe(~shown)}" if not shown.all() else ""
    return Features(
        frequencies_hz=np.abs(poles_hz),
        damping_ratios=np.abs(poles_hz.imag) / np.abs(poles_hz),
        uncertainties_hz=np.where(shown, uncertainties_hz, np.nan),
        conditions=record.conditions,
        responses=names,
        notes=(f"judged on the frequencies of the modes that it shares with the baseline{unseen}",),
        doubt=_describe_doubt(modes, doubtful) if doubtful.any() else None,
        kind=record.kind,
        other_test_scatters=scatters,
    )


def _lines(record: TimeRecord | FrequencyRecord, highest_hz: float) -> Lines:
    if isinstance(record, FrequencyRecord):
        return ResponseSource.like(record).up_to(highest_hz).lines(record)
    source = SignalSource.like(record).up_to(highest_hz)
    if source.is_steady:
        return source.knowing([record]).lines(record)
    if flaw := find_flaw(record):
        raise InvalidMeasurementError(f"the hit is rejected because {flaw}")
    if record.has_reference:
        return source.lines(record)
    # From the blow on, a ring-down is an impulse response, whose phase is known.
    start = min(*map(onset, record.samples), record.samples.shape[1] // 2)
    ringing = replace(record, samples=record.samples[:, start:])
    return replace(source.lines(ringing), is_output_only=False)


def _usual_shapes(
    extractor: SpectralExtractor, known: ChannelChoice, names: tuple[str, ...]
) -> Complexes | None:
    """At these responses and in SI units, if the baseline has them all. They tell modes apart."""
    usual = [name_key(name) for name in known.response_names]
    if extractor.modes.shapes is None or not names[1:] or not {*map(name_key, names)} <= {*usual}:
        return None
    columns = [usual.index(name_key(name)) for name in names]
    return (extractor.modes.shapes * extractor.scales)[:, columns]


def _of_any_size(modes: KnownModes, shapes: Complexes | None, lines: Lines) -> KnownModes:
    """A fit without phase gives one size for all responses."""
    sizes = np.ones((len(modes.poles_hz), len(lines.responses) if lines.has_phase else 1))
    return replace(
        modes,
        residues=sizes,
        weakest_residues=_ANY_SIZE * sizes,
        noises=sizes / _ANY_SIZE,
        shapes=shapes,
    )


def _stand_out(moves: Floats, least: float, ratio: float = 1.0) -> Mask:
    """The few that exceed `least`, and `ratio` times all the rest.

    Where a test leaves a mode out, it may bring out a neighbour that the baseline never saw.
    """
    is_far, is_near = moves > least, moves <= least
    is_alone = moves > ratio * moves[is_near].max(initial=0)
    return np.asarray(is_far & is_alone & (is_near.sum() >= is_far.sum()))


def _describe_doubt(modes: KnownModes, doubtful: Mask) -> str:
    return (
        f"there is a peak below {modes.describe(doubtful)} and none there, while the other "
        "modes have not moved. That mode has fallen, or this test brings out another in its "
        "place: excite the structure at another point, or run the baseline's own test"
    )


def _check_enough(shown: Mask, modes: KnownModes) -> None:
    dependable = max(int(modes.dependable.sum()), 1)
    needed = min(max(FEWEST_SHARED, math.ceil(LEAST_SHARED_SHARE * dependable)), dependable)
    if shown.sum() < needed:
        raise InvalidMeasurementError(
            f"this is another kind of test than the baseline's, and shows {shown.sum()} of its "
            f"modes where {needed} are needed: it lacks {modes.describe(~shown)}. Check the "
            "sensors and the structure, and excite it at another place or over a wider band"
        )
