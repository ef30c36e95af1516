"""The topics, and what is said on them."""

import json
from datetime import datetime, timedelta

from pydantic_core import to_json

from boltwatch.service.rigs.reading import Reading

VALID_S = 30
"""A message is to be believed for this long, and the broker keeps it no longer."""
RENEWAL_S = 10
FAREWELL_S = 24 * 3600
"""The broker keeps "unknown" and "offline" this long, so no topic outlives its rig for good."""

_ESCAPES = str.maketrans({"%": "%25", "+": "%2B", "#": "%23"})


def health_topic(prefix: str, rig: str) -> str:
    return f"{prefix}/{rig.translate(_ESCAPES)}/health"


def status_topic(prefix: str, publisher: str) -> str:
    return f"{prefix}/{publisher}/status"


def valid_until(now: datetime) -> datetime:
    return now + timedelta(seconds=VALID_S)


def known(reading: Reading, publisher: str, now: datetime) -> str:
    quality = "good" if reading.is_judged else "bad"
    stamp = {"quality": quality, "time": now, "valid_until": valid_until(now)}
    return to_json(json.loads(reading.document) | stamp | {"publisher": publisher}).decode()


def unknown(rig: str, reason: str, publisher: str, now: datetime | None) -> str:
    """`alarms` is null rather than empty, since none is known to have ended."""
    health = {"rig": rig, "state": "unknown", "reason": reason, "latest": None, "alarms": None}
    stamp = {"quality": "bad", "time": now, "valid_until": None, "publisher": publisher}
    return to_json(health | stamp).decode()
