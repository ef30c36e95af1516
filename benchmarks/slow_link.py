"""How the shaker stops when its link is slow, cut or stalled: ``python -m benchmarks.slow_link``.

Each try is a new worker process at the default settings, which takes the emulator for hardware and
reaches it through a proxy on loopback. It exits with 1 if a stop is late or leaves a voltage.
"""

import argparse
import math
import multiprocessing
import random
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from boltwatch.acquisition.backends.emulator.server import Emulator
from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.service.workers.supervisor import Supervisor
from tests.acquisition.backends.emulator.proxy import Proxy
from tests.acquisition.worker.scripted import ScriptedService

SHARES = (0.5, 0.6, 0.7, 0.83, 0.9, 0.95, 1.0, math.inf)
CHANNEL_BYTES_PER_S = 8 * 25600
"""One channel goes to the device, and two come back."""
LIMITS = {"drive_peak_v": 2, "reference_peak": 60, "response_peak": 2}
LATEST_S, MOST_LEFT_V = 1.0, 0.01
CUTS, STALLS, STALL_S = 20, 4, 0.7
LAST_MOMENT_S = 30.0
POLL_S = 0.005


@contextmanager
def shaking() -> Iterator[tuple[Emulator, Proxy]]:
    """A rig that has reached its level, at a random point of its blocks."""
    with Emulator(clock_drift_ppm=50) as cdaq, Proxy(cdaq.address) as link:
        device = emulated_ni_settings(link.address, RigDesign())
        service = ScriptedService()
        with TemporaryDirectory() as folder:
            settings = AcquisitionSettings(device=device, limits=LIMITS)
            supervisor = Supervisor("rig", settings, Path(folder), service)
            supervisor.start()
            try:
                service.wait_for("running")
                time.sleep(random.uniform(0, 1))
                if service.gaps:
                    slip = f"the emulator stood still for {cdaq.counters().clock_slip_s:.2f} s"
                    print(f"a gap on a sound link, while {slip}: {service.causes()}", flush=True)
                yield cdaq, link
            finally:
                link.mend()
                supervisor.stop()


def live_times_s(cdaq: Emulator, duration_s: float) -> list[float]:
    """For each look that finds a voltage, the time from now until the next look."""
    start_s, times_s = time.monotonic(), []
    while time.monotonic() < start_s + duration_s:
        is_live = cdaq.output_v != 0
        time.sleep(POLL_S)
        if is_live:
            times_s.append(time.monotonic() - start_s)
    return times_s


def moments_s(share: float) -> list[float]:
    """Most fall before the lag alone would cut the drive, since those are the slowest to stop."""
    lagging_s = min(0.4 / (1 - share), 10.0) if share < 1 else 10.0
    return [*(lagging_s * part for part in (0, 0.1, 0.25, 0.5, 0.75)), LAST_MOMENT_S]


def time_to_zero_s(share: float, moment_s: float, is_both_ways: bool) -> float:
    """Returns 0 if the drive had been cut before the accelerometer fell."""
    with shaking() as (cdaq, link):
        link.from_device.bytes_per_s = share * 2 * CHANNEL_BYTES_PER_S
        if is_both_ways:
            link.to_device.bytes_per_s = share * CHANNEL_BYTES_PER_S
        time.sleep(moment_s)
        was_live = bool(live_times_s(cdaq, 0.02))
        cdaq.adjust(SimulatorState(fault="fallen_accelerometer"))
        return max(live_times_s(cdaq, 3), default=POLL_S) if was_live else 0.0


def left_after_cut_v(_: int) -> float:
    with shaking() as (cdaq, link):
        link.cut()
        time.sleep(3)
        return math.inf if cdaq.counters().is_generating else abs(cdaq.output_v)


def stillness_after_stall_s(_: int) -> float:
    with shaking() as (cdaq, link):
        link.cut()
        time.sleep(STALL_S)
        link.mend()
        times_s = [0, *live_times_s(cdaq, 15), 15]
        return max(later - earlier for earlier, later in pairwise(times_s))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rigs", type=int, default=4, help="tries to run at once")
    parser.add_argument("--reads-only", action="store_true", help="throttle only the way back")
    arguments = parser.parse_args()
    psutil.cpu_percent()

    with ProcessPoolExecutor(arguments.rigs, multiprocessing.get_context("spawn")) as pool:
        falls = {
            share: {
                moment_s: pool.submit(time_to_zero_s, share, moment_s, not arguments.reads_only)
                for moment_s in moments_s(share)
            }
            for share in SHARES
        }
        cuts = pool.map(left_after_cut_v, range(CUTS))
        stalls = pool.map(stillness_after_stall_s, range(STALLS))
        print("seconds from the fall to 0 V (and from the throttling to the fall)")
        for share, tries in falls.items():
            shown = (
                f"{f'{future.result():.2f}' if future.result() else 'still':>5} ({moment_s:4.1f})"
                for moment_s, future in tries.items()
            )
            print(f"{f'{share:.0%}' if share <= 1 else 'free':>5}", *shown, flush=True)
        left_v, still_s = list(cuts), list(stalls)

    latest_s = max(future.result() for tries in falls.values() for future in tries.values())
    within = sum(volts <= MOST_LEFT_V for volts in left_v)
    print(f"the latest stop took {latest_s:.2f} s")
    print(f"after a cut link: {within} of {CUTS} within 10 mV, at most {1e3 * max(left_v):g} mV")
    print(f"still for {min(still_s):.1f} to {max(still_s):.1f} s after a stall of {STALL_S} s")
    print(
        f"{psutil.cpu_count()} cores, {psutil.cpu_percent():.0f} % busy, "
        f"load average {psutil.getloadavg()[1]:.1f} over the last five minutes"
    )
    sys.exit(0 if latest_s <= LATEST_S and within == CUTS else 1)


if __name__ == "__main__":
    main()
