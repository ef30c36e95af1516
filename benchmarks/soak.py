"""Run the real service on the emulated cDAQ in real time, and account for every sample.

``python -m benchmarks.soak`` takes 30 minutes. It commissions the rig, monitors, trains again half
way through, and exits with 1 if the output ran dry or any signal was lost.
"""

import argparse
import subprocess
import sys
import time
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.uploading import read_all
from boltwatch.acquisition.backends.emulator.control import EmulatorControl
from tests.service.processes import Service, free_port

BOLTWATCH = [sys.executable, "-m", "boltwatch.service"]
RIG = "/rigs/emulated"
DRIFT_PPM = 100
COMMISSIONING_SEGMENTS = 60
POLL_S = 2.0
TRAINING_READING_S = 0.1
"""A training may be over in a second, and its peak must not pass unseen."""


class Meter:
    """The CPU time and the peak memory of the service and of each process under it."""

    def __init__(self, service: psutil.Process) -> None:
        self._service = service
        self._roles = {service.pid: "service"}
        self._cpu_s: dict[int, float] = {}
        self.cpu_s: dict[str, Counter[str]] = defaultdict(Counter)
        self.peak_mb: dict[str, Counter[str]] = defaultdict(Counter)
        self.elapsed_s: Counter[str] = Counter()
        self.machine_percents: list[float] = []
        self._read_s = time.monotonic()
        psutil.cpu_percent()

    def watch(self, stage: str, reading_s: float = POLL_S) -> None:
        """For `POLL_S`, with a reading every `reading_s`."""
        for _ in range(round(POLL_S / reading_s)):
            time.sleep(reading_s)
            self._read(stage)
        self.machine_percents.append(psutil.cpu_percent())

    def _read(self, stage: str) -> None:
        """Charge what was used since the last reading to `stage`."""
        now_s = time.monotonic()
        self.elapsed_s[stage] += now_s - self._read_s
        self._read_s = now_s
        resident_mb: Counter[str] = Counter()
        for process in [self._service, *self._service.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                if process != self._service and process.cmdline() == self._service.cmdline():
                    continue  # Until a child has begun, it shows the service's own memory.
                role, cpu_s = self._role(process), sum(process.cpu_times()[:2])
                used_s = cpu_s - self._cpu_s.get(process.pid, 0)
                self._cpu_s[process.pid] = cpu_s
                for name in (role, "together"):
                    self.cpu_s[stage][name] += used_s
                    resident_mb[name] += process.memory_info().rss / 1e6
        self.peak_mb[stage] |= resident_mb

    def _role(self, process: psutil.Process) -> str:
        if process.pid not in self._roles:
            if not any(Path(file.path).name == "worker.lock" for file in process.open_files()):
                return "other children"
            self._roles[process.pid] = "worker"
        return self._roles[process.pid]


@contextmanager
def child(command: list[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def emulated_cdaq(config: Path) -> Iterator[EmulatorControl]:
    """Write a configuration that takes the emulator for hardware."""
    command = [*BOLTWATCH, "emulate", "serve", "--port=0", f"--clock-drift-ppm={DRIFT_PPM}"]
    with config.open("w") as file, child(command, stdout=file, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        (rig,) = tomllib.loads(config.read_text())["rigs"]
        yield EmulatorControl(rig["acquisition"]["device"]["address"])


@contextmanager
def live_rig(folder: Path) -> Iterator[tuple[Service, EmulatorControl]]:
    """A service whose rig has been started."""
    config, port = folder / "boltwatch.toml", free_port()
    with emulated_cdaq(config) as cdaq:
        config.write_text(f"{config.read_text()}\n[server]\nport = {port}\n")
        with Service("serve", "--config", config, port=port) as service:
            service.send("POST", f"{RIG}/acquisition", action="start")
            yield service, cdaq


def commission(service: Service, meter: Meter) -> None:
    service.send("POST", f"{RIG}/baselines", segments=COMMISSIONING_SEGMENTS)
    finish_training(service, meter)


def finish_training(service: Service, meter: Meter) -> None:
    while (job := service.get(f"{RIG}/jobs")["items"][0])["status"] not in ("done", "failed"):
        meter.watch("commissioning", TRAINING_READING_S)
        if not (acquisition := service.get(f"{RIG}/acquisition"))["run"]:
            sys.exit(f"the rig has stopped: {acquisition['reason']}")
    if job["status"] == "failed":
        sys.exit(f"the training failed: {job['error']}")


def monitor_until(end_s: float, meter: Meter) -> None:
    while time.monotonic() < end_s:
        meter.watch("monitoring")


def account(service: Service, cdaq: EmulatorControl) -> bool:
    """Stop the rig, print what became of the signal, and return whether none was lost."""
    service.send("POST", f"{RIG}/acquisition", action="stop")
    while service.get(f"{RIG}/acquisition")["pending"]:
        time.sleep(POLL_S)
    counters, results = cdaq.counters(), read_all(service, f"{RIG}/results")
    gaps = [event["note"] for event in read_all(service, f"{RIG}/events", kind="gap")]
    streams = {result["stream"] for result in results}
    sequences = sorted(result["sequence"] for result in results)
    is_unbroken = len(streams) == 1 and sequences == list(range(sequences[0], sequences[-1] + 1))

    print(f"underflows {counters.underflows}, overflows {counters.overflows}, gaps {gaps}")
    print(f"samples acquired {counters.samples_acquired}, read {counters.samples_read}")
    print(f"results {len(results)}, in {len(streams)} stream(s), unbroken: {is_unbroken}")
    print(f"verdicts {dict(Counter(result['verdict'] for result in results))}")
    print(f"baselines used {sorted({result['baseline'] or 0 for result in results})}")
    print(f"output afterwards {cdaq.output_v()} V, at most {counters.peak_v:.2f} V")
    print(f"the emulator's clock stood still for {counters.clock_slip_s:.2f} s, for want of CPU")
    return is_unbroken and not (
        gaps or counters.underflows or counters.overflows or cdaq.output_v()
    )


def print_usage(meter: Meter) -> None:
    percents = meter.machine_percents
    saturated = sum(percent >= 95 for percent in percents) / len(percents)
    print(
        f"{psutil.cpu_count()} cores: {sum(percents) / len(percents):.0f} % busy on average, "
        f"and at least 95 % busy for {saturated:.0%} of the time"
    )
    for stage, elapsed_s in meter.elapsed_s.items():
        print(f"{stage}, {elapsed_s:.0f} s:")
        for role, cpu_s in sorted(meter.cpu_s[stage].items(), key=lambda item: item[1]):
            peak_mb = meter.peak_mb[stage][role]
            print(f"  {role:15} {100 * cpu_s / elapsed_s:5.2f} % of a core, {peak_mb:4.0f} MB RSS")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--load", action="store_true", help="add a busy loop for each core")
    arguments = parser.parse_args()

    with TemporaryDirectory() as folder, ExitStack() as stack:
        service, cdaq = stack.enter_context(live_rig(Path(folder)))
        for _ in range(psutil.cpu_count() if arguments.load else 0):
            stack.enter_context(child([sys.executable, "-c", "while True: pass"]))

        meter, start_s = Meter(psutil.Process(service.process.pid)), time.monotonic()
        for share in (0.5, 1):
            commission(service, meter)
            monitor_until(start_s + share * 60 * arguments.minutes, meter)
        print(f"{(time.monotonic() - start_s) / 60:.1f} minutes, {DRIFT_PPM} ppm of clock drift")
        is_whole = account(service, cdaq)
        print_usage(meter)
    sys.exit(0 if is_whole else 1)


if __name__ == "__main__":
    main()
