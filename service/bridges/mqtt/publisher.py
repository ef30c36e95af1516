"""Keeps each rig's topic on the broker true, in a process of its own.

Four things stand between a dead service and a topic that says "healthy". This process outlives the
service, and says so on every topic. If it dies too, the broker sends the wills. A message expires
at the broker. And it says itself until when it may be believed.
"""

import hashlib
import time
from collections.abc import Callable
from functools import partial

from paho.mqtt.client import MQTTMessage

from boltwatch.acquisition.children import Pipe
from boltwatch.service.bridges.board import GOODBYE_S, STARTING, Board, ServiceLine
from boltwatch.service.bridges.mqtt import messages
from boltwatch.service.bridges.mqtt.connection import Connection, exchange
from boltwatch.service.bridges.mqtt.messages import FAREWELL_S, RENEWAL_S, VALID_S
from boltwatch.service.bridges.mqtt.roll import Roll
from boltwatch.service.bridges.mqtt.setup import MqttSetup
from boltwatch.service.clock import utc_now

_WAIT_S = 0.05
_REVIEW_S = 0.25
_RETRY_S = 1.0
_RIG_RETRY_S = 5.0
_SETTLING_S = 5.0
_CONNECTIONS_AT_ONCE_S = 0.05


def main(setup: MqttSetup, pipe: Pipe, lifeline: Pipe) -> None:
    board = Board()
    line, publisher = ServiceLine(pipe, lifeline, board), Publisher(setup, board)
    while line.attend(publisher.trouble):
        publisher.step()
    publisher.leave()


