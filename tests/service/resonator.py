"""A bench's rig that is sent frequency responses, whose modes lie where a test puts them."""

import numpy as np

from boltwatch.records.format import MEDIA_TYPE, encode_record
from boltwatch.records.record import Channel, FrequencyRecord
from tests.service.bench import RIG

MODES_HZ = np.array([80.0, 210.0, 390.0])
LINES_HZ = np.arange(1.0, 501.0)
LOOSE_HZ = 382.0


class Resonator:
    def __init__(self, bench, sensors=1):
        self.bench = bench
        self._random = np.random.default_rng(0)
        self._channels = tuple(Channel(f"sensor {number}") for number in range(1, sensors + 1))
        places = np.arange(1, sensors + 1) / (sensors + 0.3)
        self._shapes = np.sin(np.outer(places, [0.5, 1.5, 2.5]) * np.pi)

    def send(self, count=1, third_hz=MODES_HZ[2], apart_s=2.5, **params):
        """Return the last result."""
        ratios = LINES_HZ / np.array([*MODES_HZ[:2], third_hz])[:, None]
        clean = self._shapes @ (1 / (1 - ratios**2 + 0.02j * ratios))
        for _ in range(count):
            self.bench.clock.advance(apart_s)
            values = clean + 0.01 * self._random.normal(size=(*clean.shape, 2)) @ [1, 1j]
            body = encode_record(FrequencyRecord(self._channels, LINES_HZ, values))
            reply = self.bench.client.post(
                f"{RIG}/segments", content=body, headers={"Content-Type": MEDIA_TYPE}, params=params
            )
        return reply.json() if reply.raise_for_status().content else None

    def commission(self, third_hz=MODES_HZ[2], **request):
        self.bench.post(f"{RIG}/baselines", segments=20, **request)
        self.send(20, third_hz)
        self.bench.run_jobs()
        return self


def third_peak_hz(frequencies_hz, magnitudes):
    is_near = np.array(frequencies_hz) > 300
    return np.array(frequencies_hz)[is_near][np.argmax(np.array(magnitudes)[is_near])]
