import threading
from contextlib import contextmanager

from tests.acquisition.backends.emulator.faulty import FaultyEmulator

OUTPUT_RATE_HZ = 25600
DRIFT_PPM = 100


@contextmanager
def paced_emulator(input_rate_hz, design=None):
    """Its time passes as fast as its client keeps up, so no test depends on the load."""
    has_ended = threading.Event()

    def keep_time():
        pause_s = 0
        while not has_ended.wait(pause_s):
            now = emulator.counters()
            is_fed = not now.is_generating or now.samples_queued > OUTPUT_RATE_HZ / 2
            if now.tasks and is_fed and now.samples_unread < input_rate_hz / 4:
                emulator.advance(0.1)
                pause_s = 0
            pause_s = min(pause_s + 0.001, 0.02)

    with FaultyEmulator(design, speed=0, clock_drift_ppm=DRIFT_PPM) as emulator:
        clock = threading.Thread(target=keep_time)
        clock.start()
        try:
            yield emulator
        finally:
            has_ended.set()
            clock.join()
