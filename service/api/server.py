"""Runs a plant behind its API until a signal ends it."""

import gc
import logging
import os
import signal
import socket
import sys
from itertools import count
from types import FrameType

import uvicorn
from fastapi import FastAPI
from uvicorn.server import HANDLED_SIGNALS

from boltwatch.service.api.app import create_app
from boltwatch.service.api.connections import MAX_STALL_S, ImpatientProtocol, make_room
from boltwatch.service.api.gate import Access
from boltwatch.service.config.schema import Config
from boltwatch.service.errors import USER_ERRORS, RefusalError
from boltwatch.service.operation import event_loop
from boltwatch.service.operation.address import leave_address
from boltwatch.service.operation.hangup import Hangups
from boltwatch.service.operation.systemd import Notifier
from boltwatch.service.periodic import Periodic
from boltwatch.service.plant import RELOAD_PATIENCE_S, Plant
from boltwatch.service.store.tokens import Caller, issue_token, list_tokens

_GOODBYE_S = 3
_HANGUP_POLL_S = 0.25
_LOOP = f"{event_loop.__name__}:new_event_loop" if sys.platform == "win32" else "auto"

log = logging.getLogger(__name__)


class HttpServer(uvicorn.Server):
    """Serves an app on a socket that is already listening, and keeps systemd informed."""

    def __init__(self, app: FastAPI, settings: Config, listener: socket.socket) -> None:
        ImpatientProtocol.room = make_room()
        config = uvicorn.Config(
            app,
            ssl_certfile=settings.server.tls_certificate,
            ssl_keyfile=settings.server.tls_key,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            loop=_LOOP,
            lifespan="off",
            ws="none",
            http=ImpatientProtocol,
            timeout_keep_alive=MAX_STALL_S,
            timeout_graceful_shutdown=_GOODBYE_S,
        )
        try:
            config.load()
        except OSError as error:
            raise RefusalError(f"cannot use tls_certificate and tls_key: {error}") from error
        leave_address(settings)
        super().__init__(config)
        self.settings = settings
        self.listener = listener
        self.ending_signal: signal.Signals | None = None
        self.hangups = Hangups()
        self._systemd = Notifier()

    def take_signals(self) -> None:
        # Uvicorn raises the signal again as it leaves, and it must not cut the ramp-down short.
        for number in HANDLED_SIGNALS:
            signal.signal(number, self.handle_exit)
        self.hangups.listen()

    def is_making_progress(self) -> bool:
        return True

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        gc.collect()
        gc.freeze()  # Or each full collection stalls every request while it walks the libraries.
        await super().startup(sockets)
        self._systemd.ready(f"Serving at {self.settings.service_url}")

    async def on_tick(self, counter: int) -> bool:
        if sys.platform != "win32" and not self.should_exit and self.hangups.has_lost_terminal():
            self.handle_exit(signal.SIGHUP, None)
        # Sent from the event loop, so that a frozen API also starves the watchdog.
        if self.is_making_progress():
            self._systemd.alive()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self.ending_signal:
            log.info("%s was received, so the service is ending", self.ending_signal.name)
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.ending_signal = signal.Signals(sig)
        self._systemd.stopping()
        super().handle_exit(sig, frame)


class Server(HttpServer):
    def __init__(self, plant: Plant, access: Access, listener: socket.socket) -> None:
        super().__init__(create_app(plant, access), plant.config, listener)
        self._plant = plant

    def serve_until_signalled(self, *beside: Periodic) -> None:
        self.take_signals()
        reloads = Periodic("reload", _HANGUP_POLL_S, self._reload_if_asked, RELOAD_PATIENCE_S)
        with self._plant.running(reloads, *beside):
            self.run([self.listener])

    def _reload_if_asked(self) -> None:
        if not self.hangups.take_request():
            return
        try:
            done = self._plant.reloader.reload("(SIGHUP)")
        except (*USER_ERRORS, OSError) as error:
            log.error("SIGHUP asked for a reload, which changed nothing: %s", error)
            return
        log.info("reloaded on SIGHUP, with %d changes", len(done.steps))
        if done.needs_restart:
            log.warning("these keys apply only at a restart: %s", ", ".join(done.needs_restart))
        for rig in done.unconfirmed:
            log.error("%s has not confirmed its stop, so its shaker may still be running", rig)

    def is_making_progress(self) -> bool:
        return self._plant.is_making_progress()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._plant.begin_stop()
        super().handle_exit(sig, frame)


def listen(host: str, port: int) -> socket.socket:
    """Take the port first, so that a clash is found before anything is stored or shaken."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while attempting")[0]
        raise RefusalError(f"cannot listen on {host}:{port}: {cause}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def token_from_environment() -> str | None:
    return os.environ.get("BOLTWATCH_TOKEN", "").strip() or None


def issue_operator_token(plant: Plant, *, only_if_none: bool) -> str | None:
    """A new operator token to show once, unless one is valid already and that will do."""
    with plant.database.write(lock="tokens") as connection:
        tokens = list_tokens(connection)
        if only_if_none and any(one.role == "operator" and not one.revoked_at for one in tokens):
            return None
        names = {token.name for token in tokens}
        name = next(name for n in count(1) if (name := f"operator-{n}") not in names)
        holder = Caller(name=name, role="operator")
        return issue_token(connection, holder, plant.clock(), "boltwatch")
