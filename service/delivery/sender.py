"""Sends one target's messages, to each of its recipients apart, for as long as it takes."""

import logging
import random
from collections import defaultdict
from datetime import datetime, timedelta

from boltwatch.service.clock import Clock
from boltwatch.service.delivery.order import choose, choose_probe
from boltwatch.service.delivery.transport import Answer, Transport
from boltwatch.service.errors import RefusalError
from boltwatch.service.store.database import Database
from boltwatch.service.store.deliveries import SENT, Delivery, end_waits, read_delivery
from boltwatch.service.store.sending import (
    PATIENCE,
    Waiting,
    address_messages,
    save_attempt,
    turn_to_send,
    waiting_messages,
)

log = logging.getLogger(__name__)

LONGEST_WAIT_S = 600
"""Short, because every later alarm waits for a target that is down."""
_LONGEST_ASKED_WAIT_S = 3600

Queues = dict[str | None, list[Waiting]]
"""What waits for each recipient. None stands for the target as a whole."""


class Sender:
    def __init__(self, target: str, transport: Transport, database: Database, clock: Clock) -> None:
        self.target = target
        self.transport = transport
        self._database = database
        self._clock = clock
        self._has_started = False
        self._unsaved: Delivery | None = None
        self._just_tried: Delivery | None = None
        self._turns = dict.fromkeys((None, *transport.recipients), 0)
        """The number of each recipient's last turn."""

    def reaches(self, recipient: str | None) -> bool:
        """False for one that has been taken out of the target's URL."""
        return recipient in self._turns

    def send_next(self) -> bool:
        """Make one attempt, if one is due. Returns whether there may be more to do."""
        just_tried, self._just_tried = self._just_tried, None
        self._save()
        self._start()
        if not (just_tried or self._choose(self._queues(), None)):
            return False
        with turn_to_send(self._database, self.target) as is_ours:
            if not is_ours:
                return False
            queues = self._queues()
            if None in queues and len(self.transport.recipients) > 1:
                with self._database.write() as connection:
                    address_messages(connection, self.target, self.transport.recipients)
                return True
            if not (chosen := self._choose(queues, just_tried)):
                return False
            with self._database.read() as connection:
                delivery = read_delivery(connection, chosen.id)
            self._attempt(delivery)
            self._unsaved = delivery
            self._save()
        self._just_tried = delivery
        return True

    def _start(self) -> None:
        """Waits are forgotten at start-up, which often follows a repair."""
        if not self._has_started and self._queues():
            with self._database.write() as connection:
                end_waits(connection, self.target)
        self._has_started = True

    def _queues(self) -> Queues:
        queues = defaultdict(list)
        with self._database.read() as connection:
            for one in waiting_messages(connection, self.target):
                if self.reaches(one.recipient):
                    queues[self._queue_of(one.recipient)].append(one)
        return queues

    def _queue_of(self, recipient: str | None) -> str | None:
        return recipient if len(self.transport.recipients) > 1 else None

    def _choose(self, queues: Queues, just_tried: Delivery | None) -> Waiting | None:
        if just_tried:
            queue = queues.get(self._queue_of(just_tried.recipient), [])
            if probe := choose_probe(queue, just_tried.id):
                return probe
        now = self._clock()
        due = [one for queue in queues.values() if (one := choose(queue, now))]
        # Recipients take turns, and retries come after everyone's first attempts.
        if fresh := [one for one in due if not one.attempts]:
            return min(fresh, key=lambda one: self._turns[one.recipient])
        return min(due, key=lambda one: one.id, default=None)

    def _attempt(self, delivery: Delivery) -> None:
        self._turns[delivery.recipient] = max(self._turns.values()) + 1
        try:
            answer = self.transport.send(delivery.message_id, delivery.body, delivery.recipient)
        except RefusalError as error:
            answer = Answer("unavailable", str(error))
        except Exception as error:  # Its text and its traceback could show the URL.
            answer = Answer("unavailable", f"it could not be sent: {type(error).__name__}")
        _take_answer(delivery, answer, self._clock())
        to = f"{self.target} ({delivery.recipient})" if delivery.recipient else self.target
        log.log(
            logging.INFO if delivery.status in SENT else logging.WARNING,
            "%s to %s is %s: %s",
            *(delivery.type, to, delivery.status, delivery.outcome),
            extra={"target": self.target, "message_id": delivery.message_id},
        )

    def _save(self) -> None:
        """Nothing is sent until this works, or a store that can only be read would repeat it."""
        if delivery := self._unsaved:
            recipients = self.transport.recipients
            recipient = recipients[0] if len(recipients) == 1 else delivery.recipient
            with self._database.write() as connection:
                save_attempt(connection, delivery, recipient)
            self._unsaved = None


def _take_answer(delivery: Delivery, answer: Answer, now: datetime) -> None:
    delivery.attempts += 1
    delivery.attempted_at, delivery.next_attempt_at, delivery.outcome = now, None, answer.reason
    if answer.verdict == "delivered" or answer.verdict == "accepted":
        delivery.status, delivery.blame = answer.verdict, None
        return
    if answer.verdict == "unavailable" or answer.retry_after_s > 0:
        delivery.blame = "target"
    elif delivery.blame != "message":
        delivery.blame = "unknown"
    if answer.verdict == "refused" and delivery.attempts >= PATIENCE:
        delivery.status = "failed"
    else:
        wait_s = min(2 ** (delivery.attempts - 1), LONGEST_WAIT_S) * random.uniform(0.8, 1)
        wait_s = max(wait_s, min(answer.retry_after_s, _LONGEST_ASKED_WAIT_S))
        delivery.next_attempt_at = now + timedelta(seconds=wait_s)
