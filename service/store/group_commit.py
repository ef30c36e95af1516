"""Lets writes that come together share a transaction, and so one wait for the disk."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, NoReturn, TypeVar

from sqlalchemy import Connection

_T = TypeVar("_T")
_Write = tuple[Callable[[Connection], Any], Future[Any]]


class GroupCommit:
    """No write waits for company: a group is whatever came during the last commit."""

    def __init__(
        self,
        transaction: Callable[[], AbstractContextManager[Connection]],
        patience_s: float,
        give_up: Callable[[], NoReturn],
    ) -> None:
        """A write whose turn has not come within `patience_s` is dropped, and calls `give_up`."""
        self._transaction = transaction
        self._patience_s, self._give_up = patience_s, give_up
        self._lock = threading.Lock()
        self._waiting: list[_Write] = []
        self._is_next_group_ordered = False
        self._thread = ThreadPoolExecutor(1, "commits")

    def write(self, work: Callable[[Connection], _T]) -> _T:
        """Returns once it is on disk. If another's work raises, this is undone and run again."""
        outcome: Future[_T] = Future()
        with self._lock:
            self._waiting.append((work, outcome))
            if not self._is_next_group_ordered:
                self._thread.submit(self._commit_waiting)
                self._is_next_group_ordered = True
        try:
            outcome.exception(self._patience_s)
        except TimeoutError:
            with self._lock:
                if (work, outcome) in self._waiting:
                    self._waiting.remove((work, outcome))
                    self._give_up()
        return outcome.result()

    def _commit_waiting(self) -> None:
        with self._lock:
            group, self._waiting, self._is_next_group_ordered = self._waiting, [], False
        if group:
            self._commit(group)

    def _commit(self, group: list[_Write]) -> None:
        """Work that fails is tried alone. A failure to begin or to commit is the whole group's."""
        values, is_working = [], False
        try:
            with self._transaction() as connection:
                is_working = True
                for work, _ in group:
                    values.append(work(connection))
                is_working = False
        except BaseException as error:
            if is_working and len(group) > 1:
                failed = len(values)
                for part in filter(None, (group[:failed], [group[failed]], group[failed + 1 :])):
                    self._commit(part)
            else:
                for _, outcome in group:
                    outcome.set_exception(error)
        else:
            for (_, outcome), value in zip(group, values, strict=True):
                outcome.set_result(value)
