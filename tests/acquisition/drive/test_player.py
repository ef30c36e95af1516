from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest

from boltwatch.acquisition.backends.simulator.device import SimulatedOutput
from boltwatch.acquisition.drive.limits import AbortError
from boltwatch.acquisition.drive.player import Player
from boltwatch.acquisition.programmes.noise import Noise
from boltwatch.acquisition.programmes.sine import Sine
from tests.waiting import wait_for

RATE_HZ = 1000


class Square:
    """Its size is the level, but for its edges."""

    lag_s = 0

    def __init__(self):
        self._signs = cycle([1.0] * 5 + [-1.0] * 5)

    def take(self, sample_count):
        return np.fromiter(self._signs, float, sample_count)


def started(output):
    player = Player(output, Square(), peak_v=2, ramp_s=0.5, block_s=0.1, queue_s=0.5)
    player.start()
    return player


@pytest.mark.parametrize("input_rate_hz", [RATE_HZ * 0.9991, RATE_HZ * 1.0009])
def test_a_change_counts_as_heard_only_once_it_is_however_the_clocks_drift(input_rate_hz):
    output = SimulatedOutput(RATE_HZ, queue_s=0.5, limit_v=2)
    player = started(output)

    def read():
        drive_v = output.play(100, input_rate_hz)
        player.hear(0.1)
        return drive_v

    for _ in range(8000):  # The clocks part by 0.7 s, which is more than the queue.
        read()
    player.ramp_to(1)
    blocks = 0
    while not player.is_steady:
        read()
        blocks += 1

    assert np.abs(read())[:5].max() == 1
    assert blocks < 20
    player.halt()
    output.close()
    player.join()


class EagerOutput:
    """Plays whatever it is given at once, and gives the player its orders after so many writes."""

    sample_rate_hz = 25600

    def __init__(self):
        self.blocks, self.orders = [], {}

    def write(self, drive_v):
        self.blocks.append(drive_v)
        self.orders.get(len(self.blocks), lambda: None)()

    def start(self):
        pass

    def queued_samples(self):
        return 1

    def close(self):
        pass


SIGNALS = {
    "noise": lambda: Noise((10, 2000), 25600, np.random.default_rng(0)),
    "low narrow band": lambda: Noise((2, 12), 25600, np.random.default_rng(0)),
    "sine": lambda: Sine(83, 25600),
    "high sine": lambda: Sine(1999, 25600),
    "lowest sine on hardware": lambda: Sine(2.1, 25600),
    "lowest sine": lambda: Sine(0.1, 25600),
}


def writes_of(signal):
    output = EagerOutput()
    player = Player(output, signal, peak_v=9, ramp_s=1, block_s=0.1, queue_s=0.3)
    output.orders = {5: lambda: player.ramp_to(1), 60: player.finish}
    player.start()
    wait_for(lambda: not player.is_playing)
    player.check()
    return output.blocks


@pytest.mark.parametrize("name", SIGNALS)
def test_every_write_ends_on_0_v_through_both_ramps(name):
    blocks = writes_of(SIGNALS[name]())
    assert np.abs(np.concatenate(blocks)).max() > 1.4
    assert {block[-1] for block in blocks} == {0}


@pytest.mark.parametrize("name", SIGNALS)
def test_ending_the_writes_on_0_v_leaves_the_signal_as_it_was(name):
    blocks = writes_of(SIGNALS[name]())
    steady = slice(sum(map(len, blocks[:20])), sum(map(len, blocks[:60])))
    drive_v = np.concatenate(blocks)[steady]
    error_v = drive_v - SIGNALS[name]().take(steady.stop)[steady]
    assert 20 * np.log10(error_v.std() + 1e-15) < -70


def test_a_signal_that_never_crosses_zero_is_refused():
    signal = SimpleNamespace(lag_s=0, take=np.ones)
    with pytest.raises(AbortError, match="did not cross 0"):
        writes_of(signal)
