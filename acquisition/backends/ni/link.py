"""The connection to NI's gRPC Device Server: TLS, and a deadline on every call."""

import socket
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import grpc

from boltwatch.acquisition.backends.ni.settings import NiSettings, TlsSettings
from boltwatch.acquisition.device import DeviceError, Recovery

_MAX_REPLY_BYTES = 256 * 2**20  # gRPC's own 4 MiB is only 1.28 s of 16 channels.
_SET_UP_PATIENCE = 4  # Loading the driver, starting a task or resetting a module takes seconds.
_LINK_FAILURES = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.CANCELLED,
)


@dataclass(frozen=True)
class _Server:
    """What a cut must not have to find out again, since each takes time and may fail."""

    credentials: grpc.ChannelCredentials | None
    target: str
    version_answers: dict[int, Any] = field(default_factory=dict)
    """`nidaqmx` asks for the driver's version, in three calls, before each task."""


class Link(grpc.UnaryUnaryClientInterceptor):  # type: ignore[misc]
    """A channel that is given up at its first transport failure.

    `nidaqmx` sets no deadline, so it would wait for ever on a silent link. A call that failed may
    still have taken effect, so none is repeated, and every later one fails at once.

    A link with a `predecessor` goes straight to the same server.
    """

    def __init__(self, settings: NiSettings, predecessor: "Link | None" = None) -> None:
        self._server: _Server = predecessor._server if predecessor else _find_server(settings)
        self._settings = settings
        self._failure: str | None = None
        self._transport = _open_transport(settings, self._server)
        self.channel = grpc.intercept_channel(self._transport, self)

    @property
    def is_broken(self) -> bool:
        return self._failure is not None

    def close(self) -> None:
        self._give_up(f"The link to the gRPC server at {self._settings.address} was closed.")

    def intercept_unary_unary(
        self, continuation: Callable[[Any, Any], Any], details: Any, request: Any
    ) -> Any:
        if self._failure is None:
            asks_version = details.method.endswith("/GetSystemInfoAttributeUInt32")
            if asks_version and request.attribute_raw in self._server.version_answers:
                return self._server.version_answers[request.attribute_raw]
            deadline_s = self._deadline_s(details.method, request)
            outcome = continuation(details._replace(timeout=deadline_s), request)
            if asks_version and outcome.code() is grpc.StatusCode.OK:
                self._server.version_answers[request.attribute_raw] = outcome
            if outcome.code() in _LINK_FAILURES:
                self._give_up(self._explain(outcome))
            elif outcome.code() is grpc.StatusCode.OK or self._failure is None:
                return outcome
        raise DeviceError(str(self._failure), Recovery.RECONNECT)

    def _deadline_s(self, method: str, request: Any) -> float:
        allowance_s = self._settings.link_timeout_s
        if hasattr(request, "timeout"):
            return float(request.timeout + allowance_s)
        return allowance_s * (1 if "GetWriteAttribute" in method else _SET_UP_PATIENCE)

    def _give_up(self, reason: str) -> None:
        self._failure = self._failure or reason
        self._transport.close()  # Also frees another thread that is blocked in a call.

    def _explain(self, outcome: Any) -> str:
        # `nidaqmx` would replace the details, which tell a refused certificate from a dead host.
        if outcome.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
            advice = "Check the network cable and the controller's load"
        elif self._settings.tls is None:
            advice = "Check that it is running, listens on that address and does not require TLS"
        else:
            advice = (
                "Check that it is running with TLS, that `ca_file` signed its certificate for that "
                "host name, and that it trusts our `certificate_file`"
            )
        return (
            f"The gRPC server at {self._settings.address} does not answer. {advice}. "
            f"(gRPC: {outcome.details()})"
        )


def _find_server(settings: NiSettings) -> _Server:
    """Through the system's resolver, since gRPC's own knows neither mDNS nor NetBIOS names."""
    credentials = _credentials(settings.tls) if settings.tls else None
    place = urlsplit(f"//{settings.address}")
    assert place.port is not None
    try:
        with socket.create_connection((place.hostname, place.port), settings.link_timeout_s) as tcp:
            host, port, *ipv6 = tcp.getpeername()
    except (OSError, UnicodeError) as error:  # A name such as "a..b" cannot be encoded.
        raise DeviceError(
            f"The gRPC server at {settings.address} does not answer. Check its name, the network "
            f"cable, and that it is running and listens on that address. ({error})",
            Recovery.RECONNECT,
        ) from error
    # A link-local IPv6 address needs its scope, which follows an escaped "%".
    target = f"ipv6:[{host}%25{ipv6[-1]}]:{port}" if ipv6 else f"ipv4:{host}:{port}"
    return _Server(credentials, target)


def _open_transport(settings: NiSettings, server: _Server) -> grpc.Channel:
    options = {
        "grpc.default_authority": settings.address,  # The name that its certificate must bear.
        "grpc.max_receive_message_length": _MAX_REPLY_BYTES,
        "grpc.enable_retries": 0,
        "grpc.enable_http_proxy": 0,
        # A new link must not inherit the back-off of the one that it replaces.
        "grpc.use_local_subchannel_pool": 1,
        # Despite its name, this is how long an attempt to connect may take.
        "grpc.min_reconnect_backoff_ms": round(1000 * settings.link_timeout_s),
    }.items()
    if server.credentials is None:
        return grpc.insecure_channel(server.target, list(options))
    return grpc.secure_channel(server.target, server.credentials, list(options))


def _credentials(tls: TlsSettings) -> grpc.ChannelCredentials:
    # gRPC would report an unusable file only as a failure to connect.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    need = f"tls.ca_file ({tls.ca_file}) must be a PEM certificate"
    try:
        context.load_verify_locations(tls.ca_file)
        authority = tls.ca_file.read_bytes()
        if tls.certificate_file is None or tls.key_file is None:
            return grpc.ssl_channel_credentials(authority)
        need = (
            f"tls.certificate_file ({tls.certificate_file}) and tls.key_file ({tls.key_file}) "
            "must be a PEM certificate and its key, without a password"
        )
        context.load_cert_chain(tls.certificate_file, tls.key_file, password=b"")
        return grpc.ssl_channel_credentials(
            authority, tls.key_file.read_bytes(), tls.certificate_file.read_bytes()
        )
    except OSError as error:
        raise DeviceError(f"{need}: {error.strerror}.", Recovery.STOP) from error
