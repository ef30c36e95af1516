"""The `[mqtt]` and `[opcua]` tables: how a control system or a historian gets the rigs' health."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Self

from pydantic import Field, field_validator, model_validator

from boltwatch.acquisition.settings import ConfiguredPath, Settings
from boltwatch.service.config.targets import Secret


class MqttSettings(Settings):
    url: Secret
    """mqtt://HOST or mqtts://HOST, with or without a port."""
    username: str | None = Field(default=None, min_length=1, max_length=1000)
    password: Secret | None = None
    ca_file: ConfiguredPath | None = None
    """By default, the system's authorities are trusted."""
    tls_certificate: ConfiguredPath | None = None
    """With `tls_key`, for a broker that asks its clients for one."""
    tls_key: ConfiguredPath | None = None
    prefix: str = Field(default="boltwatch", max_length=200)
    name: str | None = Field(default=None, pattern=r"^\w[\w.-]*$", max_length=64)
    """Of this service, in its status topic. By default, the machine's name and `server.port`."""
    rig_connections: int = Field(default=500, ge=0, le=500)
    """This many rigs get a connection, and so a last will, of their own."""

    @field_validator("prefix")
    @classmethod
    def _is_a_topic(cls, prefix: str) -> str:
        if not all(prefix.split("/")) or not prefix.isprintable() or set(prefix) & set("+#$"):
            raise ValueError('it must be a topic such as "site/boltwatch", with no +, # or $')
        return prefix

    @model_validator(mode="after")
    def _has_both_halves_of_a_certificate(self) -> Self:
        if (self.tls_certificate is None) != (self.tls_key is None):
            raise ValueError("tls_certificate and tls_key must be given together")
        return self


class OpcUaSettings(Settings):
    host: str = "127.0.0.1"
    port: int = Field(default=4840, ge=1, le=65535)
    tls_certificate: ConfiguredPath | None = None
    tls_key: ConfiguredPath | None = None
    username: str | None = Field(default=None, min_length=1)
    password: Secret | None = None

    @model_validator(mode="after")
    def _is_secure_or_local(self) -> Self:
        keys = ("tls_certificate", "tls_key", "username", "password")
        missing = [key for key in keys if getattr(self, key) is None]
        if missing and not _is_loopback(self.host):
            raise ValueError(f"to listen beyond this machine, also give {', '.join(missing)}")
        if 0 < len(missing) < len(keys):
            raise ValueError(f"a certificate and a login go together: give {', '.join(missing)}")
        return self


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
