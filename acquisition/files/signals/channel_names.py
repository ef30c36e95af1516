"""Choosing a channel by its name, in any letter case, or by its number, counted from 0."""

from collections.abc import Sequence

from boltwatch.acquisition.files.headings import name_key, parse_heading
from boltwatch.records.errors import BadInputError

_MOST_LISTED = 12


def find_channel(wanted: str, names: Sequence[str]) -> int:
    """Return the first channel that `wanted` names, or raise `BadInputError`."""
    if wanted in names:
        return names.index(wanted)
    keys = [name_key(name) for name in names]
    for key in (name_key(wanted), name_key(parse_heading(wanted).name)):
        if key in keys:
            return keys.index(key)
    if wanted.isdecimal() and int(wanted) < len(names):
        return int(wanted)
    numbered = describe_channels([f"{number}: {name}" for number, name in enumerate(names)])
    raise BadInputError(f"there is no channel {wanted!r}; the channels are {numbered}")


def describe_channels(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more
