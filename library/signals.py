"""Records from files."""

from collections.abc import Mapping, Sequence

from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.arguments import (
    ChannelName,
    FilePath,
    Source,
    as_path,
    as_source,
    in_python_terms,
    read_options,
)
from boltwatch.records.record import Record


@in_python_terms()
def read(
    path: FilePath,
    *,
    channels: ChannelName | Sequence[ChannelName] | None = None,
    sample_rate_hz: float | None = None,
    units: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Record:
    """Read a file that holds one measurement, and convert it to SI units.

    Parameters
    ----------
    path : str or Path
        TDMS, UFF, LVM, MAT, WAV, NPZ, or a table in CSV, TSV, TXT or XLSX.
    channels : sequence of str or int, optional
        The channels to keep, by name or by number from 0. By default, all the signals.
    sample_rate_hz : float, optional
        For a file that does not state its rate.
    units : mapping of str to str, optional
        For channels with no unit or a wrong one, as in ``{"tip": "mm/s"}``.
    encoding : str, optional
        Of text that is neither Unicode nor Windows-1252, such as ``"cp1251"``.

    Returns
    -------
    Record
        A `TimeRecord`, `FrequencyRecord`, `FeatureRecord` or `PointRecord`, as the file holds.

    Raises
    ------
    BadInputError
        If the file cannot be read, or holds several measurements or over 2**25 values.
    """
    return read_record(as_path(path), read_options(channels, sample_rate_hz, units, encoding))


def as_record(source: Source) -> Record:
    found = as_source(source)
    return found if isinstance(found, Record) else read(found)
