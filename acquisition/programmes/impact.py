"""An impact test: wait for a blow, record it from just before, and keep it if it is sound.

Each accepted hit is one record, whole and without a window, so that it can be judged by itself,
averaged with the others of its test, or read as a ring-down.
"""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.programmes.hit_count import Hits
from boltwatch.acquisition.programmes.interface import Stage, Steps
from boltwatch.acquisition.programmes.settings import Excitation
from boltwatch.records.hits import find_flaw, onset
from boltwatch.records.record import TimeRecord

PRE_TRIGGER_SHARE = 0.02
"""Of the record."""
_NOISE_SIGMAS = 8.0
"""Gaussian noise passes this once in 10^15 samples."""
_LEAST_OF_FULL_SCALE = 0.002
"""Swinging a hammer, or putting it down gently, stays under this."""
_NOISE_S = 0.25
_TEST_LAPSES_S = 600.0
"""After so long without a hit, the next one begins a new test."""

_Samples = NDArray[np.float32]


@dataclass(frozen=True)
class ImpactTest:
    excitation: Excitation
    segment_s: float
    drive: None = None

    def run(self, stage: Stage) -> Steps:
        hits = Hits(wanted=self.excitation.hits)
        trigger = _Trigger(stage, self.excitation, self.segment_s)
        while True:
            stage.await_hits(hits)
            if not (yield from trigger.wait(_TEST_LAPSES_S)):
                hits = Hits(wanted=hits.wanted)
                continue
            stage.await_hits(hits.model_copy(update={"is_recording": True}))
            record = yield from trigger.record()
            if flaw := find_flaw(record):
                hits = hits.model_copy(update={"rejection": flaw})
            else:
                hits = Hits(accepted=hits.accepted % hits.wanted + 1, wanted=hits.wanted)
                stage.await_hits(hits)
                yield record


class _Trigger:
    """Watches the first channel: the hammer, or a response where the hammer is not measured."""

    def __init__(self, stage: Stage, excitation: Excitation, segment_s: float) -> None:
        self._stage = stage
        self._channels, self._rate_hz = stage.channels, stage.sample_rate_hz
        self._level = excitation.trigger_level
        self._length = round(segment_s * self._rate_hz)
        pre_trigger_s = excitation.pre_trigger_s or PRE_TRIGGER_SHARE * segment_s
        self._before = max(round(pre_trigger_s * self._rate_hz), 1)
        self._past = max(self._before, round(_NOISE_S * self._rate_hz), 64)
        self._held = np.empty((len(self._channels), 0), np.float32)

    def wait(self, longest_s: float) -> Generator[None, None, bool]:
        """Whether a blow came. What is held then begins with the pre-trigger."""
        waited = 0
        while waited < longest_s * self._rate_hz:
            past, block = self._held[:, -self._past :], self._stage.read_block()
            self._held = np.hstack([past, block])
            waited += block.shape[1]
            if past.shape[1] == self._past and (over := self._crossings(past[0], block[0])).size:
                self._held = self._held[:, self._past + over[0] - self._before :]
                return True
            yield None
        return False

    def record(self) -> Generator[None, None, TimeRecord]:
        yield from self._fill()
        # A slight bump may have set it off, shortly before the blow itself.
        if (late := onset(self._held[0, : self._length]) - self._before) > self._before:
            self._held = self._held[:, late:]
            yield from self._fill()
        samples = np.ascontiguousarray(self._held[:, : self._length])
        return TimeRecord(self._channels, samples, self._rate_hz, excitation="impact")

    def _crossings(self, past: _Samples, block: _Samples) -> NDArray[np.intp]:
        rest = np.median(past)
        least = _LEAST_OF_FULL_SCALE * (self._channels[0].full_scale or 0)
        level = self._level or max(_NOISE_SIGMAS * float(past.std()), least)
        if np.abs(past - rest).max() > level:  # It is the last blow's ringing that passes.
            return np.empty(0, np.intp)
        return np.flatnonzero(np.abs(block - rest) > level)

    def _fill(self) -> Generator[None, None, None]:
        blocks, count = [self._held], self._held.shape[1]
        while count < self._length:
            yield None
            blocks.append(self._stage.read_block())
            count += blocks[-1].shape[1]
        self._held = np.hstack(blocks)
