"""Timestamps as loggers write them.

Only their steps matter, and the time of day gives those. So a date counts only if its year comes
first, and it is never asked whether 03/04/2025 is in March.
"""

import re
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from boltwatch.records.errors import BadInputError

_DAY_S = 86_400
_NEAR_MIDNIGHT_S = 600
_MONTH = r"[^\W\d_]{3,9}\.?"
_DATE = (
    r"(?P<iso>\d{4}[-./]\d\d[-./]\d\d)|\d{1,4}[-./]\d\d?[-./]\d{1,4}"
    rf"|\d\d?[-. ]+{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_STAMP = re.compile(
    rf"(?:(?:{_DATE})(?:[T_-]|,? +))?"
    # A spreadsheet leaves out the hours of a time that has decimals, as in 05:09.1.
    r"(?:(?P<hours>\d+):|(?=\d\d?:\d\d[.,]))(?P<minutes>\d\d?):(?P<seconds>\d\d?)"
    r"(?:[.,](?P<decimals>\d+)|:(?P<milliseconds>\d{1,3}))?"
    r" ?(?:(?P<half>[AaPp])\.?[Mm]\.?)? ?(?:Z|UTC|GMT)?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)


def is_date(cell: str) -> bool:
    return re.fullmatch(_DATE, cell) is not None


def is_clock_time(cell: str) -> bool:
    return ":" in cell and _STAMP.fullmatch(cell) is not None


def clock_seconds(cell: str) -> float:
    """Seconds since midnight, or since 1970 where there is a date with its year first."""
    stamp = _STAMP.fullmatch(cell.strip())
    if stamp is None:
        raise BadInputError(f"{cell!r} is not a time such as 2025-06-30 14:05:09.125")
    midnight_s = 0.0
    if stamp["iso"]:
        midnight = f"{re.sub('[./]', '-', stamp['iso'])}T00:00{stamp['offset'] or 'Z'}"
        midnight_s = datetime.fromisoformat(midnight).astimezone(UTC).timestamp()
    hours = int(stamp["hours"] or 0)
    if stamp["half"]:
        hours = hours % 12 + 12 * (stamp["half"] in "Pp")
    seconds = float(f"{stamp['seconds']}.{stamp['decimals'] or 0}")
    seconds += int(stamp["milliseconds"] or 0) / 1000
    return midnight_s + hours * 3600 + int(stamp["minutes"]) * 60 + seconds


def past_midnight(seconds: NDArray[np.float64], latest_s: float | None) -> NDArray[np.float64]:
    """Times of day that run on into the next day. `latest_s` was the last result before these."""
    steps_s = np.diff(seconds, prepend=seconds[0] if latest_s is None else latest_s)
    days = np.round(-steps_s / _DAY_S)
    is_midnight = (days > 0) & (np.abs(steps_s + days * _DAY_S) < _NEAR_MIDNIGHT_S)
    return seconds + _DAY_S * np.cumsum(days * is_midnight)
