"""Refusals that reach a user as one message: exit status 2, or an HTTP problem."""

from collections.abc import Iterable, Mapping
from typing import Any

from boltwatch.models.errors import ModelError
from boltwatch.records.errors import BadInputError


class RefusalError(Exception):
    """A request cannot be carried out, and nothing was changed."""


class NotFoundError(RefusalError):
    """The request names something that does not exist."""


class ConflictError(RefusalError):
    """The request does not suit the present state of things."""


class NotYetError(ConflictError):
    """The present state may pass, and the request is then worth sending again as it is."""


class TemporaryError(RefusalError):
    """The same request may succeed later."""


USER_ERRORS = (BadInputError, ModelError, RefusalError)
_PLAINER = {
    "extra_forbidden": "unknown key",
    "tuple_type": "it must be a list",
    "datetime_from_date_parsing": (
        "it must be a real date or time, such as 2026-03-01T13:00:00Z (in a URL, write + as %2B)"
    ),
}


def describe_invalid(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one line that names each key. Values may be secret, and are left out."""
    errors = list(errors)
    # A list whose items were all refused is also reported as too short.
    parents = {error["loc"][:end] for error in errors for end in range(len(error["loc"]))}
    causes = (e for e in errors if not (e["type"] == "too_short" and e["loc"] in parents))
    return "; ".join(map(_describe, causes))


def _describe(error: Mapping[str, Any]) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    return f"{key.lstrip('.')}: {plain_cause(error)}".lstrip(": ")


def plain_cause(error: Mapping[str, Any]) -> str:
    cause: str = _PLAINER.get(error["type"], error["msg"])
    return cause.removeprefix("Value error, ")
