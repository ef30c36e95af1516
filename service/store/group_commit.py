"""Lets writes that come together share a transaction, and so one wait for the disk."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from sqlalchemy import Connection

from boltwatch.service.errors import TemporaryError

_T = TypeVar("_T")
_Write = tuple[Callable[[Connection], Any], Future[Any]]


class GroupCommit:
    """No write waits for company: a group is whatever came during the last commit."""

    def __init__(
        self,
        transaction: Callable[[], AbstractContextManager[Connection]],
        shared_fault: type[TemporaryError],
    ) -> None:
        """`shared_fault` is the error that every write of the group would meet alone too."""
        self._transaction, self._shared_fault = transaction, shared_fault
        self._waiting: deque[_Write] = deque()
        self._thread = ThreadPoolExecutor(1, "commits")

    def write(self, work: Callable[[Connection], _T]) -> _T:
        """Returns once it is on disk. If another's work raises, this is undone and run again."""
        outcome: Future[_T] = Future()
        self._waiting.append((work, outcome))
        self._thread.submit(self._commit_waiting)
        return outcome.result()

    def _commit_waiting(self) -> None:
        if group := [self._waiting.popleft() for _ in range(len(self._waiting))]:
            self._commit(group)

    def _commit(self, group: list[_Write]) -> None:
        try:
            with self._transaction() as connection:
                values = [work(connection) for work, _ in group]
        except BaseException as error:
            for write in group:
                if len(group) == 1 or isinstance(error, self._shared_fault):
                    write[1].set_exception(error)
                else:
                    self._commit([write])
        else:
            for (_, outcome), value in zip(group, values, strict=True):
                outcome.set_result(value)
