"""A campaign's folder as a ZIP stream: its records, and a manifest for each test."""

import io
from collections import Counter
from collections.abc import Iterator
from zipfile import ZipFile

from boltwatch.acquisition.files.writers.tables import Cell, write_rows
from boltwatch.service.errors import ConflictError
from boltwatch.service.rigs.campaigns.schedule import Schedule, stored_schedule
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.store.campaigns import encoded_campaign_record, filed_records, read_campaign


class _Outflow(io.RawIOBase):
    """Holds what a `ZipFile` has written until it is sent."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._parts.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


class Archive:
    """One record is in memory at a time, and a slow reader holds nothing in the database."""

    def __init__(self, rig: Rig, campaign_id: int) -> None:
        self._database = rig.database
        with rig.database.read() as connection:
            campaign = read_campaign(connection, rig.id, campaign_id)
            self._records = filed_records(connection, campaign_id)
        if not self._records:
            raise ConflictError(f"campaign {campaign_id} has no records")
        self._schedule = stored_schedule(campaign.plan)
        part = f"-first-{len(self._records)}" if campaign.status == "open" else ""
        self.folder = f"{campaign.name}-{campaign.created_at:%Y%m%d-%H%M%S}{part}"
        """Two of the same name hold the same."""

    def chunks(self) -> Iterator[bytes]:
        outflow, schedule = _Outflow(), self._schedule
        rows: dict[str, list[list[Cell]]] = {test.name: [] for test in schedule.tests}
        repeats: Counter[int] = Counter()
        with ZipFile(outflow, "w") as archive:
            for record in self._records:
                step = schedule.steps[record.step]
                repeats[record.step] += 1
                test, repeat = step.test.name, repeats[record.step]
                level = f"-{step.level_rms:g}rms" if step.level_rms else ""
                # `frf` averages a folder, so each holds only one state of the joint.
                label = f"{record.step + 1:04d}-{step.assembly}-{step.torque_nm:g}Nm{level}"
                file = f"{test}/{label}/{repeat}.npz"
                with self._database.read() as connection:
                    content = encoded_campaign_record(connection, record.id)
                archive.writestr(f"{self.folder}/{file}", content)
                state = "healthy" if step.torque_nm >= schedule.healthy_from_nm else "damaged"
                labels: list[Cell] = [state, step.torque_nm, step.assembly, step.level_rms]
                rows[test].append([file, *labels, test, repeat, record.time])
                yield outflow.drain()
            # A baseline learns one kind of record, so tests do not share a manifest.
            for place, test in enumerate(name for name in rows if rows[name]):
                table = io.StringIO()
                write_rows(table, [_headings(schedule), *rows[test]])
                manifest = f"manifest-{test}.csv" if place else "manifest.csv"
                archive.writestr(f"{self.folder}/{manifest}", table.getvalue())
        yield outflow.drain()


def _headings(schedule: Schedule) -> list[Cell]:
    level = f"level [{schedule.instruments.level_unit}]"
    return ["file", "state", "torque [Nm]", "assembly", level, "test", "repeat", "acquired"]
