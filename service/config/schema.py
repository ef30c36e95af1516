"""The configuration file: its keys, and a reader that says by name what is wrong with it."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

from pydantic import (
    Field,
    HttpUrl,
    SecretStr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from boltwatch.acquisition.files.text import read_unicode
from boltwatch.acquisition.settings import ConfiguredPath, Settings
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.models.registry import DetectorName
from boltwatch.models.settings import TrainingSettings
from boltwatch.records.errors import BadInputError
from boltwatch.service.config.asset import Asset
from boltwatch.service.config.bridges import MqttSettings, OpcUaSettings
from boltwatch.service.config.targets import Subscription, TargetSettings
from boltwatch.service.errors import RefusalError, describe_invalid

SMALLEST_BUDGET_GB = 0.1


class StorageSettings(Settings):
    budget_gb: float | None = Field(default=None, ge=SMALLEST_BUDGET_GB, le=1e7)
    """By default, half of the disk for SQLite, and 10 GB for each rig for PostgreSQL."""
    min_free_gb: float = Field(default=1.0, ge=0, le=1e7)
    """With less free on SQLite's disk, the disk alarm is raised."""


MIN_COMMISSIONING_SEGMENTS = 10
MAX_TAKE_SEGMENTS = 2000
_UPLOAD_STALE_AFTER_S = 300.0
_WORKER_SILENCE_S = 30.0
"""A worker reports twice a second, also while it rests."""


class ServerSettings(Settings):
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    public_url: HttpUrl | None = None
    """Where people reach the dashboard; messages link to it."""
    tls_certificate: ConfiguredPath | None = None
    tls_key: ConfiguredPath | None = None

    @model_validator(mode="after")
    def _has_both_halves_of_tls(self) -> Self:
        if (self.tls_certificate is None) != (self.tls_key is None):
            raise ValueError("tls_certificate and tls_key must be given together")
        return self


class RemoteSettings(Settings):
    """The service that `boltwatch worker` sends to."""

    url: HttpUrl
    ca_file: ConfiguredPath | None = None


class AlarmSettings(Settings):
    false_alarms_per_month: float = Field(default=1.0, gt=0, le=1000)
    torque_limit_nm: float | None = Field(default=None, gt=0)
    """Forecasts count down to this torque, and a joint that may be below it is critical."""
    stale_after_s: float | None = Field(default=None, gt=0, le=1e8)
    """How old data may be. By default, three segments' time; 300 s for uploads and hits."""
    upload_interval_s: float = Field(default=2.5, gt=0, le=1e8)
    """The usual time between uploads, for a rig without `acquisition`."""


