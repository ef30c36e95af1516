"""The column names that have a meaning, and how a heading is matched with them."""

import re
from collections.abc import Collection

from boltwatch.records.errors import BadInputError
from boltwatch.records.names import Heading, name_key
from boltwatch.records.units import look_up_unit

TIME_NAMES = frozenset(
    {"time", "t", "times", "timestamp", "time_stamp", "datetime", "date_time", "elapsed"}
    | {"elapsed_time", "relative_time", "time_domain", "time_axis", "time_vector", "zeit", "tempo"}
    | {"tiempo", "время"}
)
FREQUENCY_NAMES = frozenset(
    {"frequency", "frequencies", "freq", "freqs", "f", "freq_domain", "frequency_axis", "frequenz"}
    | {"частота"}
)
FILE_NAMES = ("file", "filename", "file_name", "files", "path", "file_path", "filepath")
_ACCENTED = r"[\xa1-\xffŒœŠšŸŽž\u201a\u201e\u2020\u2021\u2030\u2039\u203a\ufffd]"
_GARBLED = re.compile(rf"{_ACCENTED}{{4}}|(?<![A-Za-z]){_ACCENTED}{{3}}(?![A-Za-z])")


def check_legible(name: str, code_page: str | None) -> None:
    """Another alphabet comes out of Windows-1252 as accented letters alone, which no word is."""
    if code_page is None and _GARBLED.search(name):
        raise BadInputError(
            f"{name[:40]!r} is garbled, since the text is neither Unicode nor Windows-1252: "
            "name its encoding, such as cp1251 or gbk, with --encoding"
        )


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
