"""A period as people type it, in a named time zone."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from boltwatch.records.errors import BadInputError
from boltwatch.service.store.spells import GRAIN, Span

_DAY, _WEEK = timedelta(days=1), timedelta(weeks=1)
_YEARS = range(1970, 2200)
_EXAMPLES = "2026-03, March 2026, 2026-03-01 to 2026-03-15, yesterday, last week or last 7 days"


@dataclass(frozen=True)
class Period:
    """From `start`, up to but not including `end`. Both are in UTC."""

    start: datetime
    end: datetime
    zone: ZoneInfo
    is_unfinished: bool
    """It was cut short at the present."""

    @property
    def last(self) -> datetime:
        """The last instant that belongs to it."""
        return self.end if self.is_unfinished else self.end - timedelta.resolution

    @property
    def span(self) -> Span:
        return self.start, self.end


def parse_period(text: str, zone_name: str, now: datetime) -> Period:
    """Both ends of a range of dates are included. Raises `BadInputError`."""
    zone = _zone(zone_name)
    today = datetime.combine(now.astimezone(zone).date(), datetime.min.time())
    words = " ".join(text.lower().split()).removeprefix("from ")
    ends = [_local_span(part, today) for part in re.split(r" to | ?\.\. ?", words, maxsplit=1)]
    start, end = (one.replace(tzinfo=zone).astimezone(UTC) for one in (ends[0][0], ends[-1][1]))
    if end <= start:
        raise BadInputError(f"the period {text!r} is empty: it must end after it begins")
    if start >= now:
        raise BadInputError(f"the period {text!r} has not begun yet")
    return Period(start, min(end, now), zone, is_unfinished=end > now)


def _zone(name: str) -> ZoneInfo:
    known = {zone.lower(): zone for zone in available_timezones()}
    if (zone := known.get(name.strip().lower())) is None:
        raise BadInputError(f"{name!r} is not a time zone such as UTC or Europe/Berlin")
    return ZoneInfo(zone)


def _local_span(words: str, today: datetime) -> Span:
    monday, first = today - today.weekday() * _DAY, today.replace(day=1)
    named = {
        "today": (today, today + _DAY),
        "yesterday": (today - _DAY, today),
        "this week": (monday, monday + _WEEK),
        "last week": (monday - _WEEK, monday),
        "this month": _month_of(first),
        "last month": _month_of(first - _DAY),
        "this year": _year_of(today),
        "last year": _year_of(today.replace(month=1, day=1) - _DAY),
    }
    if words in named:
        return named[words]
    if count := re.fullmatch(r"last ([0-9]{1,4}) days?", words):
        return today - (int(count[1]) - 1) * _DAY, today + _DAY
    if year := _read(words, "%Y"):
        return _year_of(year)
    if month := _read(words, "%Y-%m", "%B %Y", "%b %Y"):
        return _month_of(month)
    if day := _read(words, "%Y-%m-%d", "%d %B %Y", "%d %b %Y"):
        return day, day + _DAY
    if time := _read(words, "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M"):
        if timedelta(minutes=time.minute) % GRAIN:
            raise BadInputError(f"{words!r}: a period begins and ends on a quarter of an hour")
        return time, time
    raise BadInputError(f"{words!r} is not a period such as {_EXAMPLES}")


def _read(words: str, *forms: str) -> datetime | None:
    for form in forms:
        with suppress(ValueError):
            if (time := datetime.strptime(words, form)).year in _YEARS:  # noqa: DTZ007
                return time
    return None


def _month_of(day: datetime) -> Span:
    first = day.replace(day=1)
    return first, (first + 31 * _DAY).replace(day=1)


def _year_of(day: datetime) -> Span:
    first = day.replace(month=1, day=1)
    return first, first.replace(year=first.year + 1)
