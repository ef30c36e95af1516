"""Recognises a file's format by its first bytes or its extension, and holds the size limits."""

import re
import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from boltwatch.acquisition.files.text import NOT_READ
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import name_order

Format = Literal["wav", "tdms", "uff", "lvm", "mat", "npz", "npy", "workbook", "text"]
TABLE_FORMATS = ("text", "workbook")

MAX_LOADED_BYTES = 512 * 2**20
"""For formats that are loaded whole, after unpacking. WAV, TDMS, LVM and text are streamed."""

_SIGNATURES: dict[Format, bytes] = {
    "wav": rb"(RIFF|RIFX|RF64)....WAVE",
    "tdms": rb"TDSm",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "npy": rb"\x93NUMPY",
    "lvm": rb".{0,3}LabVIEW Measurement",
    "uff": rb"\s*    -1 *\r?\n +\d+b?\s",
    "workbook": rb"\xd0\xcf\x11\xe0",
}
EXTENSIONS: dict[str, Format] = {
    **dict.fromkeys((".uff", ".unv", ".ufb", ".uff58", ".buff", ".bunv"), "uff"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".csv", ".tsv", ".txt", ".asc"), "text"),
    ".wav": "wav",
    ".tdms": "tdms",
    ".lvm": "lvm",
    ".mat": "mat",
    ".npz": "npz",
    ".npy": "npy",
}


def recognise(path: Path) -> Format:
    """Return the format, or raise `BadInputError` if the file is empty or past its limit."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise BadInputError("it is a folder or a device, not a file")
    if status.st_size == 0:
        raise BadInputError("it is empty")
    with path.open("rb") as stream:
        head = stream.read(256)
    by_content = (name for name, mark in _SIGNATURES.items() if re.match(mark, head, re.DOTALL))
    file_format = next(by_content, EXTENSIONS.get(path.suffix.lower(), "text"))
    size = status.st_size
    if head.startswith(b"PK\x03\x04"):
        file_format, size = _look_in_archive(path)
    if file_format in ("uff", "mat", "npz", "npy", "workbook"):
        check_loaded_size(size)
    return file_format


def check_loaded_size(size: int) -> None:
    if size > MAX_LOADED_BYTES:
        raise BadInputError(
            f"it holds {size >> 20:,} MiB, and the limit for this format is "
            f"{MAX_LOADED_BYTES >> 20} MiB: save long recordings as TDMS, WAV or CSV"
        )


@contextmanager
def parsing(format_name: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a damaged file into a refusal."""
    try:
        yield
    except (BadInputError, MemoryError):
        raise
    except Exception as error:  # These libraries raise anything, down to a bare Exception.
        raise BadInputError(
            f"it is cut off (truncated), damaged or not a {format_name} file: {error}"
        ) from error


def _look_in_archive(path: Path) -> tuple[Format, int]:
    with parsing("whole NPZ or XLSX"), zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
    names = [entry.filename for entry in entries]
    holds_arrays = all(name.endswith(".npy") for name in names)
    if not (holds_arrays or any(name.startswith(("xl/", "content.xml")) for name in names)):
        raise BadInputError(f"it is a ZIP archive, to be unpacked first; otherwise {NOT_READ}")
    return "npz" if holds_arrays else "workbook", sum(entry.file_size for entry in entries)


def is_recording(path: Path) -> bool:
    """By its name alone. Hidden files and spreadsheets' locks are not."""
    return path.suffix.lower() in EXTENSIONS and not path.name.startswith((".", "~$"))


def recordings_in(folder: Path) -> list[Path]:
    """In order of name."""
    paths = list(filter(is_recording, folder.iterdir()))
    if not paths:
        raise BadInputError("the folder holds no recording")
    return sorted(paths, key=lambda path: name_order(path.name))