class RigSettings(Settings, Asset):
    name: str = Field(min_length=1, max_length=64)
    renamed_from: str | None = Field(default=None, min_length=1, max_length=64)
    """The name whose history it takes over. That name, too, reaches it while this key stays."""
    retired: bool = False
    """It is no longer watched, and its history stays."""
    acquisition: AcquisitionSettings | None = None
    """Without it, the rig takes uploads only."""
    worker: Literal["local", "remote"] = "local"
    reference: str | None = None
    """The reference channel's name or number, or "none". By default it is found out."""
    commissioning_segments: int = Field(
        default=None, validate_default=True, ge=MIN_COMMISSIONING_SEGMENTS, le=MAX_TAKE_SEGMENTS
    )
    training: TrainingSettings = TrainingSettings()
    alarms: AlarmSettings = AlarmSettings()

    @field_validator("commissioning_segments", mode="before")
    @classmethod
    def _default_to_fewer_passes(cls, given: Any, info: ValidationInfo) -> Any:
        """A pass takes minutes."""
        acquisition = info.data.get("acquisition")
        usual = 20 if acquisition and acquisition.takes_passes else 60
        return usual if given is None else given

    @field_validator("training")
    @classmethod
    def _names_a_detector(cls, training: TrainingSettings) -> TrainingSettings:
        # As a table, so that a refusal names the key.
        TypeAdapter(dict[str, DetectorName]).validate_python({"detector": training.detector})
        return training

    @field_validator("name")
    @classmethod
    def _fits_in_a_url(cls, name: str) -> str:
        if "/" in name or not name.isprintable() or name != name.strip() or not name.strip("."):
            raise ValueError("a name needs a letter or digit, no '/', and no space at either end")
        return name

    @property
    def has_local_worker(self) -> bool:
        return self.acquisition is not None and self.worker == "local" and not self.retired

    def acquires_as(self, other: "RigSettings") -> bool:
        """Whether one worker would serve both."""
        if self.acquisition is None or other.acquisition is None:
            return self.acquisition is other.acquisition
        keys = {"acquisition", "worker"}
        return self.model_dump(include=keys) == other.model_dump(include=keys)

    @property
    def segment_interval_s(self) -> float:
        acquisition = self.acquisition
        return acquisition.segment_interval_s if acquisition else self.alarms.upload_interval_s

    @property
    def stale_after_s(self) -> float:
        if self.alarms.stale_after_s:
            return self.alarms.stale_after_s
        if self.acquisition and self.acquisition.waits_for_hits:
            return max(3 * self.acquisition.longest_silence_s, _UPLOAD_STALE_AFTER_S)
        if self.acquisition:
            return max(3 * self.acquisition.longest_silence_s, 5.0)
        return max(3 * self.alarms.upload_interval_s, _UPLOAD_STALE_AFTER_S)

    @property
    def worker_patience_s(self) -> float:
        """A long rest, segment or wait keeps the data fresh, but is no excuse for the worker."""
        acquisition = self.acquisition
        is_slow = acquisition and (
            acquisition.excitation.rest_s > 0
            or acquisition.waits_for_hits
            or acquisition.takes_passes
        )
        return max(0 if is_slow else self.alarms.stale_after_s or 0, _WORKER_SILENCE_S)


def current_names(rigs: Sequence[RigSettings]) -> dict[str, str]:
    """From every name that reaches a rig to its own. A name that is used again is the new rig's."""
    retired_first = sorted(rigs, key=lambda rig: not rig.retired)
    former = {rig.renamed_from: rig.name for rig in retired_first if rig.renamed_from}
    return former | {rig.name: rig.name for rig in rigs}


