"""A `[[targets]]` table: somewhere to send messages."""

import os
from typing import Annotated, Literal, Self, get_args

from pydantic import Discriminator, Field, SecretStr, Tag, model_validator

from boltwatch.acquisition.files.text import read_unicode
from boltwatch.acquisition.settings import ConfiguredPath, Settings
from boltwatch.records.errors import BadInputError
from boltwatch.service.errors import RefusalError

AlarmEvent = Literal[
    "alarm.raised",
    "alarm.escalated",
    "alarm.cleared",
    "alarm.acknowledged",
    "alarm.shelved",
    "alarm.released",
    "alarm.closed",
]
Category = Literal["joint", "system"]


class SecretElsewhere(Settings):
    """A secret kept out of the configuration file, and read only by the service that sends."""

    env: str | None = Field(default=None, min_length=1)
    file: ConfiguredPath | None = None

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if (self.env is None) == (self.file is None):
            raise ValueError("give either env or file")
        return self

    def get_secret_value(self) -> str:
        if self.file is None:
            if value := os.environ.get(self.env or "", "").strip():
                return value
            raise RefusalError(f"the environment variable {self.env} is not set")
        try:
            return read_unicode(self.file).strip()
        except OSError as error:
            raise RefusalError(f"cannot read {self.file}: {error.strerror}") from error
        except BadInputError as error:
            raise RefusalError(f"{self.file}: {error}") from None


Secret = Annotated[
    Annotated[SecretStr, Tag("text")] | Annotated[SecretElsewhere, Tag("table")],
    Discriminator(lambda value: "table" if isinstance(value, dict | SecretElsewhere) else "text"),
]


class Subscription(Settings):
    """Which messages a target gets."""

    name: str = Field(pattern=r"^\w[\w .@-]*$", max_length=64)
    events: frozenset[AlarmEvent] = Field(default=frozenset(get_args(AlarmEvent)), min_length=1)
    categories: frozenset[Category] = Field(default=frozenset(get_args(Category)), min_length=1)
    rigs: frozenset[str] | None = None
    """By default, all. Alarms of the whole service belong to no rig, and always pass."""

    def wants(self, event_type: str, category: str, rig: str | None) -> bool:
        is_its_rig = rig is None or self.rigs is None or rig in self.rigs
        return is_its_rig and event_type in self.events and category in self.categories


class TargetSettings(Subscription):
    url: Secret
    """With `secret`, a webhook's. Without, a chat service's own URL or any URL of Apprise's."""
    secret: Secret | None = None
    """Signs a webhook: `whsec_` and 24 to 64 random bytes in base64."""
    previous_secret: Secret | None = None
    """Signs as well, until the receiver has the new secret."""
    timeout_s: float = Field(default=15, gt=0, le=30)
    """For one whole attempt."""

    @model_validator(mode="after")
    def _has_a_secret_to_rotate_to(self) -> Self:
        if self.previous_secret is not None and self.secret is None:
            raise ValueError("previous_secret needs a secret beside it")
        return self
