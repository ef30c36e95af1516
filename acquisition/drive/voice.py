"""Plays a moving sine, and checks all the while that the reference shows it."""

from collections import deque

from boltwatch.acquisition.drive.controller import Stretch
from boltwatch.acquisition.drive.limits import LostFeedbackError
from boltwatch.acquisition.drive.player import Player
from boltwatch.acquisition.drive.readings import Block
from boltwatch.acquisition.drive.regulator import BRIEF_RATIOS, over_level
from boltwatch.acquisition.drive.tone import Tone

_SHORTEST_GLANCE_S, _GLANCE_CYCLES = 0.2, 2


class Voice:
    """Each leg comes with the least RMS that the reference must show at its end."""

    def __init__(self, tone: Tone, player: Player, sample_rate_hz: float) -> None:
        self.tone = tone
        self.end_s = 0.0
        """Of the last leg, in the tone's time."""
        self._player = player
        self._rate_hz = sample_rate_hz
        self._floors: deque[tuple[float, float]] = deque([(0.0, 0.0)])
        """Each is a time, and the least level from then on."""
        self._glance = Stretch(0, overlaps=True)

    @property
    def has_arrived(self) -> bool:
        """Whether the next block to be read lies wholly after the last leg."""
        return self._player.heard_s >= self.end_s

    def glide(self, frequency_hz: float, rms_v: float, duration_s: float, least_rms: float) -> None:
        start_s, self.end_s = self.tone.glide(frequency_hz, rms_v, duration_s)
        on_the_way = min(self._floors[-1][1], least_rms)
        self._floors += [(start_s, on_the_way), (self.end_s, least_rms)]

    def watch(self, block: Block, level_rms: float) -> None:
        """Raise `AbortError` if the reference is far under the drive, or far over the level."""
        heard_s = self._player.heard_s
        glance_s = max(_GLANCE_CYCLES / self.tone.frequency_at(heard_s), _SHORTEST_GLANCE_S)
        self._glance.sample_count = glance_s * self._rate_hz
        if (glance := self._glance.add(block[0])) is None:
            return
        while len(self._floors) > 1 and self._floors[1][0] <= heard_s - len(glance) / self._rate_hz:
            self._floors.popleft()
        written_s = self._player.written_s
        least_rms = min(rms for time_s, rms in self._floors if time_s <= written_s)
        measured = float(glance.std())
        reading = f"the reference reads {measured:.3g} RMS where the drive should give"
        if not measured >= BRIEF_RATIOS[0] * least_rms:
            raise LostFeedbackError(f"{reading} {least_rms:.3g}")
        if measured > BRIEF_RATIOS[1] * level_rms:
            raise over_level(f"{reading} {level_rms:.3g}")
