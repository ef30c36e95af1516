import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from boltwatch.acquisition.worker import terminal

CTRL_C_EVENT, CTRL_CLOSE_EVENT = 0, 2


def test_a_closing_windows_console_orders_a_stop_and_waits_for_it(monkeypatch):
    handlers, is_stopping = [], threading.Event()
    kernel32 = SimpleNamespace(
        SetConsoleCtrlHandler=lambda one, add: (handlers.append if add else handlers.remove)(one)
    )
    monkeypatch.setattr(terminal, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE, raising=False)
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel32), raising=False)

    with ThreadPoolExecutor(1) as windows, terminal.outlasting_console(is_stopping.set):
        (handler,) = handlers
        assert not handler(CTRL_C_EVENT) and not is_stopping.is_set()
        closing = windows.submit(handler, CTRL_CLOSE_EVENT)
        assert is_stopping.wait(60) and not closing.done()

    assert closing.result() and handlers == []
