"""A loopback proxy whose connections can fall silent while they stay open, as after a failover."""

import socket
import threading
from contextlib import suppress

from sqlalchemy import make_url


class SilentProxy:
    def __init__(self, url):
        self._server = make_url(url)
        self._listener = socket.create_server(("127.0.0.1", 0))
        through = self._server.set(host="127.0.0.1", port=self._listener.getsockname()[1])
        self.url = through.render_as_string(hide_password=False)
        self._sockets, self._silent = [], set()
        self._silences_new = False
        threading.Thread(target=self._accept, daemon=True).start()

    def fall_silent(self, *, new_too=False):
        self._silences_new = new_too
        self._silent.update(self._sockets)

    def pass_new(self):
        self._silences_new = False

    def close(self):
        for each in (self._listener, *self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                self._sockets.append(near)
                if self._silences_new:
                    continue
                far = socket.create_connection((self._server.host, self._server.port or 5432))
                self._sockets.append(far)
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(2**16)) and source not in self._silent:
                sink.sendall(data)
            if source not in self._silent:
                sink.shutdown(socket.SHUT_WR)
