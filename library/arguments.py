"""Checks of what a Python caller passes, and refusals in that caller's terms."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.models.errors import ModelError
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Record

FilePath = str | os.PathLike[str]
Source = Record | FilePath
ChannelName = str | int
SettingsT = TypeVar("SettingsT", bound=BaseModel)

_OPTION = re.compile(
    r"(?<!\S)--(channels|encoding|reference|resolution-hz|sample-rate-hz|segment-s)\b"
)
_UNIT_OPTION = re.compile(r'--unit "(.*?)=([^="]*)"')


@contextmanager
def in_python_terms() -> Iterator[None]:
    """Where a refusal names a command's option, name the argument that does the same."""
    try:
        yield
    except (BadInputError, ModelError) as error:
        message = as_arguments(str(error))
        if message == str(error):
            raise
        raise type(error)(message) from None


def as_arguments(message: str) -> str:
    message = _OPTION.sub(lambda option: option[1].replace("-", "_"), message)
    return _UNIT_OPTION.sub(r'units={"\1": "\2"}', message)


def as_path(path: FilePath, name: str = "path") -> Path:
    if not isinstance(path, str | os.PathLike):
        raise BadInputError(f"{name} must be a str or a Path, not {type(path).__name__}")
    return Path(path).expanduser()


def as_source(source: object, name: str = "record") -> Record | Path:
    if isinstance(source, Record):
        return source
    if isinstance(source, str | os.PathLike):
        return as_path(source)
    is_array = hasattr(source, "__array__")
    hint = ": make a record of an array with Record.from_array" if is_array else ""
    raise BadInputError(f"{name} must be a Record or a path, not {type(source).__name__}{hint}")


def as_sources(records: Source | Iterable[Source]) -> list[Record | Path]:
    """One or many, as a list that is not empty."""
    if isinstance(records, str) or not isinstance(records, Iterable):
        records = [records]
    sources = [as_source(each, "each of records") for each in records]
    if not sources:
        raise BadInputError("records is empty")
    return sources


def as_reference(reference: ChannelName | None) -> str | None:
    return None if reference is None else str(reference)


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    if value not in (choices := list(choices)):
        listed = ", ".join(map(repr, choices))
        raise BadInputError(f"{name} must be one of {listed}, not {value!r}")


def checked(settings: type[SettingsT], **values: Any) -> SettingsT:
    """Build settings from keyword arguments. A refusal names the argument."""
    for name in values:
        check_choice("a setting", name, settings.model_fields)
    try:
        return settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        raise BadInputError(f"{'.'.join(map(str, first['loc']))}: {problem}") from None


def read_options(
    channels: ChannelName | Sequence[ChannelName] | None,
    sample_rate_hz: float | None,
    units: Mapping[str, str] | None,
    encoding: str | None,
) -> ReadOptions:
    listed = [channels] if isinstance(channels, str | int) else channels
    names = [] if listed is None else [str(channel) for channel in listed]
    return checked(
        ReadOptions,
        channels=names,
        sample_rate_hz=sample_rate_hz,
        units=units or {},
        encoding=encoding,
    )
