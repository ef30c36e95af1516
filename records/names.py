"""Names as people write them: any case, any spacing, and perhaps a unit in brackets."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from boltwatch.records.errors import BadInputError
from boltwatch.records.units import look_up_unit

_MOST_LISTED = 12
_SQUARE_BRACKETS = re.compile(r"(.*?)\s*\[(.*)\]", re.DOTALL)
_OTHER_MARKS = re.compile(r"(.*?)\s*\((.*)\)|(.+?)(?: / | in |, )(.+)", re.DOTALL)


@dataclass(frozen=True)
class Heading:
    name: str
    unit: str | None = None


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What is left of a name without its letter case and punctuation: ``healthy_f1``."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


def fold(name: str) -> str:
    """What two spellings of a name share if they differ only in case, spaces or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def parse_heading(text: str) -> Heading:
    """Split ``tip [mm/s]``. Round brackets hold a unit only if it is one, unlike ``tip (left)``."""
    text = " ".join(text.split())
    if match := _SQUARE_BRACKETS.fullmatch(text):
        if not match[2].isdigit() or match[2] == "1":
            return Heading(match[1], match[2].strip() or None)
    elif match := _OTHER_MARKS.fullmatch(text):
        name, unit = (part for part in match.groups() if part is not None)
        if not unit.isdigit() and (look_up_unit(unit) or unit.lower().startswith("db")):
            return Heading(name, unit)
    return Heading(text)


def find_channel(wanted: str, names: Sequence[str]) -> int:
    """Return the first channel with this name, or number from 0, or raise `BadInputError`."""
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


def describe_list(items: Sequence[str], conjunction: str = "and") -> str:
    """As in ``a, b and c``."""
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def name_order(name: str) -> str:
    """A sort key that puts run2 before Run10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold())
