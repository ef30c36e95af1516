"""The `[mqtt]` table with its secrets read, as the publisher's process gets it."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from boltwatch.service.config.bridges import MqttSettings
from boltwatch.service.errors import RefusalError

_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    has_tls: bool
    username: str | None
    password: str | None = field(repr=False)
    ca_file: Path | None
    tls_certificate: Path | None
    tls_key: Path | None

    @classmethod
    def of(cls, settings: MqttSettings) -> Self:
        try:
            url = urlsplit(settings.url.get_secret_value())
            port, host = url.port or _PORTS[url.scheme], (url.hostname or "").encode("idna")
            has_more = url.path.strip("/") or url.query or url.fragment
            if url.scheme not in _PORTS or not host or has_more:
                raise ValueError
        except (KeyError, ValueError):  # The error would quote the URL, and so any password.
            raise RefusalError(
                "url must be mqtt://HOST or mqtts://HOST, with nothing after it but :PORT"
            ) from None
        password = settings.password.get_secret_value() if settings.password else None
        broker = cls(
            host.decode(),
            port,
            url.scheme == "mqtts",
            settings.username or unquote(url.username or "") or None,
            password or unquote(url.password or "") or None,
            settings.ca_file,
            settings.tls_certificate,
            settings.tls_key,
        )
        if broker.password and not broker.username:
            raise RefusalError("a password needs a username")
        if not broker.has_tls and (broker.ca_file or broker.tls_certificate):
            raise RefusalError("ca_file and tls_certificate need a url that begins with mqtts://")
        broker.tls_context()
        return broker

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.has_tls:
            return None
        keys = "ca_file"
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.tls_certificate:
                keys = "tls_certificate and tls_key"
                # Without a password, OpenSSL would ask the terminal for a locked key's.
                context.load_cert_chain(self.tls_certificate, self.tls_key, password="")
        except OSError as error:
            raise RefusalError(f"cannot use {keys}: {error}") from error
        return context


@dataclass(frozen=True)
class MqttSetup:
    broker: Broker
    prefix: str
    name: str
    rig_connections: int
    store: str
    """Replicas have the same."""
