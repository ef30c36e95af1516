"""The real command in real processes, and a webhook receiver on a real socket."""

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx
import psutil
import pytest

from tests.service.bench import SECRET, TOKEN
from tests.waiting import wait_for

IS_WINDOWS = sys.platform == "win32"
posix_only = pytest.mark.skipif(IS_WINDOWS, reason="Windows has no such signal, socket or mode")

_IN_TERMINAL = """
import fcntl, os, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
os.execv(sys.executable, [sys.executable, "-m", "boltwatch.service", *sys.argv[1:]])
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def press_ctrl_c(process):
    """For a process in a session of its own, and all its children."""
    if not IS_WINDOWS:
        return os.killpg(process.pid, signal.SIGINT)
    # A console starts this routine in each of its processes. Asking one to do so would also
    # interrupt the tests, and Wine has none.
    from _winapi import PROCESS_ALL_ACCESS, CloseHandle, OpenProcess

    routine = ctypes.cast(ctypes.windll.kernelbase.CtrlRoutine, ctypes.c_void_p)
    parent = psutil.Process(process.pid)
    for member in [*parent.children(recursive=True), parent]:
        handle = OpenProcess(PROCESS_ALL_ACCESS, False, member.pid)
        arguments = (ctypes.c_void_p(handle), None, 0, routine, signal.CTRL_C_EVENT.value, 0, None)
        assert ctypes.windll.kernel32.CreateRemoteThread(*arguments)
        CloseHandle(handle)
    return None


class Command:
    """`boltwatch ARGUMENTS` in a process group of its own, all of which is gone afterwards."""

    def __init__(self, *arguments, token=TOKEN, terminal=None):
        self._log = NamedTemporaryFile(delete=False)  # noqa: SIM115
        environment = {"BOLTWATCH_TOKEN": token or "", "BOLTWATCH_WEBHOOK_SECRET": SECRET}
        program = ("-m", "boltwatch.service") if terminal is None else ("-c", _IN_TERMINAL)
        self.process = subprocess.Popen(
            [sys.executable, *program, *map(str, arguments)],
            stdin=terminal,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            env=os.environ | environment,
            start_new_session=True,
        )
        self._log.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        family = self.family()
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()
        if error[0]:
            print(self.output())
        with suppress(PermissionError):  # On Windows, a dying child may still hold it.
            Path(self._log.name).unlink()

    def family(self):
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self.process.pid)
            return [parent, *parent.children(recursive=True)]
        return []

    def output(self):
        return Path(self._log.name).read_text(encoding="utf-8")

    def press_ctrl_c(self):
        press_ctrl_c(self.process)
        return self.process.wait(60)

    def ask_to_end(self):
        """As a supervisor does. Returns the name of the signal."""
        if IS_WINDOWS:  # There, SIGTERM kills outright.
            press_ctrl_c(self.process)
            return "SIGINT"
        self.process.terminate()
        return "SIGTERM"


class Service(Command):
    """A command that serves on `port`. Entering waits until it answers."""

    def __init__(self, *arguments, port, token=TOKEN):
        super().__init__(*arguments, token=token)
        self.url = f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=30, trust_env=False)

    def __enter__(self):
        try:
            wait_for(self._answers)
        except BaseException:
            self.__exit__(*sys.exc_info())
            raise
        return self

    def __exit__(self, *error):
        self.client.close()
        super().__exit__(*error)

    def _answers(self):
        assert self.process.poll() is None, self.output()
        with suppress(httpx.TransportError):
            return self.client.get("/healthz").is_success
        return False

    def get(self, path, **params):
        return self.client.get(f"/api/v1{path}", params=params).raise_for_status().json()

    def send(self, method, path, **body):
        return self.client.request(method, f"/api/v1{path}", json=body).raise_for_status()

    def rest_until_trained(self, rig, baseline=1):
        """Stop the rig once its take is complete: a fast simulation would starve the training."""
        wait_for(lambda: self.get(f"/rigs/{rig}/takes")["items"][0]["status"] == "complete")
        self.send("POST", f"/rigs/{rig}/acquisition", action="stop")
        wait_for(lambda: self.get(f"/rigs/{rig}/health")["baseline"] == baseline)
        self.send("POST", f"/rigs/{rig}/acquisition", action="start")

    def wait_for_state(self, rig, state):
        def reached():
            health = self.get(f"/rigs/{rig}/health")
            return health["state"] == state and health

        return wait_for(reached)


def demo(*options, **service):
    port = free_port()
    return Service("demo", "--port", port, *options, port=port, **service)


class Receiver(ThreadingHTTPServer):
    """Keeps each POST as (headers, body), and answers with `status`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _KeepPost)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.status = 204
        self.posts = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def messages(self):
        return [json.loads(body) for _, body in self.posts]


class _KeepPost(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append((dict(self.headers), body))
        self.send_response(self.server.status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass
