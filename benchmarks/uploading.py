"""A real service with one rig that takes uploads, and simulated time records to send it."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import httpx

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.format import MEDIA_TYPE, encode_record
from tests.service.bench import SECRET
from tests.service.processes import Service, free_port

RIG = "/rigs/bench"
_CONFIG = """
[server]
port = {port}
[storage]
budget_gb = {budget_gb}
[[targets]]
name = "hook"
url = "{hook}"
secret = "{secret}"
[[rigs]]
name = "bench"
alarms.stale_after_s = 1e7  # The segments are stamped 2.5 s apart, and sent far faster.
"""


class Joint:
    """A baseline, and records that it has not seen. The joint is loose at the end of each cycle."""

    def __init__(self, sample_rate_hz: float, cycle: int, loose: int) -> None:
        rig = SimulatedRig(RigDesign(), sample_rate_hz)
        training = [LabelledRecord(cache(rig.record)) for _ in range(40)]
        self.model = train_baseline(training, TrainingSettings()).to_bytes()
        self._tight = [rig.record() for _ in range(101)]
        rig.adjust(SimulatorState(torque_nm=0.3))
        self._loose = [rig.record() for _ in range(11)]
        self._cycle, self._tight_per_cycle = cycle, cycle - loose

    def upload(self, client: httpx.Client, sequence: int, **params: str) -> httpx.Response:
        records = self._tight if sequence % self._cycle < self._tight_per_cycle else self._loose
        record = records[sequence % len(records)]
        samples = record.samples.copy()
        samples[0, 0] = 1e-6 * sequence  # The service would take a copy for a stuck logger's.
        return client.post(
            f"/api/v1{RIG}/segments",
            params={"stream": "logger", "sequence": sequence} | params,
            content=encode_record(replace(record, samples=samples)),
            headers={"Content-Type": MEDIA_TYPE},
        )

    def activate(self, service: Service) -> None:
        service.client.post(f"/api/v1{RIG}/baselines/import", content=self.model).raise_for_status()
        service.send("POST", f"{RIG}/baselines/1/activate")


class Site:
    """A configuration in `folder`, to start a service from as often as wanted."""

    def __init__(self, folder: Path, hook: str, budget_gb: float) -> None:
        self.port, self.data_dir = free_port(), folder / "boltwatch-data"
        self._config = folder / "boltwatch.toml"
        folder.mkdir(exist_ok=True)
        text = _CONFIG.format(port=self.port, budget_gb=budget_gb, hook=hook, secret=SECRET)
        self._config.write_text(text, encoding="utf-8")

    def start(self) -> Service:
        """Entering waits until it answers. Leaving kills it."""
        return Service("serve", "--config", self._config, port=self.port)


def read_all(service: Service, path: str, **params: object) -> list[dict]:
    """Every page, oldest first."""
    items, cursor = [], {}
    while True:
        page = service.get(path, limit=1000, **params, **cursor)
        items += page["items"]
        if page["next"] is None:
            return items[::-1]
        cursor = {"cursor": page["next"]}


def conclude(checks: dict[str, bool]) -> None:
    for claim, holds in checks.items():
        print(f"{'yes' if holds else 'NO ':<4}{claim}")
    raise SystemExit(0 if all(checks.values()) else 1)
