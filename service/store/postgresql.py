"""Connections to PostgreSQL: each keeps to its store's schema, and none waits for ever."""

import threading
import time
from contextlib import closing, suppress
from typing import Any, Self, TypeVar

import psycopg
from psycopg.abc import PQGen

from boltwatch.service.errors import RefusalError

SILENCE_S = 10.0
"""A connection is given up after this long with no sign of life."""
LONGEST_STATEMENT_S = 3600.0
_ASK_AFTER_S = 3.0
_ENDING_S = 30.0
_LEAST_CONNECT_S = 2  # Psycopg takes whole seconds, and 0 for no limit.

# A process id alone may be another session's after a failover.
_SESSION = "FROM pg_stat_activity WHERE pid = %s AND extract(epoch FROM backend_start) = %s"
_IS_WORKING = f"""
    SELECT state IN ('active', 'disabled') AND coalesce(wait_event, '') NOT IN
        ('ClientRead', 'ClientWrite', 'SyncRep') {_SESSION}"""
_END_SESSION = f"SELECT pg_terminate_backend(pid) {_SESSION}"
_OWN_SESSION = """
    SELECT pid, extract(epoch FROM backend_start) FROM pg_stat_activity
    WHERE pid = pg_backend_pid()"""
_AS_LOGIN = "SET LOCAL ROLE NONE"  # A role that the URL sets may not see the login's sessions.
_STORES_SCHEMA = """
    SELECT current_setting('search_path'), coalesce(
        (SELECT relnamespace::regnamespace::text FROM pg_class
            WHERE oid = to_regclass('alembic_version')),
        quote_ident(current_schema()))"""
_SET_UNLESS_GIVEN = """
    SELECT set_config(name, %s, false) FROM pg_settings WHERE name = %s AND source != 'client'"""

_T = TypeVar("_T")


class _SilenceError(psycopg.OperationalError):
    pass


class WatchedConnection(psycopg.Connection[tuple[Any, ...]]):
    """Tells slow work from a dead link by asking the server, over a new connection.

    Neither TCP's keepalives nor the server's timeouts can: a proxy answers the one and swallows the
    other.
    """

    _silence_s: float | None = None
    _session: tuple[Any, ...] | None = None
    _address: dict[str, Any]

    @classmethod
    def open(cls, parameters: dict[str, Any], default_settings: dict[str, str]) -> Self:
        """Settings that the URL or the environment gives win over `default_settings`.

        The store's schema is the first of the search path that holds one, or else the first.
        """
        connection = cls.connect(**parameters)
        try:
            connection._settle_in(parameters, default_settings)
        except BaseException:
            connection.close()
            raise
        return connection

    def wait(self, gen: PQGen[_T], *args: Any, **kwargs: Any) -> _T:
        """Psycopg runs every statement, fetch, commit and rollback through here."""
        try:
            return super().wait(self._watch(gen), *args, **kwargs)
        except _SilenceError:
            self.close()  # SQLAlchemy then replaces every pooled connection that is as old.
            if self._session:  # Or its locks would outlast it by a minute.
                ending = _END_SESSION, _ENDING_S
                threading.Thread(target=self._ask_server, args=ending, daemon=True).start()
            raise

    def _settle_in(self, parameters: dict[str, Any], default_settings: dict[str, str]) -> None:
        ((search_path, schema),) = self.execute(_STORES_SCHEMA).fetchall()
        if schema is None:
            raise RefusalError(
                f"the database has no schema that this user may use in its search_path "
                f"({search_path}): create one first"
            )
        self.execute("SELECT set_config('search_path', %s, false)", [schema])
        for name, value in default_settings.items():
            self.execute(_SET_UNLESS_GIVEN, [value, name])
        self.execute(_AS_LOGIN)
        session = self.execute(_OWN_SESSION).fetchone()
        self.commit()
        reached = {"host": self.info.host, "hostaddr": self.info.hostaddr, "port": self.info.port}
        self._address, self._session = parameters | reached, session

    def _watch(self, exchange: PQGen[_T]) -> PQGen[_T]:
        """Psycopg resumes this with the socket's readiness, or with none ten times a second."""
        began_s = heard_s = asked_s = time.monotonic()
        silence_s = self._silence_s or SILENCE_S
        try:
            awaited = next(exchange)
            while True:
                readiness = yield awaited
                now_s = time.monotonic()
                left_s = heard_s + silence_s - now_s
                if readiness:
                    heard_s = asked_s = now_s
                elif left_s <= 0:
                    raise _SilenceError(f"the server has not answered for {silence_s:g} s")
                elif now_s - began_s > LONGEST_STATEMENT_S:
                    raise _SilenceError(f"a statement took over {LONGEST_STATEMENT_S:g} s")
                elif self._session and now_s - asked_s > _ASK_AFTER_S:
                    if self._ask_server(_IS_WORKING, left_s):
                        heard_s = time.monotonic()
                    asked_s = time.monotonic()
                awaited = exchange.send(readiness)
        except StopIteration as end:
            outcome: _T = end.value
            return outcome

    def _ask_server(self, question: str, within_s: float) -> bool:
        """Ask about this connection's session. No answer in time is a no."""
        deadline_s = time.monotonic() + within_s
        hurry: dict[str, Any] = {"connect_timeout": max(int(within_s), _LEAST_CONNECT_S)}
        with suppress(psycopg.Error), closing(type(self).connect(**self._address | hurry)) as other:
            other._silence_s = deadline_s - time.monotonic()
            other.execute(_AS_LOGIN)
            return other.execute(question, self._session).fetchone() == (True,)
        return False
