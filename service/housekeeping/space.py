"""How much room the store takes, and how much it may."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, func, select

from boltwatch.service.config.schema import SMALLEST_BUDGET_GB, StorageSettings
from boltwatch.service.store.database import Database, sqlite_file
from boltwatch.service.store.tables import metadata, rigs

GB = 10**9
_POSTGRESQL_GB_PER_RIG = 10
# Room for the write-ahead log, and for the burst of raw records that an alarm brings.
_LEAST_HEADROOM_BYTES = 32 * 2**20
_HEADROOM_RATIO = 0.05


@dataclass(frozen=True)
class Space:
    budget_bytes: int
    page_bytes: int
    file_bytes: int
    """Tables and indexes, with the free pages among them."""
    used_bytes: int | None = None
    """Without the free pages. PostgreSQL tells neither this nor what is free on its disk."""
    log_bytes: int = 0
    disk_free_bytes: int | None = None

    @property
    def size_bytes(self) -> int:
        return self.file_bytes + self.log_bytes

    @property
    def is_burst_by_log(self) -> bool:
        return self.log_bytes > _LEAST_HEADROOM_BYTES and self.size_bytes > self.budget_bytes

    @property
    def headroom_bytes(self) -> float:
        wanted = max(_HEADROOM_RATIO * self.budget_bytes, _LEAST_HEADROOM_BYTES)
        return min(wanted, self.budget_bytes / 3)

    @property
    def ceiling_bytes(self) -> float:
        """Above this, the oldest data is dropped.

        On a disk that something else has filled, the store goes on within the file that it has.
        It does not shrink to make way, or a runaway program would cost the whole history.
        """
        ceiling = self.budget_bytes - self.headroom_bytes
        if self.disk_free_bytes is None:
            return ceiling
        reach = 0.98 * self.file_bytes + max(self.disk_free_bytes - _LEAST_HEADROOM_BYTES, 0)
        return min(ceiling, max(reach, 2 * _LEAST_HEADROOM_BYTES))


def measure_space(database: Database, settings: StorageSettings) -> Space:
    """Quick, however large the store is."""
    with database.read() as connection:
        if file := sqlite_file(database.url):
            return _sqlite_space(connection, file, settings)
        return _postgresql_space(connection, settings)


def _sqlite_space(connection: Connection, file: Path, settings: StorageSettings) -> Space:
    page_bytes, pages, free_pages = connection.exec_driver_sql(
        "SELECT * FROM pragma_page_size, pragma_page_count, pragma_freelist_count"
    ).one()
    disk, log_bytes = shutil.disk_usage(file.parent), 0
    with suppress(FileNotFoundError):
        log_bytes = Path(f"{file}-wal").stat().st_size
    return Space(
        budget_bytes=round(
            GB * (settings.budget_gb or max(disk.total / GB / 2, SMALLEST_BUDGET_GB))
        ),
        page_bytes=page_bytes,
        file_bytes=pages * page_bytes,
        used_bytes=(pages - free_pages) * page_bytes,
        log_bytes=log_bytes,
        disk_free_bytes=disk.free,
    )


def _postgresql_space(connection: Connection, settings: StorageSettings) -> Space:
    query = select(
        select(func.count()).select_from(rigs).scalar_subquery(),
        func.current_setting("block_size"),
        *(func.pg_total_relation_size(func.to_regclass(name)) for name in metadata.tables),
    )
    rig_count, page_bytes, *table_bytes = connection.execute(query).one()
    budget_gb = settings.budget_gb or _POSTGRESQL_GB_PER_RIG * rig_count
    return Space(round(GB * budget_gb), int(page_bytes), sum(table_bytes))
