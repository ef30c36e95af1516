"""Send the real service 100,000 simulated time records under a small disk budget.

Run ``python -m benchmarks.endurance``. It exits with 1 if anything grows that should stay flat.
"""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

from benchmarks.uploading import RIG, Joint, Site, conclude
from tests.service.processes import Receiver, Service, wait_for

SEGMENTS, BUDGET_GB = 100_000, 0.1
SEGMENT = timedelta(seconds=2.5)
CYCLE, LOOSE = 2000, 30
PARTS = 10


@dataclass
class Peaks:
    memory_mb: float = 0
    open_files: int = 0
    log_mb: float = 0
    folder_mb: float = 0

    def observe(self, process: psutil.Process, data_dir: Path) -> None:
        sizes_mb = {file.name: file.stat().st_size / 1e6 for file in data_dir.iterdir()}
        self.memory_mb = max(self.memory_mb, process.memory_info().rss / 1e6)
        self.open_files = max(self.open_files, process.num_fds())
        self.log_mb = max(self.log_mb, sizes_mb.get("boltwatch.db-wal", 0))
        self.folder_mb = max(self.folder_mb, sum(sizes_mb.values()))


def feed(service: Service, joint: Joint, sequences: range, began: datetime) -> None:
    """Upload, and once in each cycle read as a person would."""
    for sequence in sequences:
        acquired = began + sequence * SEGMENT
        joint.upload(service.client, sequence, time=acquired.isoformat()).raise_for_status()
        if sequence % CYCLE == CYCLE // 2:
            service.get(f"{RIG}/trend", since=began.isoformat())
            service.get("/storage")
            span = {"since": (acquired - 500 * SEGMENT).isoformat()}
            service.client.get(f"/api/v1{RIG}/results/export", params=span).raise_for_status()


def endure(
    service: Service, site: Site, joint: Joint, segments: int, began: datetime
) -> list[Peaks]:
    process, parts, done = psutil.Process(service.process.pid), [Peaks()], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(FileNotFoundError):
                parts[-1].observe(process, site.data_dir)

    threading.Thread(target=watch, daemon=True).start()
    print("segments  memory MB  open files  log MB  data folder MB  seconds")
    began_s = time.monotonic()
    for part in range(PARTS):
        end = (part + 1) * segments // PARTS
        feed(service, joint, range(part * segments // PARTS, end), began)
        peaks = parts[-1]
        print(
            f"{end:8,}  {peaks.memory_mb:9.1f}  {peaks.open_files:10}  {peaks.log_mb:6.1f}  "
            f"{peaks.folder_mb:14.1f}  {time.monotonic() - began_s:7.0f}",
            flush=True,
        )
        parts.append(Peaks())
    done.set()
    print(f"{1000 * sum(process.cpu_times()[:2]) / segments:.1f} ms of service CPU a segment")
    return parts[:PARTS]


def trial(folder: Path, segments: int, budget_gb: float, sample_rate_hz: float) -> dict[str, bool]:
    """Print what was measured, and return whether each claim holds."""
    joint, began = Joint(sample_rate_hz, CYCLE, LOOSE), datetime.now(UTC) - segments * SEGMENT
    with Receiver() as receiver:
        site = Site(folder, receiver.url, budget_gb)
        with site.start() as service:
            joint.activate(service)
            parts = endure(service, site, joint, segments, began)
            wait_for(lambda: not service.get("/deliveries", status="pending")["items"])
            trend = service.get(f"{RIG}/trend", since=began.isoformat())
            storage = service.get("/storage")
        raised = [
            one["data"]["kind"] for one in receiver.messages() if one["type"] == "alarm.raised"
        ]
    kept = (f"{kind['rows']:,} {kind['description']}" for kind in storage["kinds"] if kind["rows"])
    print(f"Kept: {', '.join(kept)}")
    grown_mb = max(part.memory_mb for part in parts[1:]) - parts[0].memory_mb
    print(f"Memory from {segments // PARTS:,} to {segments:,} segments: {grown_mb:+.1f} MB at most")
    early, late = parts[1 : PARTS // 2], parts[PARTS // 2 :]

    def growth(name: str) -> float:
        return max(getattr(part, name) for part in late) - max(
            getattr(part, name) for part in early
        )

    return {
        "memory grew by under 10 MB in the second half": growth("memory_mb") < 10,
        "open files grew by at most 4": growth("open_files") <= 4,
        "the write-ahead log stayed under 20 MB": max(part.log_mb for part in parts) < 20,
        "the budget was reached": bool(storage["drops"]),
        "the folder stayed within it": max(part.folder_mb for part in parts) <= 1000 * budget_gb,
        "the trend counts every segment once": sum(trend["counts"]) == segments,
        "each loosening gave one alarm": raised == ["joint"] * (segments // CYCLE),
    }


@click.command(help=__doc__)
@click.option("--segments", default=SEGMENTS, show_default=True)
@click.option("--budget-gb", default=BUDGET_GB, show_default=True)
@click.option("--sample-rate-hz", default=25_600.0, show_default=True)
def main(segments: int, budget_gb: float, sample_rate_hz: float) -> None:
    with TemporaryDirectory() as folder:
        conclude(trial(Path(folder), segments, budget_gb, sample_rate_hz))


if __name__ == "__main__":
    main()