class StoreLocation(Settings):
    data_dir: ConfiguredPath = Field(default=Path("boltwatch-data"), validate_default=True)
    database_url: SecretStr | None = None
    """By default, SQLite in `data_dir`."""

    @field_validator("database_url")
    @classmethod
    def _names_a_known_database(cls, url: SecretStr | None) -> SecretStr | None:
        known = ("sqlite:///", "postgresql://", "postgresql+psycopg://")
        if url and not url.get_secret_value().startswith(known):
            raise ValueError("it must begin with sqlite:/// or postgresql://")
        return url

    @property
    def store_url(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return sqlite_url(self.data_dir / "boltwatch.db")


def sqlite_url(path: Path) -> str:
    return f"sqlite:///{quote(str(path.resolve()))}"


class ServiceAddress(Settings):
    server: ServerSettings = ServerSettings()
    remote: RemoteSettings | None = None

    @property
    def service_url(self) -> str:
        """Where a program on this machine reaches the service."""
        server = self.server
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(server.host, server.host)
        scheme = "https" if server.tls_certificate else "http"
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{server.port}"


class Config(ServiceAddress, StoreLocation):
    storage: StorageSettings = StorageSettings()
    mqtt: MqttSettings | None = None
    opcua: OpcUaSettings | None = None
    targets: tuple[TargetSettings, ...] = ()
    rigs: tuple[RigSettings, ...] = Field(min_length=1, max_length=5000)

    @field_validator("rigs", "targets")
    @classmethod
    def _names_differ(
        cls, tables: tuple[RigSettings | TargetSettings, ...]
    ) -> tuple[RigSettings | TargetSettings, ...]:
        for name, count in Counter(table.name.casefold() for table in tables).items():
            if count > 1:
                raise ValueError(f"the name {name!r} is used {count} times")
        return tables

    @field_validator("rigs")
    @classmethod
    def _histories_differ(cls, rigs: tuple[RigSettings, ...]) -> tuple[RigSettings, ...]:
        former = Counter(rig.renamed_from.casefold() for rig in rigs if rig.renamed_from)
        for name, count in former.items():
            if count > 1:
                raise ValueError(f"{count} rigs are renamed_from {name!r}")
        if all(rig.retired for rig in rigs):
            raise ValueError("every rig is retired, so there is nothing to watch")
        return rigs

    @model_validator(mode="after")
    def _targets_name_known_rigs(self) -> Self:
        names = current_names(self.rigs)
        for target in self.targets:
            if unknown := set(target.rigs or ()) - names.keys():
                raise ValueError(f"target {target.name!r}: there is no rig named {min(unknown)!r}")
        return self

    def rig(self, name: str | None) -> RigSettings | None:
        return next((rig for rig in self.rigs if rig.name == name), None)

    def subscriptions(self) -> list[Subscription]:
        """A filter that names a rig as it used to be called follows it."""
        names = current_names(self.rigs)
        return [
            Subscription(
                name=target.name,
                events=target.events,
                categories=target.categories,
                rigs=target.rigs and frozenset(names[rig] for rig in target.rigs),
            )
            for target in self.targets
        ]


def load_config(path: Path) -> Config:
    """Relative paths in the file are relative to its folder."""
    with _explained(path):
        document = tomllib.loads(read_unicode(path))
        try:
            return Config.model_validate(document, context={"folder": path.resolve().parent})
        except ValidationError as error:
            problems = describe_invalid(error.errors())
            raise RefusalError(f"{path}: {problems}{_name_tables(problems, document)}") from None


def _name_tables(problems: str, document: dict[str, Any]) -> str:
    """Nobody counts thirty tables, least of all from zero."""
    names = {}
    for found in re.finditer(r"\b(rigs|targets)\[([0-9]+)\]", problems):
        with suppress(LookupError, TypeError):
            names[found[0]] = document[found[1]][int(found[2])]["name"]
    listed = ", ".join(f"{place} is {name!r}" for place, name in names.items())
    return listed and f" ({listed})"


def load_address(path: Path) -> ServiceAddress:
    """The file is edited while shakers run, and a slip elsewhere in it must not hinder a stop."""
    with _explained(path):
        document = _read_tables(path, "server|remote")
        keys = {key: document[key] for key in ServiceAddress.model_fields if key in document}
        return ServiceAddress.model_validate(keys, context={"folder": path.resolve().parent})


def load_local_data_dir(path: Path) -> Path | None:
    """As lenient, also about `[server]`. None if the file sends to a service elsewhere."""
    with _explained(path):
        document = _read_tables(path, "remote")
        keys = {key: document[key] for key in ("data_dir",) if key in document}
        location = StoreLocation.model_validate(keys, context={"folder": path.resolve().parent})
    return None if "remote" in document else location.data_dir


def _read_tables(path: Path, names: str) -> dict[str, Any]:
    """The whole file or, if that is not TOML, its top and the tables that match `names`."""
    text = read_unicode(path, errors="replace")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        top, *tables = re.split(r"(?m)^(?=[ \t]*\[)", text)
        return tomllib.loads(top + "".join(t for t in tables if re.match(rf"\W*({names})\b", t)))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise RefusalError(f"{path} does not exist; `boltwatch init` writes one") from error
    except BadInputError as error:
        raise RefusalError(f"{path}: {error}") from None
    except tomllib.TOMLDecodeError as error:
        raise RefusalError(f"{path} is not TOML: {error}") from error
    except RecursionError:
        raise RefusalError(f"{path} is nested too deeply") from None
    except ValidationError as error:
        raise RefusalError(f"{path}: {describe_invalid(error.errors())}") from None
