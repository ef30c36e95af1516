"""A stop that is slow to be confirmed says so while it waits."""

from types import SimpleNamespace

import pytest

from boltwatch.rest import orders


@pytest.mark.parametrize(("confirmed_after_s", "warnings"), [(2, 0), (20, 1)])
def test_a_slow_stop_warns_once(monkeypatch, caplog, confirmed_after_s, warnings):
    naps_s = []
    clock = SimpleNamespace(monotonic=lambda: sum(naps_s), sleep=naps_s.append)
    monkeypatch.setattr(orders, "time", clock)
    monkeypatch.setattr(
        orders, "_exchange", lambda *_: SimpleNamespace(pending=sum(naps_s) < confirmed_after_s)
    )
    assert not orders.give_order(None, "bench", "stop", wait_s=30).pending
    assert caplog.text.count("The shaker may still be running") == warnings