class Publisher:
    def __init__(
        self, setup: MqttSetup, board: Board, monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self.trouble: str | None = STARTING
        self._setup = setup
        self._board = board
        self._monotonic = monotonic
        self._connect = partial(Connection, setup.broker, setup.broker.tls_context())
        self._topic = partial(messages.health_topic, setup.prefix)
        self._status_topic = messages.status_topic(setup.prefix, setup.name)
        self._roll = Roll(setup.store)
        self._shared: Connection | None = None
        self._of_rig: dict[str, Connection] = {}
        self._share: dict[str, None] = {}
        """The rigs that it speaks for, in order."""
        self._greeted_s: float | None = None
        self._last_loss: str | None = None
        self._rig_trouble: str | None = None
        self._retry_s = self._rig_retry_s = self._review_s = self._renewal_s = 0.0

    def step(self) -> None:
        now_s = self._monotonic()
        if self._shared and self._shared.loss:
            self.trouble = self._last_loss = self._shared.loss
            self._retry_s = now_s + _RETRY_S
            self._hang_up(with_wills=True)
        if self._shared is None and now_s >= self._retry_s:
            client_id = f"boltwatch{self._roll.own.run}"
            self._shared = self._connect(client_id, self._status_topic, self._farewell())
        if (shared := self._shared) and shared.has_room:
            if self._greeted_s is None:
                self._greet(shared)
            elif now_s >= self._review_s:
                self._review(shared, is_settled=now_s > self._greeted_s + _SETTLING_S)
            self._send_due(shared)
        exchange(self._connections(), _WAIT_S)

    def leave(self) -> None:
        """Say on every topic why the board is blank, and go."""
        shared, deadline_s = self._shared, self._monotonic() + 0.8 * GOODBYE_S
        has_left = False
        while shared and shared.is_open and self._monotonic() < deadline_s:
            self._send_due(shared)
            if not (self._board.due or any(one.unanswered for one in self._connections())):
                if has_left:
                    return self._hang_up(with_wills=False)
                shared.publish(self._status_topic, self._farewell(), FAREWELL_S)
                has_left = True
            exchange(self._connections(), _WAIT_S)
        return self._hang_up(with_wills=True)

    def _connections(self) -> list[Connection]:
        return [self._shared, *self._of_rig.values()] if self._shared else []

    def _hang_up(self, *, with_wills: bool) -> None:
        for connection in self._connections():
            connection.close(with_will=with_wills)
        self._shared, self._greeted_s, self._of_rig, self._share = None, None, {}, {}
        self._rig_trouble, self._rig_retry_s = None, 0.0

    def _farewell(self) -> str:
        return self._roll.own.model_dump_json(include={"state", "store", "run"})

    def _greet(self, shared: Connection) -> None:
        """It claims no rig before it has heard who is there."""
        self._greeted_s = self._monotonic()
        self._roll.forget()
        self._roll.claim((), False, utc_now(), self._greeted_s)
        shared.listen(messages.status_topic(self._setup.prefix, "+"), self._hear)
        self._announce(shared)

    def _hear(self, message: MQTTMessage) -> None:
        left_s = min(VALID_S, getattr(message.properties, "MessageExpiryInterval", VALID_S))
        self._roll.hear(message.payload, self._monotonic() + left_s, is_retained=message.retain)
        self._review_s = 0.0

    def _announce(self, shared: Connection) -> None:
        now = utc_now()
        stamp = {"state": "online", "time": now, "valid_until": messages.valid_until(now)}
        status = self._roll.own.model_copy(update=stamp)
        shared.publish(self._status_topic, status.model_dump_json(), VALID_S)

    def _review(self, shared: Connection, *, is_settled: bool) -> None:
        board, roll, now_s = self._board, self._roll, self._monotonic()
        self._review_s = now_s + _REVIEW_S
        if board.heard_s is None or not (roll.is_complete or is_settled):
            return
        is_changed = roll.claim(board.rigs, not board.blindness, utc_now(), now_s)
        leaving = [rig for rig in self._share if rig in board.due and rig not in board.rigs]
        before, self._share = self._share, dict.fromkeys([*roll.share(now_s), *leaving])
        board.mark(rig for rig in self._share if rig not in before)
        if is_changed or now_s >= self._renewal_s:
            self._announce(shared)
        if now_s >= self._renewal_s:
            self._renewal_s = now_s + RENEWAL_S
            board.mark(self._share)
        self._tend_rig_connections()
        # A connection that ends as soon as it has begun is one lasting trouble.
        self.trouble = self._find_trouble() or (None if is_settled else self._last_loss)

    def _tend_rig_connections(self) -> None:
        wanted = dict.fromkeys(list(self._share)[: self._setup.rig_connections])
        for rig, connection in list(self._of_rig.items()):
            if connection.loss:  # Its will may have been sent.
                self._rig_trouble = connection.loss
                self._rig_retry_s = self._monotonic() + _RIG_RETRY_S
            if connection.loss or (rig not in wanted and not connection.unanswered):
                self._of_rig.pop(rig).close(with_will=False)
                self._board.mark([rig], is_urgent=True)
        if all(rig in self._of_rig and self._of_rig[rig].is_open for rig in wanted):
            self._rig_trouble = None
        until_s = self._monotonic() + _CONNECTIONS_AT_ONCE_S
        for rig in wanted:
            if rig not in self._of_rig and self._rig_retry_s <= self._monotonic() < until_s:
                self._of_rig[rig] = self._connect_rig(rig)
                self._board.mark([rig])

    def _connect_rig(self, rig: str) -> Connection:
        # Under the same id it ends any dead forerunner's connection, whose will then comes first.
        digest = hashlib.sha256(f"{self._setup.store}/{self._topic(rig)}".encode()).hexdigest()
        reason = "The broker has lost its connection to the service."
        will = messages.unknown(rig, reason, self._setup.name, None)
        return self._connect(f"boltwatch{digest[:14]}", self._topic(rig), will)

    def _send_due(self, shared: Connection) -> None:
        """One message at a time is under way for a rig, so none can overtake a later one."""
        board, waiting = self._board, []
        busy = {topic for one in self._connections() for topic, _ in one.unanswered.values()}
        while board.due and shared.has_room:
            rig, _ = board.due.popitem(last=False)
            if rig not in self._share:
                continue
            # On the rig's own connection, a message cannot arrive after its will.
            connection, topic = self._of_rig.get(rig, shared), self._topic(rig)
            if topic in busy or not connection.has_room:
                waiting.append(rig)
            else:
                connection.publish(topic, *self._message(rig))
        board.mark(reversed(waiting), is_urgent=True)

    def _message(self, rig: str) -> tuple[str, int]:
        """What to say of the rig, and for how many seconds the broker is to keep it."""
        board, name, now = self._board, self._setup.name, utc_now()
        if rig not in board.rigs:
            return messages.unknown(rig, "The rig has been renamed or retired.", name, now), VALID_S
        if reading := board.reading(rig):
            return messages.known(reading, name, now), VALID_S
        return messages.unknown(rig, board.blindness or "", name, now), FAREWELL_S

    def _find_trouble(self) -> str | None:
        in_use = {self._status_topic, *map(self._topic, self._share)}
        for connection in self._connections():
            for topic, refusal in connection.refusals.items():
                if topic in in_use:
                    return refusal
        if taken := self._roll.taken:
            return (
                f"another Boltwatch has published {self._topic(min(taken))}, so this one does not: "
                "give each service a prefix of its own"
            )
        if not self._roll.is_complete:
            topics = messages.status_topic(self._setup.prefix, "+")
            return f"the broker must let it read {topics}, or replicas may contradict each other"
        if self._rig_trouble:
            return f"a rig has no last will, as {self._rig_trouble}: see rig_connections"
        return None
