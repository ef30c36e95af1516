"""The `device` table of a rig on NI hardware."""

from ipaddress import ip_address
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from boltwatch.acquisition.backends.ni.sensors import (
    ForceSensor,
    Rtd,
    Sensor,
    Thermocouple,
    VibrationSensor,
    module_of,
    one_channel,
)
from boltwatch.acquisition.settings import ConfiguredPath, Settings
from boltwatch.records.names import fold

GRPC_PORT = 31763
MAX_SENSORS = 64


def _is_hammer(sensor: Sensor) -> bool:
    return isinstance(sensor, ForceSensor) and sensor.hammer


class TlsSettings(Settings):
    """PEM files for a gRPC server that uses TLS."""

    ca_file: ConfiguredPath
    """The certificate that signed the server's, or the server's own if it is self-signed."""
    certificate_file: ConfiguredPath | None = None
    """Our certificate, for mutual TLS. Without it, anyone who reaches the port can shake."""
    key_file: ConfiguredPath | None = None
    """The private key of `certificate_file`."""

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if (self.certificate_file is None) != (self.key_file is None):
            raise ValueError("mutual TLS needs both certificate_file and key_file")
        return self


class NiSettings(Settings):
    """An NI-9234 that reads the sensors and, unless the rig only listens, an NI-9263."""

    kind: Literal["ni"] = "ni"
    address: str | None = None
    """``host`` or ``host:port`` of NI's gRPC Device Server. Leave out to use the local driver."""
    tls: TlsSettings | None = None
    allow_plain_text: bool = False
    """Talk to another machine without TLS, as over a cable that joins only the two."""
    link_timeout_s: float = Field(2.0, ge=0.1, le=60)
    """How much longer than its own work a call to the server may take."""
    output_channel: Annotated[str, one_channel("ao")] | None = None
    """The output wired to the amplifier, such as ``cDAQ1Mod2/ao0``. Leave out to only listen."""
    sensors: tuple[Sensor, ...] = Field(min_length=1, max_length=MAX_SENSORS)
    """The first that is neither a thermometer nor a hammer is a shaker's reference."""
    settle_s: float = Field(5.0, ge=0, le=600)
    """Signal discarded after each start, while IEPE sensors and the AC coupling settle."""

    @property
    def vibration_sensors(self) -> list[VibrationSensor]:
        return [sensor for sensor in self.sensors if isinstance(sensor, VibrationSensor)]

    @property
    def hammer(self) -> str | None:
        """Its name, if there is one."""
        return next((sensor.name for sensor in self.sensors if _is_hammer(sensor)), None)

    @property
    def reference(self) -> VibrationSensor:
        """What a shaker's level is held at."""
        return next(sensor for sensor in self.vibration_sensors if not _is_hammer(sensor))

    @property
    def thermometers(self) -> list[Thermocouple | Rtd]:
        return [sensor for sensor in self.sensors if not isinstance(sensor, VibrationSensor)]

    @property
    def owned_module(self) -> str:
        """The module that only one worker may use: the output's, else the first sensor's."""
        return module_of(self.output_channel or self.vibration_sensors[0].channel)

    @property
    def is_loopback(self) -> bool:
        """Whether there is a server, and it is on this machine."""
        host = urlsplit(f"//{self.address or ''}").hostname
        try:
            return ip_address(str(host)).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def identity(self) -> str:
        """The same for all spellings of one device, to name the single-instance lock."""
        place = self.address or "local"
        if self.is_loopback:
            place = f"localhost:{urlsplit(f'//{self.address}').port}"
        return f"{place}/{self.owned_module}".lower()

    @field_validator("address")
    @classmethod
    def _add_port(cls, address: str | None) -> str | None:
        if address is None:
            return None
        text = address.strip()
        parts = urlsplit(f"//{text}")
        if not parts.hostname or parts.netloc != text or "@" in text or parts.port == 0:
            raise ValueError(f"{address!r} must be a host or host:port, such as 'cdaq:{GRPC_PORT}'")
        host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
        return f"{host}:{parts.port or GRPC_PORT}"

    @model_validator(mode="after")
    def _check_link(self) -> Self:
        if self.address is None:
            if self.tls is not None:
                raise ValueError("tls needs the address of a gRPC server")
        elif self.tls is None and not (self.allow_plain_text or self.is_loopback):
            raise ValueError(
                f"{self.address} is another machine, so anyone on the way could drive the shaker: "
                "set tls.ca_file, or allow_plain_text = true on a private cable"
            )
        return self

    @model_validator(mode="after")
    def _check_sensors(self) -> Self:
        for key in ("name", "channel"):
            values = [fold(getattr(sensor, key)) for sensor in self.sensors]
            if repeated := [value for value in values if values.count(value) > 1]:
                raise ValueError(f"two sensors have the {key} {repeated[0]!r}")
        if not self.vibration_sensors:
            raise ValueError("thermometers are not enough: add an accelerometer or a vibrometer")
        if (hammers := sum(map(_is_hammer, self.sensors))) > 1:
            raise ValueError("only one force sensor can be the hammer")
        if hammers == len(self.vibration_sensors):
            raise ValueError("a hammer is not enough: add an accelerometer or a vibrometer")
        first_on_module: dict[str, Sensor] = {}
        for sensor in self.sensors:
            first = first_on_module.setdefault(module_of(sensor.channel).lower(), sensor)
            if first.models != sensor.models:
                raise ValueError(
                    f"{first.name!r} needs an NI-{first.models[0]} and {sensor.name!r} an "
                    f"NI-{sensor.models[0]}, so they cannot both be on {module_of(sensor.channel)}"
                )
        return self
