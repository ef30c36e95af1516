"""Messages wait in the store, written in the same transaction as the change that they report."""

import json
import uuid
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

from sqlalchemy import Connection

from boltwatch.service.alarms.wording import (
    RESTORE_EVENT,
    TEST_EVENT,
    describe_certainty,
    summarise,
)
from boltwatch.service.config.schema import Config
from boltwatch.service.config.targets import Subscription
from boltwatch.service.store.alarms import Alarm
from boltwatch.service.store.deliveries import add_delivery


class Outbox:
    def __init__(
        self, config: Callable[[], Config], targets: Callable[[], Sequence[Subscription]]
    ) -> None:
        """Both are asked each time, since a reload replaces them."""
        self._config, self._targets = config, targets

    def add(
        self, connection: Connection, event_type: str, time: datetime, episode: Alarm, **more: str
    ) -> None:
        """Queue news of an alarm for each target that wants it."""
        rig = episode.rig
        alarm = episode.at(self._config().rig(rig)).model_dump(mode="json") | more
        data = alarm | {
            "summary": summarise(event_type, alarm),
            "certainty": self._certainty(alarm),
            "url": self._link(rig),
        }
        row = _row(event_type, time, data) | {"rig": rig, "alarm_kind": alarm["kind"]}
        for target in self._targets():
            if target.wants(event_type, alarm["category"], rig):
                add_delivery(connection, target.name, row)

    def add_test(self, connection: Connection, target: str, time: datetime, actor: str) -> int:
        """Queue a test, which goes the same way as an alarm. Returns the delivery's id."""
        data = {
            "summary": "Boltwatch: a test message",
            "message": f"Sent by {actor} to show that alarms reach '{target}'. Nothing is wrong.",
            "url": self._link(None),
        }
        return add_delivery(connection, target, _row(TEST_EVENT, time, data))

    def add_restore_notice(self, connection: Connection, time: datetime, message: str) -> None:
        """Tell every target, whatever its filters, that what it last heard may no longer hold."""
        data = {
            "summary": "Boltwatch: restored from a backup",
            "message": message,
            "url": self._link(None),
        }
        row = _row(RESTORE_EVENT, time, data)
        for target in self._targets():
            add_delivery(connection, target.name, row)

    def _certainty(self, alarm: dict[str, Any]) -> str | None:
        """Only a joint alarm is an inference: the others report what was seen."""
        settings = self._config().rig(alarm["rig"])
        if alarm["kind"] != "joint" or not alarm["result"] or settings is None:
            return None
        return describe_certainty(alarm["result"]["score"], settings.alarms.false_alarms_per_month)

    def _link(self, rig: str | None) -> str | None:
        if (public_url := self._config().server.public_url) is None:
            return None
        page = "alarms" if rig is None else f"rigs/{quote(rig, safe='')}"
        return f"{str(public_url).rstrip('/')}/#/{page}"


def _row(event_type: str, time: datetime, data: dict[str, Any]) -> dict[str, Any]:
    return {
        "message_id": f"msg_{uuid.uuid4().hex}",
        "type": event_type,
        "summary": data["summary"],
        "body": json.dumps({"type": event_type, "timestamp": time.isoformat(), "data": data}),
        "created_at": time,
    }
