"""The column names that have a meaning, and how a heading is matched with them."""

from collections.abc import Collection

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
