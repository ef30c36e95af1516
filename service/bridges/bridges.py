"""The configured bridges, and the alarm for those that fail."""

import hashlib
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime, timedelta
from functools import partial
from importlib.util import find_spec

from boltwatch.service.alarms.panel import AlarmPanel
from boltwatch.service.bridges.bridge import Bridge
from boltwatch.service.bridges.mqtt.setup import Broker, MqttSetup
from boltwatch.service.bridges.opcua.setup import OpcUaSetup
from boltwatch.service.clock import Clock
from boltwatch.service.config.bridges import MqttSettings, OpcUaSettings
from boltwatch.service.config.schema import Config
from boltwatch.service.errors import RefusalError
from boltwatch.service.rigs.feed import HealthFeed
from boltwatch.service.store.bridges import (
    BridgeTrouble,
    read_troubles,
    replace_troubles,
)
from boltwatch.service.store.database import Database
from boltwatch.service.store.settings import read_shared

_PATIENCE = timedelta(seconds=60)
"""A broker may restart without an alarm."""
_RENEWAL = timedelta(seconds=60)
_LAPSE = 3 * _RENEWAL
"""The trouble of a replica that has gone is forgotten."""


class Bridges:
    def __init__(self, config: Config, database: Database, feed: HealthFeed, clock: Clock) -> None:
        """Reads the secrets and checks the certificates, but opens no socket."""
        self._database = database
        self._clock = clock
        self._replica = f"{socket.gethostname()}-{config.server.port}"
        self._troubled_since: dict[str, datetime] = {}
        self.by_table: dict[str, Bridge] = {}
        if mqtt := config.mqtt:
            name = mqtt.name or self._replica
            setup = partial(MqttSetup, broker_of(mqtt), mqtt.prefix, name, mqtt.rig_connections)
            main = "boltwatch.service.bridges.mqtt.publisher:main"
            self.by_table["mqtt"] = Bridge("MQTT", main, lambda: setup(self._store_name()), feed)
        if config.opcua:
            endpoint = endpoint_of(config.opcua)
            main = "boltwatch.service.bridges.opcua.server:main"
            self.by_table["opcua"] = Bridge("OPC UA", main, lambda: endpoint, feed)

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as stack:
            for bridge in self.by_table.values():
                bridge.loop.start()
                stack.callback(bridge.loop.stop)
            yield

    def review(self, open_panel: Callable[[], AbstractContextManager[AlarmPanel]]) -> None:
        """The alarm stands while any replica's bridge is in lasting trouble."""
        now = self._clock()
        troubles = {
            bridge.title: trouble
            for bridge in self.by_table.values()
            if (trouble := bridge.trouble)
        }
        self._troubled_since = {title: self._troubled_since.get(title, now) for title in troubles}
        with self._database.read() as connection:
            stored = read_troubles(connection)
        if self._revise(stored, troubles, now) == stored:
            return
        with open_panel() as panel:
            standing = self._revise(read_troubles(panel.connection), troubles, now)
            replace_troubles(panel.connection, standing)
            if standing:
                panel.raise_alarm("bridge", " ".join(one.message for one in standing))
            else:
                panel.clear("bridge")

    def _store_name(self) -> str:
        """The same for a store's replicas, and for no other service."""
        with self._database.read() as connection:
            return hashlib.sha256(read_shared(connection).salt.encode()).hexdigest()[:16]

    def _revise(
        self, stored: list[BridgeTrouble], troubles: Mapping[str, str], now: datetime
    ) -> list[BridgeTrouble]:
        kept = {
            (one.replica, one.bridge): one
            for one in stored
            if (
                one.bridge in troubles
                if one.replica == self._replica
                else abs(now - one.renewed_at) < _LAPSE
            )
        }
        for title, trouble in troubles.items():
            known = kept.get((self._replica, title))
            since = known.renewed_at if known else self._troubled_since[title]
            if abs(now - since) >= (_RENEWAL if known else _PATIENCE):
                message = f"{title} on {self._replica}: {trouble}."
                kept[self._replica, title] = BridgeTrouble(
                    replica=self._replica, bridge=title, message=message, renewed_at=now
                )
        return list(kept.values())


def broker_of(settings: MqttSettings) -> Broker:
    with _reading_table("mqtt", "paho"):
        return Broker.of(settings)


def endpoint_of(settings: OpcUaSettings) -> OpcUaSetup:
    with _reading_table("opcua", "asyncua"):
        return OpcUaSetup.of(settings)


@contextmanager
def _reading_table(table: str, library: str) -> Iterator[None]:
    if find_spec(library) is None:
        raise RefusalError(f"[{table}] needs Boltwatch's '{table}' extra")
    try:
        yield
    except RefusalError as error:
        raise RefusalError(f"{table}: {error}") from None
