"""The data folder: it is private, and only one service at a time may run in it or replace it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from boltwatch.acquisition.files.atomic import PRIVATE_FOLDER_MODE
from boltwatch.service.errors import RefusalError

ADDRESS_FILE = "service.address"
_LOCK_FILE = "service.lock"


def make_data_dir(data_dir: Path) -> None:
    """A new one is for its owner alone. One that is there keeps the access that it was given."""
    data_dir.mkdir(mode=PRIVATE_FOLDER_MODE, parents=True, exist_ok=True)


@contextmanager
def hold_data_dir(data_dir: Path) -> Iterator[None]:
    make_data_dir(data_dir)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(data_dir / _LOCK_FILE, timeout=2))
        except Timeout:
            raise RefusalError(f"another Boltwatch is using {data_dir}") from None
        (data_dir / ADDRESS_FILE).unlink(missing_ok=True)  # It is that of the last holder.
        yield


def is_held(data_dir: Path) -> bool:
    try:
        with FileLock(data_dir / _LOCK_FILE, timeout=0):
            return False
    except Timeout:
        return True
