import socket
import threading
from contextlib import ExitStack, suppress

import httpx
import pytest

from boltwatch.service.api import bodies, connections
from boltwatch.service.api.gate import Access
from boltwatch.service.api.routes import health
from boltwatch.service.api.server import Server, listen
from tests.service.bench import RIG, TOKEN
from tests.service.processes import wait_for

HEAD = f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
UPLOAD = f"POST {RIG}/segments {HEAD}Content-Length: 100\r\n\r\npart"
FAR = {"name": "far", "worker": "remote", "acquisition": {}}


class Site:
    def __init__(self, server, address, sockets):
        self.server, self.address, self._sockets = server, address, sockets

    def send(self, text):
        client = self._sockets.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.settimeout(60)
        client.connect(self.address)
        client.sendall(text.encode())
        return client

    def request(self, method, path, **body):
        url = f"http://127.0.0.1:{self.address[1]}{path}"
        headers = {"Authorization": f"Bearer {TOKEN}"}
        return httpx.request(
            method, url, json=body or None, headers=headers, timeout=60, trust_env=False
        )


@pytest.fixture
def site(make_bench):
    with listen("127.0.0.1", 0) as listener, ExitStack() as sockets:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        server = Server(make_bench(rigs=[{"name": "bench"}, FAR]).plant, Access(TOKEN), listener)
        address = listener.getsockname()
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        wait_for(lambda: server.started)
        yield Site(server, address, sockets)
        sockets.close()
        server.should_exit = True
        thread.join()


def read_to_end(client):
    received = b""
    with suppress(ConnectionError):
        while block := client.recv(65536):
            received += block
    return received


@pytest.mark.parametrize("text", ["", "GET /healthz HTTP/1.1\r\nHo"])
def test_a_request_that_never_comes_is_not_waited_for(site, monkeypatch, text):
    monkeypatch.setattr(connections, "MAX_STALL_S", 0.1)

    assert read_to_end(site.send(text)) == b""


def test_a_reply_that_is_never_read_is_given_up(site, monkeypatch):
    open_connections = site.server.server_state.connections
    site.send("").sendall(f"GET /openapi.json {HEAD}\r\n".encode() * 3)
    monkeypatch.setattr(connections, "MAX_STALL_S", 1)
    wait_for(lambda: open_connections)

    wait_for(lambda: not open_connections, timeout_s=25)


def test_a_stalled_body_is_refused_and_frees_its_place(site, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_PAUSE_S", 0.1)
    monkeypatch.setattr(bodies, "MAX_UPLOADS_IN_FLIGHT", 1)

    assert site.send(UPLOAD).recv(12) == b"HTTP/1.1 408"
    wait_for(lambda: site.request("POST", f"{RIG}/segments").status_code == 422)


def test_a_client_that_leaves_midway_is_no_error_of_ours(site, caplog):
    tasks = site.server.server_state.tasks
    with site.send(UPLOAD):
        wait_for(lambda: tasks)
    wait_for(lambda: not tasks)

    assert not [record for record in caplog.records if record.exc_info]


def test_stalled_clients_leave_room_for_an_operator(site, monkeypatch):
    monkeypatch.setattr(connections.ImpatientProtocol, "room", 8)
    monkeypatch.setattr(bodies, "MAX_UPLOADS_IN_FLIGHT", 2)
    for _ in range(2):
        site.send(UPLOAD)
    wait_for(lambda: len(site.server.server_state.tasks) == 2)
    for _ in range(20):
        site.send("GET /heal")

    assert site.request("POST", f"{RIG}/segments").status_code == 503
    assert site.request("GET", f"{RIG}/health").status_code == 200
    assert len(site.server.server_state.connections) <= 8


def test_a_stop_does_not_queue_behind_reads(site, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(health, "health_of", lambda _rigs: release.wait() and [])
    try:
        for _ in range(50):  # More than there are threads to read with.
            site.send(f"GET /api/v1/rigs {HEAD}\r\n")
        wait_for(lambda: len(site.server.server_state.tasks) == 50)

        reply = site.request("POST", "/api/v1/rigs/far/acquisition", action="stop")
    finally:
        release.set()
    assert reply.json()["run"] is False


def test_an_endless_head_is_cut_short(site):
    client = site.send("GET /healthz HTTP/1.1\r\nCookie: ")

    with pytest.raises(ConnectionError):
        for _ in range(1000):
            client.sendall(b"a" * 2**16)


@pytest.mark.parametrize(
    ("limits", "raised", "room"),
    [((1024, 524288), 4000, 2000), ((1024, 1024), 1024, 512), ((9000, 9000), 9000, 2000)],
)
def test_connections_leave_half_of_the_open_files(monkeypatch, limits, raised, room):
    resource, set_to = pytest.importorskip("resource"), []
    monkeypatch.setattr(resource, "getrlimit", lambda _: limits)
    monkeypatch.setattr(resource, "setrlimit", lambda _, new: set_to.append(new))

    assert connections.make_room() == room
    assert set_to == [(raised, limits[1])]
