"""Asyncua's server, with its doors shut: clients only read, and none can take much memory."""

import logging
import secrets
from typing import Any

from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.user_managers import UserManager

from boltwatch.service.bridges.opcua.setup import Security

MAX_CLIENTS = 50
MAX_QUEUED_VALUES = 100
_MAX_UNACKNOWLEDGED = 20
_MAX_UNSENT_BYTES = 32 * 2**20

log = logging.getLogger(__name__)


class ReadOnlyServer(InternalServer):
    def __init__(self, security: Security | None) -> None:
        super().__init__(_Login(security))
        self.supported_tokens: Any = (
            ua.UserNameIdentityToken if security else ua.AnonymousIdentityToken,
        )
        self.max_connections = MAX_CLIENTS
        self.max_monitored_item_queue_size = MAX_QUEUED_VALUES
        self.max_unacked_messages_per_subscription = _MAX_UNACKNOWLEDGED

    def create_session(
        self, name: str, user: User | None = None, external: bool = False
    ) -> InternalSession:
        return _Reader(self, self.aspace, self.subscription_service, name, User(), external)

    def register_external_session(self, session: InternalSession) -> None:
        # Whoever names a session's token is joined to it, and asyncua's merely count up.
        session.auth_token = ua.ByteStringNodeId(ua.ByteString(secrets.token_bytes(32)))
        super().register_external_session(session)

    def register_server(self, server: Any, conf: Any = None) -> None:
        """Asyncua would keep these, from anyone and without a login."""
        raise ServiceError(ua.StatusCodes.BadServiceUnsupported)

    def drop_slow_clients(self) -> None:
        for transport in self.asyncio_transports:
            if transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
                log.warning("a client was dropped, as it does not read what it asks for")
                transport.abort()


class _Login(UserManager):
    """Only asyncua's role `Admin` may change nodes, and nobody gets it."""

    def __init__(self, security: Security | None) -> None:
        self._security = security

    def get_user(
        self,
        iserver: InternalServer,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        if security := self._security:
            is_known = secrets.compare_digest((password or "").encode(), security.password.encode())
            # A channel without a certificate is unencrypted, and is open for discovery alone.
            if not (is_known and username == security.username and certificate):
                log.warning("a login was refused")
                return None
        return User(role=UserRole.User)


class _Reader(InternalSession):
    async def write(self, params: ua.WriteParameters) -> list[ua.StatusCode]:
        """Some of the standard nodes are writable."""
        raise ServiceError(ua.StatusCodes.BadNotWritable)

    async def call(self, params: list[ua.CallMethodRequest]) -> list[ua.CallMethodResult]:
        raise ServiceError(ua.StatusCodes.BadNotExecutable)

    async def modify_monitored_items(
        self, params: ua.ModifyMonitoredItemsParameters
    ) -> list[ua.MonitoredItemModifyResult]:
        """Asyncua bounds a queue only when it is created, and takes 0 for endless."""
        for item in params.ItemsToModify:
            wish = item.RequestedParameters
            wish.QueueSize = min(max(wish.QueueSize, 1), MAX_QUEUED_VALUES)
        return await super().modify_monitored_items(params)
