"""One connection to the broker, with one last will.

It has no thread: a publisher that stalls stops pinging too, and the broker then sends its wills.
Nor is it ever reopened, so nothing old is sent again.
"""

import select
import ssl
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from boltwatch.service.bridges.mqtt.messages import FAREWELL_S
from boltwatch.service.bridges.mqtt.setup import Broker

_KEEPALIVE_S = 10
"""A broker sends the will after one and a half times this."""
_CONNECT_S = 3.0
_ANSWER_S = 15.0
_WINDOW = 100


class Connection:
    def __init__(
        self,
        broker: Broker,
        tls: ssl.SSLContext | None,
        client_id: str,
        will_topic: str,
        will: str,
    ) -> None:
        self.is_open = False
        self.loss: str | None = None
        """Why it has ended, or never began."""
        self.unanswered: dict[int, tuple[str, float]] = {}
        """The topic and the time of each message that the broker has yet to acknowledge."""
        self.refusals: dict[str, str] = {}
        """What to say of each topic whose last message it would not take."""
        self.window = _WINDOW
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=MQTTProtocolVersion.MQTTv5
        )
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish = self._on_publish
        client.connect_timeout = _CONNECT_S
        client.max_inflight_messages = 0  # Or paho would queue what exceeds its own window.
        client.username_pw_set(broker.username, broker.password)
        expiry = _expiring(PacketTypes.WILLMESSAGE, FAREWELL_S)
        client.will_set(will_topic, will, qos=1, retain=True, properties=expiry)
        if tls:
            client.tls_set_context(tls)
        try:
            client.connect(broker.host, broker.port, _KEEPALIVE_S, clean_start=True)
        except ssl.SSLCertVerificationError as error:
            self.loss = f"the broker's certificate is not trusted ({error.verify_message})"
        except OSError as error:
            self.loss = f"the broker cannot be reached ({error.strerror or error})"

    @property
    def has_room(self) -> bool:
        return self.is_open and len(self.unanswered) < self.window

    def publish(self, topic: str, payload: str, expiry_s: int) -> None:
        expiry = _expiring(PacketTypes.PUBLISH, expiry_s)
        sent = self._client.publish(topic, payload, qos=1, retain=True, properties=expiry)
        self.unanswered[sent.mid] = topic, time.monotonic()

    def listen(self, topics: str, hear: Callable[[MQTTMessage], None]) -> None:
        self._client.on_message = lambda _client, _data, message: hear(message)
        self._client.subscribe(topics)

    def close(self, *, with_will: bool) -> None:
        if self.is_open and not with_will:
            self._client.disconnect()
        if socket := self._client.socket():
            with suppress(OSError):
                socket.close()
        self._lose("it was closed")

    def _lose(self, why: str) -> None:
        self.is_open, self.loss = False, self.loss or why
        self.unanswered.clear()

    def _keep_alive(self) -> None:
        self._client.loop_misc()
        _, oldest_s = next(iter(self.unanswered.values()), ("", time.monotonic()))
        if time.monotonic() - oldest_s > _ANSWER_S:
            self._lose(f"the broker has not answered for {_ANSWER_S:g} s")

    def _on_connect(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, offer: Any
    ) -> None:
        if reason.is_failure:
            self._lose(f"the broker refuses this MQTT 5 client ({reason})")
        else:
            self.is_open = True
            self.window = min(_WINDOW, getattr(offer, "ReceiveMaximum", _WINDOW))

    def _on_disconnect(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any
    ) -> None:
        why = "" if reason == "Unspecified error" else f" ({reason})"
        hint = "" if self.is_open else " before the login: check the port, and whether it has TLS"
        refusal = next(iter(self.refusals.values()), None)  # Some brokers hang up after one.
        self._lose(refusal or f"the connection to the broker ended{why}{hint}")

    def _on_publish(
        self, _client: Client, _data: Any, mid: int, reason: ReasonCode, _more: Any
    ) -> None:
        topic, _ = self.unanswered.pop(mid, ("", 0.0))
        if reason.is_failure:
            self.refusals[topic] = f"the broker refuses messages on {topic} ({reason})"
        else:
            self.refusals.pop(topic, None)


def _expiring(packet_type: int, after_s: int) -> Properties:
    properties = Properties(packet_type)  # type: ignore[no-untyped-call]
    properties.MessageExpiryInterval = after_s
    return properties


def exchange(connections: Sequence[Connection], wait_s: float) -> None:
    """Let each connection read and write what it can, waiting at most this long for any."""
    clients = {
        socket: one._client
        for one in connections
        if not one.loss and (socket := one._client.socket())
    }
    if not clients:
        time.sleep(wait_s)
        return
    decrypted = [one for one in clients if isinstance(one, ssl.SSLSocket) and one.pending()]
    writers = [socket for socket, client in clients.items() if client.want_write()]
    readable, writable, _ = select.select(clients, writers, [], 0 if decrypted else wait_s)
    for socket in {*readable, *decrypted}:
        clients[socket].loop_read()
    for socket in writable:
        clients[socket].loop_write()
    for connection in connections:
        connection._keep_alive()
