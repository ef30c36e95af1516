"""The event loop of a server that must keep its port.

On Windows, asyncio's default loop closes a listening socket for good if a client resets its
connection before it is accepted (python/cpython#93821). The selector loop does not.
"""

import asyncio
import selectors
import sys
import time

MOST_SOCKETS_PER_SELECT = 512
"""CPython's limit on Windows. One more would raise an error out of the loop."""
_POLL_S = 0.005


def new_event_loop() -> asyncio.AbstractEventLoop:
    return asyncio.SelectorEventLoop(BatchingSelector() if sys.platform == "win32" else None)


class BatchingSelector(selectors.SelectSelector):
    """Polls in batches while there are too many sockets, as when TLS handshakes stall."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if len(self.get_map()) <= MOST_SOCKETS_PER_SELECT:
            return super().select(timeout)
        keys, ready = list(self.get_map().values()), []
        for start in range(0, len(keys), MOST_SOCKETS_PER_SELECT):
            with selectors.SelectSelector() as batch:
                for key in keys[start : start + MOST_SOCKETS_PER_SELECT]:
                    batch.register(key.fileobj, key.events, key.data)
                ready += batch.select(0)
        if not ready and timeout != 0:
            time.sleep(_POLL_S)
        return ready
