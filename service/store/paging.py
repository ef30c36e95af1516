"""Lists, newest first, in pages that stay fast and stable however long the history is."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo
from sqlalchemy import BigInteger, Column, Connection, Row, Select, or_, type_coerce

from boltwatch.service.store.tables import from_microseconds

MAX_PAGE_ITEMS = 1000
AnyRow = Row[*tuple[Any, ...]]
AnyQuery = Select[*tuple[Any, ...]]


def in_utc(time: datetime) -> datetime:
    if not 1900 <= time.year <= 2200:
        raise ValueError("the year must be from 1900 to 2200")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


Time = Annotated[datetime, AfterValidator(in_utc)]
"""A time from a user. Without a zone it is UTC, as all of ours are."""


def _not_before_since(until: datetime, fields: ValidationInfo) -> datetime:
    if (since := fields.data.get("since")) and until < since:
        raise ValueError("the span must not end before it begins")
    return until


Until = Annotated[Time, AfterValidator(_not_before_since)]
"""The end of a span, in a model that has `since` before it."""


class Stored(BaseModel):
    """A row as users see it."""

    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


ItemT = TypeVar("ItemT", bound=BaseModel)


class Page(BaseModel, Generic[ItemT]):
    items: list[ItemT]
    next: str | None = None
    """The `cursor` of the following page; null on the last."""

    @classmethod
    def of(cls, page: "RowPage") -> Self:
        return cls.model_validate({"items": page.rows, "next": page.next}, from_attributes=True)


class Window(BaseModel, frozen=True, use_attribute_docstrings=True):
    """Which part of a history to read."""

    limit: int = Field(default=100, ge=1, le=MAX_PAGE_ITEMS)
    since: Time | None = None
    """The earliest time, included."""
    until: Until | None = None
    """The latest time, included."""
    cursor: str | None = Field(default=None, pattern=r"^-?[0-9]{1,16}_[0-9]{1,18}$")
    """The `next` of the page before."""


@dataclass(frozen=True)
class RowPage:
    rows: list[AnyRow]
    next: str | None


def read_page(
    connection: Connection, query: AnyQuery, time: Column[datetime], window: Window
) -> RowPage:
    """Run `query`, which must select the `id` of the table that has `time`."""
    row_id = time.table.c.id
    if window.since:
        query = query.where(time >= window.since)
    if window.until:
        query = query.where(time <= window.until)
    if window.cursor:
        microseconds, last_id = map(int, window.cursor.split("_"))
        last_time = from_microseconds(microseconds)
        query = query.where(time <= last_time, or_(time < last_time, row_id < last_id))
    query = query.add_columns(type_coerce(time, BigInteger).label("cursor_us"))
    query = query.order_by(time.desc(), row_id.desc()).limit(window.limit + 1)
    rows = list(connection.execute(query))
    if len(rows) <= window.limit:
        return RowPage(rows, None)
    last = rows[-2]
    return RowPage(rows[:-1], f"{last.cursor_us}_{last.id}")
