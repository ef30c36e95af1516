"""Finds out who is calling before anything else is done, so that no route can be left open."""

import hmac
import ipaddress
import re
from dataclasses import dataclass
from functools import partial

from anyio import to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from boltwatch.service.api.problems import problem, refusal
from boltwatch.service.rigs.switchboard import Switchboard
from boltwatch.service.store.database import StoreUnavailableError
from boltwatch.service.store.tokens import Caller, find_caller

_PUBLIC_PATHS = ("/", "/docs", "/healthz", "/readyz", "/favicon.ico")
_PUBLIC_FOLDER = "/static/"
_PATHS_WITHOUT_STORE = re.compile(r"/api/v1/(rigs/[^/]+/(acquisition|worker)|shakers|me)|/metrics")
"""These fall back on the keyring. Under them, only a start and a reset change what is stored."""
_STORE_PATIENCE_S = 0.5
_UNKNOWN = "send a valid token as 'Authorization: Bearer TOKEN'"
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
GUEST = Caller(name="guest", role="viewer")
_ENVIRONMENT = Caller(name="operator", role="operator")


@dataclass(frozen=True)
class Access:
    operator_token: str | None = None
    """Accepted beside the stored tokens."""
    open_reads: bool = False
    """Let a browser on this machine read without a token."""


@dataclass
class Gate:
    app: ASGIApp
    switchboard: Switchboard
    access: Access

    def __post_init__(self) -> None:
        self._keyring = self.switchboard.keyring

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _is_public(scope["path"]):
            await self.app(scope, receive, send)
            return
        request, answer = Request(scope), self.app
        secret = _secret_of(request)
        request.state.is_revoked = partial(self._keyring.is_revoked, secret)
        request.state.confirm_caller = partial(self._confirm, secret)
        try:
            request.state.caller = await self._identify(request, secret)
        except StoreUnavailableError as error:
            answer = await refusal(request, error)
        else:
            if request.state.caller is None:
                answer = problem(401, _UNKNOWN, _CHALLENGE)
        await answer(scope, receive, send)

    async def _identify(self, request: Request, secret: str) -> Caller | None:
        if "authorization" not in request.headers:
            is_read = request.method in ("GET", "HEAD")
            return GUEST if self.access.open_reads and is_read and _is_local(request) else None
        if not secret:
            return None
        if self._is_operator_token(secret):
            return _ENVIRONMENT
        remembered = self._keyring.find(secret)
        if remembered and remembered.role == "worker" and self._keyring.is_fresh:
            return remembered  # Workers call several times a second.
        if not (remembered and _PATHS_WITHOUT_STORE.fullmatch(request.scope["path"])):
            return await to_thread.run_sync(self._look_up, secret)
        try:
            look_up = partial(self._look_up, secret)
            return await self.switchboard.ask_store(look_up, _STORE_PATIENCE_S)
        except StoreUnavailableError:
            return remembered

    async def _confirm(self, secret: str) -> None:
        """Refuse a caller whom only the keyring knows."""
        if self._is_operator_token(secret):
            return
        if await to_thread.run_sync(self._look_up, secret) is None:
            raise HTTPException(401, _UNKNOWN, _CHALLENGE)

    def _is_operator_token(self, secret: str) -> bool:
        token = self.access.operator_token
        is_same = bool(token and hmac.compare_digest(secret.encode(), token.encode()))
        # The other commands send this variable, so it may hold a worker's or a revoked token.
        return is_same and not self._keyring.was_issued(secret)

    def _look_up(self, secret: str) -> Caller | None:
        with self.switchboard.database.read() as connection:
            return find_caller(connection, secret)


def _secret_of(request: Request) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def _is_public(path: str) -> bool:
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDER)


def _is_local(request: Request) -> bool:
    """Judged by the host's name, since a page from elsewhere can point its own name at us."""
    try:
        host = request.url.hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
