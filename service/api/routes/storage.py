"""What the store holds, and how far back."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter

from boltwatch.service.api.parameters import ThePlant, Viewer
from boltwatch.service.housekeeping.census import Stock
from boltwatch.service.housekeeping.kinds import Kind, list_kinds
from boltwatch.service.store.events import Event, latest_events
from boltwatch.service.store.paging import Stored

_DROPS_SHOWN = 20

router = APIRouter(tags=["service"])


class Holding(Stored):
    kind: str
    description: str
    share: float | None
    """The part of the droppable data that it keeps under pressure; null if it is never dropped."""
    rows: int
    size_bytes: int
    """An estimate."""
    oldest: datetime | None


class Storage(Stored):
    database: Literal["sqlite", "postgresql"]
    budget_bytes: int
    size_bytes: int
    """On disk, with SQLite's write-ahead log."""
    drops_above_bytes: int
    """The oldest data is dropped when the rows take more than this."""
    disk_free_bytes: int | None
    """Null for PostgreSQL."""
    kinds: list[Holding]
    drops: list[Event]
    """The latest, newest first."""


@router.get("/storage")
def read_storage(_: Viewer, plant: ThePlant) -> Storage:
    """The budget, what fills it, and what has been dropped."""
    space, stocks = plant.housekeeper.space(), plant.housekeeper.stocks()
    with plant.database.read() as connection:
        drops = latest_events(connection, "storage.dropped", _DROPS_SHOWN)
    return Storage(
        database="sqlite" if plant.database.is_sqlite else "postgresql",
        budget_bytes=space.budget_bytes,
        size_bytes=space.size_bytes,
        drops_above_bytes=round(space.ceiling_bytes),
        disk_free_bytes=space.disk_free_bytes,
        kinds=[_holding(kind, stocks) for kind in list_kinds([])],
        drops=drops,
    )


def _holding(kind: Kind, stocks: list[Stock]) -> Holding:
    own = [stock for stock in stocks if stock.kind.name == kind.name]
    return Holding(
        kind=kind.name,
        description=kind.description,
        share=kind.share,
        rows=sum(stock.rows for stock in own),
        size_bytes=round(sum(stock.size_bytes for stock in own)),
        oldest=min(filter(None, (stock.oldest for stock in own)), default=None),
    )
