"""The keys that wait for a restart: how their change is seen, and whether a start would work."""

import hashlib
import ssl
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from boltwatch.service.bridges.bridges import broker_of, endpoint_of
from boltwatch.service.config.schema import Config
from boltwatch.service.errors import RefusalError
from boltwatch.service.reloading.changes import Flat

_CERTIFICATES = (
    "server.tls_certificate",
    "mqtt.ca_file",
    "mqtt.tls_certificate",
    "opcua.tls_certificate",
)


def is_live(key: str) -> bool:
    """Whether a reload applies this key, which belongs neither to a rig nor to a target."""
    return key.startswith(("storage.", "remote.")) or key == "server.public_url"


def with_certificates(keys: Flat) -> Flat:
    """A certificate that is renewed in place has changed, though its path has not."""
    keys = dict(keys)
    for key in keys.keys() & _CERTIFICATES:
        with suppress(OSError):
            digest = hashlib.sha256(Path(str(keys[key])).read_bytes()).hexdigest()
            keys[key] = f"sha256:{digest[:12]} {keys[key]}"
    return keys


def check_for_restart(config: Config, changed: Sequence[str]) -> None:
    """Or the reply would call for a restart after which nothing is watched."""
    tables, server = {key.partition(".")[0] for key in changed}, config.server
    if config.mqtt and "mqtt" in tables:
        broker_of(config.mqtt)
    if config.opcua and "opcua" in tables:
        endpoint_of(config.opcua)
    if server.tls_certificate and "server" in tables:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:  # Without a password, OpenSSL would ask the terminal for a locked key's.
            context.load_cert_chain(server.tls_certificate, server.tls_key, password="")
        except OSError as error:
            raise RefusalError(f"server: cannot use tls_certificate and tls_key: {error}") from None
