"""Sends one target's messages, oldest first, for as long as it takes."""

import logging
import random
import threading
from datetime import datetime, timedelta

from service.clock import Clock
from service.delivery.channel import Answer, Channel
from service.errors import RefusalError
from service.store.database import Database
from service.store.deliveries import Delivery, next_delivery, save_attempt, turn_to_send

log = logging.getLogger(__name__)

PATIENCE = 8
"""Attempts, about two minutes' worth, after which a target is failing rather than blinking."""
LONGEST_WAIT_S = 600
"""Short, because every later alarm waits behind the message that is being retried."""
_LONGEST_ASKED_WAIT_S = 3600
_CLOCK_SKEW = timedelta(seconds=30)


class Sender:
    def __init__(self, target: str, channel: Channel, database: Database, clock: Clock) -> None:
        self.target = target
        self.channel = channel
        self._database = database
        self._clock = clock
        self._has_tried = False
        self._unsaved: Delivery | None = None

    def send_due(self, stopping: threading.Event) -> None:
        while not stopping.is_set() and self.send_next():
            pass

    def send_next(self) -> bool:
        """Make one attempt, if one is due. Returns whether there may be more to do."""
        self._save()
        if not self._due():
            return False
        with turn_to_send(self._database, self.target) as is_ours:
            if not (is_ours and (delivery := self._due())):
                return False
            self._attempt(delivery)
            self._unsaved = delivery
            self._save()
        return True

    def _due(self) -> Delivery | None:
        with self._database.read() as connection:
            delivery = next_delivery(connection, self.target)
        if delivery is None:
            self._has_tried = True
        # Waits are forgotten at start-up, which often follows a repair.
        return delivery if delivery and (not self._has_tried or self._is_due(delivery)) else None

    def _is_due(self, delivery: Delivery) -> bool:
        if delivery.attempted_at is None or delivery.next_attempt_at is None:
            return True
        # A time before the last attempt means that the clock was set back.
        return not delivery.attempted_at - _CLOCK_SKEW <= self._clock() < delivery.next_attempt_at

    def _attempt(self, delivery: Delivery) -> None:
        self._has_tried = True
        try:
            answer = self.channel.send(delivery.message_id, delivery.body)
        except RefusalError as error:
            answer = Answer("unavailable", str(error))
        except Exception as error:  # Its text and its traceback could show the URL.
            answer = Answer("unavailable", f"it could not be sent: {type(error).__name__}")
        _take_answer(delivery, answer, self._clock())
        is_sent = delivery.status in ("delivered", "accepted")
        log.log(
            logging.INFO if is_sent else logging.WARNING,
            "%s to %s is %s: %s",
            *(delivery.type, self.target, delivery.status, delivery.outcome),
            extra={"target": self.target, "message_id": delivery.message_id},
        )

    def _save(self) -> None:
        """Nothing is sent until this works, or a store that can only be read would repeat it."""
        if self._unsaved:
            with self._database.write() as connection:
                save_attempt(connection, self._unsaved)
            self._unsaved = None


def _take_answer(delivery: Delivery, answer: Answer, now: datetime) -> None:
    delivery.attempts += 1
    delivery.attempted_at, delivery.next_attempt_at, delivery.outcome = now, None, answer.reason
    if answer.verdict == "delivered" or answer.verdict == "accepted":
        delivery.status = answer.verdict
    elif answer.verdict == "refused" and delivery.attempts >= PATIENCE:
        delivery.status = "failed"  # Set aside, with an alarm, so that later ones can pass.
    else:
        wait_s = min(2 ** (delivery.attempts - 1), LONGEST_WAIT_S) * random.uniform(0.8, 1)
        wait_s = max(wait_s, min(answer.retry_after_s, _LONGEST_ASKED_WAIT_S))
        delivery.next_attempt_at = now + timedelta(seconds=wait_s)
