from datetime import UTC, datetime

import pytest

from boltwatch.records.errors import BadInputError
from boltwatch.service.report.period import parse_period

NOW = datetime(2026, 4, 15, 22, 30, tzinfo=UTC)
"""Already Thursday the 16th in Berlin, whose clocks went forward on 29 March."""


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2026-03", "2026-02-28 23:00", "2026-03-31 22:00"),
        ("March  2026", "2026-02-28 23:00", "2026-03-31 22:00"),
        ("last month", "2026-02-28 23:00", "2026-03-31 22:00"),
        ("29 Mar 2026", "2026-03-28 23:00", "2026-03-29 22:00"),
        ("from 2026-01-01 to 2026-01-31", "2025-12-31 23:00", "2026-01-31 23:00"),
        ("2025-12..2026-01", "2025-11-30 23:00", "2026-01-31 23:00"),
        ("2026-01-05 22:00 to 2026-01-06T06:15", "2026-01-05 21:00", "2026-01-06 05:15"),
        ("Yesterday", "2026-04-14 22:00", "2026-04-15 22:00"),
        ("last week", "2026-04-05 22:00", "2026-04-12 22:00"),
        ("last 7 days", "2026-04-09 22:00", "2026-04-15 22:30"),
        ("last year", "2024-12-31 23:00", "2025-12-31 23:00"),
        ("2026", "2025-12-31 23:00", "2026-04-15 22:30"),
    ],
)
def test_a_period_is_read_in_its_zone_and_ends_by_now(text, start, end):
    period = parse_period(text, "europe/berlin", NOW)
    assert [f"{time:%Y-%m-%d %H:%M}" for time in period.span] == [start, end]
    assert period.is_unfinished == (period.end == NOW)


@pytest.mark.parametrize(
    ("text", "zone", "cause"),
    [
        ("2026-03-02 to 2026-03-01", "UTC", "must end after it begins"),
        ("2026-03-02 06:00", "UTC", "is empty"),
        ("last 0 days", "UTC", "is empty"),
        ("2026-05", "UTC", "has not begun"),
        ("2026-03-01 06:10 to today", "UTC", "quarter of an hour"),
        *((text, "UTC", "not a period") for text in (" ", "2026-02-30", "01/03/2026", "9999")),
        ("today", "Europe", "not a time zone"),
    ],
)
def test_refusals_name_their_cause(text, zone, cause):
    with pytest.raises(BadInputError, match=cause):
        parse_period(text, zone, NOW)
