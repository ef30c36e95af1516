import select
import selectors
import socket
from contextlib import ExitStack

from boltwatch.service.operation import event_loop


def test_more_sockets_than_one_select_takes_are_all_heard(monkeypatch):
    def limited(_, readers, writers, errors, timeout=None):
        assert len(readers) <= 3
        return select.select(readers, writers, errors, timeout)

    monkeypatch.setattr(event_loop, "MOST_SOCKETS_PER_SELECT", 3)
    monkeypatch.setattr(selectors.SelectSelector, "_select", limited)
    with ExitStack() as stack, event_loop.BatchingSelector() as selector:
        pairs = [[stack.enter_context(end) for end in socket.socketpair()] for _ in range(8)]
        for number, (ours, _) in enumerate(pairs):
            selector.register(ours, selectors.EVENT_READ, number)
        assert selector.select(0) == []
        for number in (0, 4, 7):
            pairs[number][1].send(b"x")
            select.select([pairs[number][0]], [], [], 60)
        assert sorted(key.data for key, _ in selector.select()) == [0, 4, 7]
