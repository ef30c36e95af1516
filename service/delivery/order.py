"""Which of one recipient's waiting messages to try next.

They stand in one line, oldest first. An error such as 500 does not say whether the message or the
receiver is at fault, so one later message is then tried as a probe. If that gets through, those
that failed before it leave the line, and are retried by themselves. News of one alarm keeps its
order throughout.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from boltwatch.service.store.sending import PATIENCE, Waiting

_LONGEST_PROBE_WAIT_S = 10
"""Between probes, for as long as some alarm's news has never been tried."""
_CLOCK_SKEW = timedelta(seconds=30)


def choose(waiting: Sequence[Waiting], now: datetime) -> Waiting | None:
    if any(one.blame == "target" and not _is_due(one, now) for one in waiting):
        return None
    line, apart = _line_up(waiting)
    due = [one for one in apart if _is_due(one, now)]
    if line and (_is_due(line[0], now) or _is_time_to_probe(line, now)):
        due.append(line[0])
    return min(due, key=lambda one: one.id, default=None)


def choose_probe(waiting: Sequence[Waiting], failed_id: int) -> Waiting | None:
    """The message to try straight after one has failed, if any.

    Only then, or a receiver that has come back meanwhile would get its backlog out of order.
    """
    line, _ = _line_up(waiting)
    if not line or line[0].id != failed_id:
        return None
    first, *others = line
    if first.blame != "unknown" or first.attempts < 2:  # One failure may be a blink.
        return None
    # The likeliest to pass is the one least like the first, and fresh news matters most.
    return min(
        others,
        key=lambda one: (one.attempts, one.alarm_kind == first.alarm_kind, -one.id),
        default=None,
    )


def _line_up(waiting: Sequence[Waiting]) -> tuple[list[Waiting], list[Waiting]]:
    """Those in the line and those apart from it, less any behind older news of their alarm."""
    line: list[Waiting] = []
    apart: list[Waiting] = []
    held = set()
    for one in waiting:
        if (one.rig, one.alarm_kind) in held:
            continue
        (apart if one.blame == "message" else line).append(one)
        if one.attempts < PATIENCE or one.blame not in ("message", "unknown"):
            held.add((one.rig, one.alarm_kind))
    return line, apart


def _is_time_to_probe(line: Sequence[Waiting], now: datetime) -> bool:
    first, *others = line
    failed = sum(one.attempts > 0 for one in others)
    if first.blame != "unknown" or failed == len(others):
        return False
    wait = timedelta(seconds=min(2**failed - 1, _LONGEST_PROBE_WAIT_S))
    return first.attempted_at is None or not _is_within(now, first.attempted_at, wait)


def _is_due(one: Waiting, now: datetime) -> bool:
    if one.attempted_at is None or one.next_attempt_at is None:
        return True
    return not _is_within(now, one.attempted_at, one.next_attempt_at - one.attempted_at)


def _is_within(now: datetime, start: datetime, wait: timedelta) -> bool:
    """A time well before the start means that the clock was set back, which ends the wait."""
    return start - _CLOCK_SKEW <= now < start + wait
