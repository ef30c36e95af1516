"""The refusal that this package raises for input it cannot use."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class BadInputError(ValueError):
    """A file, record or setting cannot be used. The message names the cause and the fix."""


@contextmanager
def naming(place: Path | str) -> Iterator[None]:
    """Put `place` in front of any refusal, and turn a failure to read into one."""
    try:
        yield
    except BadInputError as error:
        raise BadInputError(f"{place}: {error}") from error
    except MemoryError as error:
        raise BadInputError(f"{place}: there is not enough memory to read it") from error
    except FileNotFoundError as error:
        raise BadInputError(f"{place}: there is no such file") from error
    except OSError as error:
        raise BadInputError(f"{place}: {error.strerror or error}") from error
