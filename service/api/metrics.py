"""Prometheus metrics, read from the store at each scrape so that every replica gives the same."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain
from typing import get_args

from prometheus_client import Metric, ProcessCollector, generate_latest
from prometheus_client.registry import Collector

from boltwatch.service.plant import Plant
from boltwatch.service.rigs.health import Health, HealthState, health_of
from boltwatch.service.store.alarms import all_open_alarms
from boltwatch.service.store.database import StoreUnavailableError
from boltwatch.service.store.deliveries import UNSETTLED, Backlog, read_backlogs
from boltwatch.service.store.results import Result

_GAUGES = {
    "build_info": "The version of Boltwatch.",
    "ready": "1 if the service can take, store and report measurements, as /readyz says.",
    "file_outdated": "1 if another replica has applied newer rigs or targets than this one's file.",
    "loop_overdue_seconds": "How long each background loop has been failing to make progress.",
    "bridge_up": "1 while this replica's MQTT publisher or OPC UA server has no trouble.",
    "disk_free_bytes": "Free space on the disk of the data folder.",
    "store_size_bytes": "The size of the database, with its log.",
    "store_budget_bytes": "The size that it is kept within.",
    "rig_state": "1 for the state that the rig is in, and 0 for the others.",
    "rig_in_maintenance": "1 while the rig's alarms are out of service.",
    "last_measurement_timestamp_seconds": "When the newest segment was acquired.",
    "baseline_version": "The active baseline.",
    "score": "The latest score, where 1 is the threshold. Absent unless it is fresh and judged.",
    "evidence_score": "The same for each kind of evidence.",
    "mode_frequency_hertz": "Each mode's latest frequency.",
    "mode_damping_ratio": "Each mode's latest damping.",
    "mode_shape_change_ratio": "How far each mode's shape lies from the baseline's.",
    "torque_estimate_newton_meters": "The latest estimate of the bolts' torque.",
    "torque_low_newton_meters": "The low end of its 95 % interval.",
    "torque_high_newton_meters": "The high end of its 95 % interval.",
    "temperature_celsius": "The temperature of the latest segment.",
    "speed_rpm": "The machine's speed in the latest segment.",
    "acquisition_running": "1 if the worker has been told to run.",
    "last_report_timestamp_seconds": "When the worker's last report was stored.",
    "drive_rms_volts": "The shaker's drive, as the worker last reported it.",
    "spooled_segments": "Segments that wait at the worker.",
    "alarm_active": "1 for each alarm whose condition is present.",
    "delivery_messages": "Messages that have not reached their target.",
    "delivery_oldest_pending_timestamp_seconds": "When the oldest pending message was written.",
}

_Sample = tuple[str, float | None, dict[str, str]]


def render_metrics(plant: Plant, *, is_ready: bool, reads_store: bool) -> bytes:
    """In Prometheus's text format."""
    samples = _service_samples(plant, is_ready)
    if reads_store:
        samples = chain(samples, _stored_samples(plant))
    return generate_latest(_Scrape(samples))


@dataclass
class _Scrape(Collector):
    samples: Iterator[_Sample]

    def collect(self) -> list[Metric]:
        gauges = {
            name: Metric(f"boltwatch_{name}", text, "gauge") for name, text in _GAUGES.items()
        }
        # Without the store, `ready` is 0 and nothing is said about any rig.
        with suppress(StoreUnavailableError):
            for name, value, labels in self.samples:
                if value is not None:
                    gauges[name].add_sample(gauges[name].name, labels, float(value))
        return [*gauges.values(), *ProcessCollector(registry=None).collect()]


def _service_samples(plant: Plant, is_ready: bool) -> Iterator[_Sample]:
    yield "build_info", 1, {"version": version("boltwatch")}
    yield "ready", is_ready, {}
    yield "file_outdated", plant.reloader.is_outdated, {}
    for loop in plant.loops:
        yield "loop_overdue_seconds", loop.stalled_s(), {"loop": loop.name}
    for table, bridge in plant.bridges.by_table.items():
        yield "bridge_up", bridge.trouble is None, {"bridge": table}
    yield "disk_free_bytes", shutil.disk_usage(plant.config.data_dir).free, {}


def _stored_samples(plant: Plant) -> Iterator[_Sample]:
    space = plant.housekeeper.space()
    yield "store_size_bytes", space.size_bytes, {}
    yield "store_budget_bytes", space.budget_bytes, {}
    with plant.database.read() as connection:
        alarms = all_open_alarms(connection)
        waiting = read_backlogs(connection)
    now, rigs = plant.clock(), list(plant.rigs.values())
    for rig, health in zip(rigs, health_of(rigs), strict=True):
        yield from _rig_samples(health)
        if health.latest and rig.is_fresh(health.latest.time, now):
            yield from _result_samples(health.rig, health.latest)
    for alarm in alarms:
        labels = alarm.model_dump(include={"kind", "priority", "state"})
        yield "alarm_active", alarm.active or None, labels | {"rig": alarm.rig or ""}
    yield from _delivery_samples(plant.dispatcher.senders, waiting)


def _delivery_samples(targets: Iterable[str], waiting: list[Backlog]) -> Iterator[_Sample]:
    counts = Counter({(target, status): 0 for target in targets for status in UNSETTLED})
    oldest_s: dict[str, float] = {}
    for backlog in sorted(waiting, key=lambda backlog: backlog.oldest_at):
        counts[backlog.target, backlog.status] += backlog.messages
        if backlog.status == "pending":
            oldest_s.setdefault(backlog.target, backlog.oldest_at.timestamp())
    for target, since_s in oldest_s.items():
        yield "delivery_oldest_pending_timestamp_seconds", since_s, {"target": target}
    for (target, status), count in counts.items():
        yield "delivery_messages", count, {"target": target, "status": status}


def _rig_samples(health: Health) -> Iterator[_Sample]:
    rig = {"rig": health.rig}
    for state in get_args(HealthState):
        yield "rig_state", state == health.state, rig | {"state": state}
    yield "rig_in_maintenance", health.maintenance is not None, rig
    yield "baseline_version", health.baseline, rig
    if health.last_data_at:
        yield "last_measurement_timestamp_seconds", health.last_data_at.timestamp(), rig
    if acquisition := health.acquisition:
        yield "acquisition_running", acquisition.run, rig
        if acquisition.reported_at:
            yield "last_report_timestamp_seconds", acquisition.reported_at.timestamp(), rig
        yield "drive_rms_volts", acquisition.drive_rms_v, rig
        yield "spooled_segments", acquisition.spooled_segments, rig


def _result_samples(rig_name: str, result: Result) -> Iterator[_Sample]:
    rig = {"rig": rig_name}
    yield "score", result.score, rig
    yield "temperature_celsius", result.temperature_c, rig
    yield "speed_rpm", result.speed_rpm, rig
    for kind, score in result.scores.items():
        yield "evidence_score", score, rig | {"kind": kind}
    for mode in result.modes:
        labels = rig | {"mode": str(mode.number)}
        yield "mode_frequency_hertz", mode.frequency_hz, labels
        yield "mode_damping_ratio", mode.damping_ratio, labels
        yield "mode_shape_change_ratio", mode.shape_change_ratio, labels
    if torque := result.torque:
        yield "torque_estimate_newton_meters", torque.estimate_nm, rig
        yield "torque_low_newton_meters", torque.low_nm, rig
        yield "torque_high_newton_meters", torque.high_nm, rig
