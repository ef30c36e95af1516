"""Column names as people write them: any case, any spacing, and the unit in brackets."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from boltwatch.records.units import look_up_unit

TIME_NAMES = frozenset(
    {"time", "t", "times", "timestamp", "time_stamp", "datetime", "date_time", "elapsed"}
    | {"elapsed_time", "relative_time", "time_domain", "time_axis", "time_vector", "zeit", "tempo"}
)
FREQUENCY_NAMES = frozenset(
    {"frequency", "frequencies", "freq", "freqs", "f", "freq_domain", "frequency_axis", "frequenz"}
)
FILE_NAMES = ("file", "filename", "file_name", "files", "path", "file_path", "filepath")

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


def match_heading(
    heading: Heading, names: Collection[str], si_unit: str | None = None
) -> Heading | None:
    """Return `heading` if it has one of `names`, with the unit of a suffix as in ``torque_nm``."""
    key = name_key(heading.name)
    if key in names:
        return heading
    for name in names:
        if si_unit and key.startswith(f"{name}_"):
            suffix = key.removeprefix(f"{name}_")
            conversion = look_up_unit(suffix)
            if conversion and conversion.si_unit == si_unit:
                return Heading(heading.name, heading.unit or suffix)
    return None
