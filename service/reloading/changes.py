"""Settings as a flat list of keys that is fit to show, and what differs between two such lists."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, SecretStr
from pydantic_core import to_jsonable_python

from boltwatch.service.config.targets import SecretElsewhere
from boltwatch.service.errors import RefusalError

Flat = dict[str, Any]
"""From keys such as `alarms.stale_after_s` to JSON values. A secret is `{"hidden": digest}`."""

_HIDDEN = "(hidden)"
_URL_WITH_CREDENTIALS = re.compile(r"://(?:[^\s/]*@|\S*\?\S)")
_MOST_DESCRIBED = 10
_LONGEST_DESCRIBED = 80


class Change(BaseModel, frozen=True, use_attribute_docstrings=True):
    key: str
    old: Any
    """Null if it was not set, and "(hidden)" for a secret."""
    new: Any

    def __str__(self) -> str:
        if self.old == self.new:
            return f"{self.key} changed {_HIDDEN}"
        if self.old is None:
            return f"{self.key} set to {_in_words(self.new)}"
        if self.new is None:
            return f"{self.key} removed (was {_in_words(self.old)})"
        return f"{self.key} from {_in_words(self.old)} to {_in_words(self.new)}"


def flatten(settings: BaseModel | Mapping[str, Any], salt: str, prefix: str = "") -> Flat:
    """Reads the secrets that are kept elsewhere, and names the key of one that is missing."""
    return dict(_leaves(prefix, settings, salt))


def compare(old: Flat, new: Flat) -> list[Change]:
    return [
        Change(key=key, old=_shown(old.get(key)), new=_shown(new.get(key)))
        for key in new | old
        if old.get(key) != new.get(key)
    ]


def without_secrets(flat: Flat) -> Flat:
    return {key: _shown(value) for key, value in flat.items()}


def describe(changes: Sequence[Change]) -> str:
    more = len(changes) - _MOST_DESCRIBED
    return "; ".join([*map(str, changes[:_MOST_DESCRIBED]), *[f"and {more} more"] * (more > 0)])


def _leaves(key: str, value: Any, salt: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, SecretStr | SecretElsewhere):
        try:
            yield key, _hidden(value.get_secret_value(), salt)
        except RefusalError as error:
            raise RefusalError(f"{key}: {error}") from None
    elif isinstance(value, BaseModel | Mapping):
        for name, part in dict(value).items():
            yield from _leaves(f"{key}.{name}" if key else name, part, salt)
    elif isinstance(value, tuple | list) and any(isinstance(v, BaseModel | Mapping) for v in value):
        for index, part in enumerate(value):
            yield from _leaves(f"{key}[{index}]", part, salt)
    elif value is not None:
        plain = to_jsonable_python(sorted(value) if isinstance(value, frozenset | set) else value)
        is_secret = isinstance(plain, str) and _URL_WITH_CREDENTIALS.search(plain)
        yield key, _hidden(plain, salt) if is_secret else plain


def _hidden(secret: str, salt: str) -> dict[str, str]:
    # Salted and slow, since a person may have chosen the password, and backups hold the digest.
    digest = hashlib.scrypt(secret.encode(), salt=salt.encode(), n=2**11, r=8, p=1, dklen=8)
    return {"hidden": digest.hex()}


def _shown(value: Any) -> Any:
    return _HIDDEN if isinstance(value, dict) else value


def _in_words(value: Any) -> str:
    text = value if value == _HIDDEN else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_DESCRIBED else f"{text[: _LONGEST_DESCRIBED - 1]}…"
