"""What a store has told the world since its backup, which a restore must not take back."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from sqlalchemy import Connection, delete, func, insert, select

from boltwatch.service.store.alarms import (
    Alarm,
    all_open_alarms,
    open_alarms,
    place_alarm,
    save_alarm,
)
from boltwatch.service.store.deliveries import UNSETTLED
from boltwatch.service.store.rig_state import (
    RigState,
    read_state,
    register_rig,
    save_state,
    stored_rigs,
)
from boltwatch.service.store.tables import deliveries, events
from boltwatch.service.store.tokens import revoke_again, revoked_fingerprints


@dataclass(frozen=True)
class OutsideKnowledge:
    """Of the store that is being replaced. It is empty if that store is lost."""

    since: datetime | None = None
    """The time of the store's oldest event."""
    revoked: set[str] = field(default_factory=set)
    alarms: list[Alarm] = field(default_factory=list)
    loose: dict[str, RigState] = field(default_factory=dict)
    """The states of the rigs that have a joint alarm."""
    unsent: list[dict[str, Any]] = field(default_factory=list)
    rigs: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, connection: Connection) -> Self:
        rig_ids = stored_rigs(connection)
        alarms = [one for one in all_open_alarms(connection) if one.active or one.announced]
        loose = [one.rig for one in alarms if one.rig and one.kind == "joint"]
        unsent = select(deliveries).where(deliveries.c.status.in_(UNSETTLED)).order_by("id")
        return cls(
            connection.scalar(select(func.min(events.c.time))),
            revoked_fingerprints(connection),
            alarms,
            {rig: read_state(connection, rig_ids[rig]) for rig in loose},
            [dict(row) for row in connection.execute(unsent).mappings()],
            set(rig_ids),
        )

    def disputed_rigs(self, connection: Connection) -> set[str | None]:
        """Those whose standing alarms in the backup are not the ones that the targets know."""
        ours = {(one.rig, one.id) for one in self.alarms if one.active}
        backups = {(one.rig, one.id) for one in all_open_alarms(connection) if one.active}
        return {rig for rig, _ in ours ^ backups}

    def carry_into(self, connection: Connection, now: datetime) -> None:
        revoke_again(connection, self.revoked, now)
        for alarm in self.alarms:
            rig_id = register_rig(connection, alarm.rig, RigState()) if alarm.rig else None
            for earlier in open_alarms(connection, rig_id):
                if earlier.kind == alarm.kind and earlier.state != "returned":
                    earlier.state, earlier.active = "normal", False
                    save_alarm(connection, rig_id, earlier)
            place_alarm(connection, rig_id, alarm)
        for rig, newer in self.loose.items():
            rig_id = register_rig(connection, rig, RigState())
            state = read_state(connection, rig_id)
            state.evidence, state.suspects = newer.evidence, set()
            state.lasting = newer.lasting.restarted(is_same_reference=False)
            save_state(connection, rig_id, state)
        for row in self.unsent:
            _place_message(connection, row)


def _place_message(connection: Connection, row: dict[str, Any]) -> None:
    """Under its own id, which keeps its order, unless that means another message here."""
    has_id = deliveries.c.id == row["id"]
    connection.execute(
        delete(deliveries).where(has_id, deliveries.c.message_id == row["message_id"])
    )
    if connection.scalar(select(deliveries.c.id).where(has_id)):
        row = {name: value for name, value in row.items() if name not in ("id", "copy_of")}
    connection.execute(insert(deliveries), row)
