"""A store that fails, or that answers nobody, for as long as a test wants."""

import threading
from contextlib import contextmanager

from boltwatch.service.store.database import StoreUnavailableError


@contextmanager
def outage(database, *, stalls=False):
    ended = threading.Event()

    @contextmanager
    def refuse(*_, **__):
        if stalls:
            ended.wait()
        raise StoreUnavailableError("the database cannot be used: it is down")
        yield

    database.read = database.write = refuse
    try:
        yield
    finally:
        del database.read, database.write
        ended.set()
