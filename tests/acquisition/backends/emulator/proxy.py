"""A link on loopback that can be throttled, stalled or cut, to put before an emulator."""

import math
import socket
import threading
import time
from contextlib import suppress

PACKET_BYTES = 1460
_MOST_CREDIT_S = 0.01
"""Makes up for sleeps that end late."""


class Direction:
    """All connections share its rate, a packet at a time."""

    def __init__(self):
        self.bytes_per_s = math.inf
        self._free_at_s = 0.0
        self._lock = threading.Lock()

    def carry(self, byte_count):
        with self._lock:
            start_s = max(self._free_at_s, time.monotonic() - _MOST_CREDIT_S)
            self._free_at_s = arrival_s = start_s + byte_count / self.bytes_per_s
        if (wait_s := arrival_s - time.monotonic()) > 0:
            time.sleep(wait_s)


class Proxy:
    def __init__(self, target):
        host, port = target.split(":")
        self._target = host, int(port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.to_device, self.from_device = Direction(), Direction()
        self._is_cut = False
        self._gates, self._sockets, self._pumps = [], [], []
        self._acceptor = threading.Thread(target=self._accept)
        self._is_closing = False

    def stall(self):
        """Hold all that the present connections carry. New ones get through."""
        for gate in self._gates:
            gate.clear()

    def cut(self):
        """Hold everything, and tell neither end, as a pulled cable does."""
        self._is_cut = True
        self.stall()

    def mend(self):
        self._is_cut = False
        for gate in self._gates:
            gate.set()

    def __enter__(self):
        self._acceptor.start()
        return self

    def __exit__(self, *exception):
        self._is_closing = True
        socket.create_connection(self._listener.getsockname()).close()
        self._acceptor.join()
        self.mend()
        _shut_down(*self._sockets)
        for pump in self._pumps:
            pump.join()
        for each in (self._listener, *self._sockets):
            each.close()

    def _accept(self):
        while True:
            self._sockets.append(client := self._listener.accept()[0])
            if self._is_closing:
                return
            self._sockets.append(server := socket.create_connection(self._target))
            self._gates.append(gate := threading.Event())
            if not self._is_cut:
                gate.set()
            for way in ((client, server, self.to_device), (server, client, self.from_device)):
                self._pumps.append(pump := threading.Thread(target=_pump, args=(*way, gate)))
                pump.start()


def _pump(source, sink, direction, gate):
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while packet := source.recv(PACKET_BYTES):
            direction.carry(len(packet))
            gate.wait()
            sink.sendall(packet)
    gate.wait()
    _shut_down(source, sink)


def _shut_down(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
