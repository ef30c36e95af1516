"""Which replicas have trouble with MQTT or OPC UA, so that none clears another's alarm."""

from datetime import datetime

from sqlalchemy import Connection, delete, insert, select

from boltwatch.service.store.paging import Stored
from boltwatch.service.store.tables import bridge_troubles


class BridgeTrouble(Stored):
    replica: str
    bridge: str
    message: str
    renewed_at: datetime


def read_troubles(connection: Connection) -> list[BridgeTrouble]:
    rows = connection.execute(select(bridge_troubles).order_by(*bridge_troubles.primary_key))
    return [BridgeTrouble.model_validate(row) for row in rows]


def replace_troubles(connection: Connection, troubles: list[BridgeTrouble]) -> None:
    connection.execute(delete(bridge_troubles))
    if troubles:
        connection.execute(insert(bridge_troubles), [one.model_dump() for one in troubles])
