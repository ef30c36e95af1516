"""What makes the record of one hammer blow unfit to use, whether it is live or from a file."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from boltwatch.records.record import TimeRecord

ONSET_SHARE = 0.1
"""Of a channel's peak. A blow begins there, and a second one counts from there."""
OVERLOAD_SHARE = 0.98
"""Of full scale."""
RINGING_SHARE = 0.1
"""The most motion before a blow, over that just after it."""
_FLAT_TOP_SAMPLES = 3
_PULSE_LENGTHS, _FILTER_SAMPLES = 2, 12
"""A pulse's own ringing, in the hammer and the converter's filter, ends within the sum of these."""
_BOUNCE_S = 0.25
_FEWEST_QUIET_SAMPLES = 16
_EARLY_SHARE = 0.1
"""Of the record: how much of the ring-down counts as just after the blow."""
_ANSWER_RATIO = 2.0
_SECOND_TAP_RATIO = 2.5
"""Of a response's peak to the highest in the tenth of the record before. Beats stay under it."""
_PIECES_LOOKED_BACK = 8
_PULSE_POWER_SHARE, _PULSE_TIME_SHARE = 0.5, 0.005


def deviations(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """How far each sample of a channel is from its resting value."""
    few = np.sort(samples[:: len(samples) // 1024 + 1])
    return np.asarray(np.abs(samples - (few[(len(few) - 1) // 2] + few[len(few) // 2]) / 2))


def onset(samples: NDArray[np.float32]) -> int:
    """The sample at which a channel first shows the blow."""
    sizes = deviations(samples)
    return int(np.argmax(sizes >= ONSET_SHARE * sizes.max()))


def begins_suddenly(samples: NDArray[np.float32]) -> bool:
    """Whether a channel is quiet, and then at once far livelier."""
    levels = _before_and_after(samples[None], onset(samples))
    return levels is not None and bool(levels[1] > _ANSWER_RATIO**2 * levels[0])


def is_pulse(samples: NDArray[np.float32]) -> bool:
    """Whether a channel holds brief pushes in one direction, as a hammer's force does."""
    sizes = deviations(samples)
    pushes = samples[sizes >= 2 * ONSET_SHARE * sizes.max()].astype(np.float64) - samples.mean()
    if not 0 < len(pushes) <= max(_PULSE_TIME_SHARE * len(samples), _FILTER_SAMPLES):
        return False
    is_one_way = abs(pushes.sum()) > 0.7 * np.abs(pushes).sum()
    return bool(is_one_way and pushes @ pushes > _PULSE_POWER_SHARE * len(samples) * samples.var())


def find_flaw(hit: TimeRecord) -> str | None:
    """Why the hit should not be used, and what to do about it; None if it is sound.

    Its channels are those of vibration, with the hammer first and marked as the reference if it
    was measured.
    """
    if not np.isfinite(hit.samples).all():
        return "it holds values that are not numbers"
    for channel, samples in zip(hit.channels, hit.samples, strict=True):
        if _is_overloaded(samples, channel.full_scale):
            return f"it overloaded '{channel.name}': hit more softly"
    responses = hit.samples[int(hit.has_reference) :]
    start = onset(hit.samples[0]) if hit.has_reference else min(map(onset, responses))
    if hit.has_reference and (flaw := _second_pulse(hit.samples[0], start, hit.sample_rate_hz)):
        return flaw
    if flaw := _unrest(responses, start):
        return flaw
    if not hit.has_reference and all(_rises_again(each[start:]) for each in responses):
        return "another blow came before its record had ended: wait longer"
    return None


def _is_overloaded(samples: NDArray[np.float32], full_scale: float | None) -> bool:
    sizes = np.abs(samples)
    if full_scale:
        return bool(sizes.max() >= OVERLOAD_SHARE * full_scale)
    top = int(sizes.argmax())
    flat = samples[top : top + _FLAT_TOP_SAMPLES] == samples[top]
    # Coarse steps flatten a top too, but do not let it be reached in a great stride.
    is_abrupt = top > 0 and sizes[top - 1] < (1 - ONSET_SHARE / 5) * sizes[top]
    return bool(flat.sum() == _FLAT_TOP_SAMPLES and is_abrupt)


def _second_pulse(force: NDArray[np.float32], start: int, sample_rate_hz: float) -> str | None:
    sizes = deviations(force)[start:]
    is_high = sizes >= ONSET_SHARE * sizes.max()
    end = _PULSE_LENGTHS * int(is_high.argmin()) + _FILTER_SAMPLES
    if not is_high[end:].any():
        return None
    delay_s = (end + int(is_high[end:].argmax())) / sample_rate_hz
    if delay_s > _BOUNCE_S:
        return f"another blow came {delay_s:.2g} s after it, within its record: wait longer"
    return f"it was a double hit, {1000 * delay_s:.0f} ms apart: let the hammer spring back"


def _unrest(responses: NDArray[np.float32], start: int) -> str | None:
    """By the channel that shows the blow best, since another may lie at a node."""
    if (levels := _before_and_after(responses, start)) is None:
        return None
    rms_before, rms_after = levels
    if (rms_before <= RINGING_SHARE * rms_after).any():
        return None
    if (rms_after < _ANSWER_RATIO * rms_before).all():
        return "the structure hardly answered it: let it come to rest, and hit it harder"
    return "the structure was still moving before it: wait longer, or hit harder"


def _before_and_after(responses: NDArray[np.float32], start: int) -> NDArray[np.float32] | None:
    """Each channel's RMS, shape (2, channels); None if too little comes before the blow."""
    quiet = start - max(start // 8, 4)  # The blow's foot comes before its onset.
    if quiet < _FEWEST_QUIET_SAMPLES:
        return None
    centred = responses - responses.mean(axis=1, keepdims=True)
    early = centred[:, start : start + max(round(_EARLY_SHARE * centred.shape[1]), 1)]
    before = centred[:, max(quiet - early.shape[1], 0) : quiet]
    return np.asarray(np.sqrt([np.mean(each**2, axis=1) for each in (before, early)]))


def _rises_again(ringing: NDArray[np.float32]) -> bool:
    count = round(_PIECES_LOOKED_BACK / _EARLY_SHARE)
    if len(ringing) < count:
        return False
    peaks = deviations(ringing)[: len(ringing) // count * count].reshape(count, -1).max(axis=1)
    before = sliding_window_view(peaks[:-1], _PIECES_LOOKED_BACK).max(axis=1)
    least = np.maximum(_SECOND_TAP_RATIO * before, ONSET_SHARE * before[0])
    return bool((peaks[_PIECES_LOOKED_BACK:] > least).any())
