"""The service's end of a bridge. Whatever befalls the bridge holds up only this thread."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial

from boltwatch.acquisition.children import Child, ChildError
from boltwatch.service.bridges.board import GOODBYE_S, STARTING, Update, call_by_name
from boltwatch.service.operation.logs import run_logged
from boltwatch.service.periodic import Periodic
from boltwatch.service.rigs.feed import HealthFeed
from boltwatch.service.rigs.reading import Reading
from boltwatch.service.store.database import StoreUnavailableError

_POLL_S = 0.25
_ANSWER_S = 60.0
_RESTART_S = 3.0

log = logging.getLogger(__name__)


class Bridge:
    def __init__(
        self, title: str, main: str, setup: Callable[[], object], feed: HealthFeed
    ) -> None:
        """`main` is "module:name", so that only the child loads the protocol's library."""
        self.title = title
        self.trouble: str | None = STARTING
        self._main = main
        self._setup = setup
        self._feed = feed
        self.loop = Periodic(title, _RESTART_S, self._run_child)

    def _run_child(self) -> None:
        target = partial(
            run_logged, {"bridge": self.title}, call_by_name, self._main, self._setup()
        )
        with closing(Child(self.title, target, winds_down=True)) as child:
            try:
                self._keep_informed(child)
            except ChildError as error:
                if not self.loop.stopping.is_set():
                    self._note(f"its process failed, as {error}")
            except Exception:
                self._note("the service failed to read the rigs' health")
                raise
            finally:
                child.end(GOODBYE_S)

    def _keep_informed(self, child: Child) -> None:
        told: Mapping[str, Reading] = {}
        while not self.loop.stopping.wait(_POLL_S):
            began_s = time.monotonic()
            try:
                readings = self._feed.readings()
            except StoreUnavailableError:
                failure = "The service cannot read its database."
                update, told = Update(began_s, tuple(self._feed.rigs()), {}, failure), {}
            else:
                news = {rig: one for rig, one in readings.items() if told.get(rig) != one}
                update, told = Update(began_s, tuple(readings), news), readings
            with child.deadline(_ANSWER_S):
                child.pipes[0].send(update)
                trouble = child.pipes[0].recv()
            if trouble != STARTING:
                self._note(trouble)

    def _note(self, trouble: str | None) -> None:
        if trouble != self.trouble:
            level = logging.WARNING if trouble else logging.INFO
            log.log(level, "%s: %s", self.title, trouble or "it is working")
        self.trouble = trouble
