"""Receivers on loopback that answer as a test tells them to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.service.bench import SECRET


class Mock(ThreadingHTTPServer):
    """`answer(document)` gives a status, (status, text, headers), "hang", "trickle" or "drop"."""

    def __init__(self, answer=lambda document: 200, tls=None):
        super().__init__(("127.0.0.1", 0), _Http)
        self.answer, self.tls, self.posts = answer, tls, []
        self.port = self.server_address[1]
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}"
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.released.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are meant to hang up on us."""

    def get_request(self):
        connection, address = super().get_request()
        return self.tls.wrap_socket(
            connection, server_side=True
        ) if self.tls else connection, address

    def target(self, name="hook", **more):
        return {"name": name, "url": f"{self.url}/hook", "secret": SECRET} | more

    def documents(self):
        return [json.loads(body) for _, body in self.posts]

    def types(self):
        return [document["type"] for document in self.documents()]

    def ids(self):
        return [headers["webhook-id"] for headers, _ in self.posts]


class _Http(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append((dict(self.headers), body))
        answer = self.server.answer(json.loads(body))
        if answer == "hang":
            self.server.released.wait()
        elif answer == "trickle":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not self.server.released.wait(0.02):
                self.wfile.write(b"z")
        elif answer != "drop":
            status, text, headers = (answer, "", {}) if isinstance(answer, int) else answer
            self.send_response(status)
            for name, value in ({"Content-Length": len(text.encode())} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    def do_GET(self):
        """A home page, such as a redirect leads to."""
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def send_due(bench):
    """One round of every sender, then one of the watch."""
    for sender in bench.plant.dispatcher.senders.values():
        while sender.send_next():
            pass
    bench.plant.look_around()


def keep_trying(bench, rounds):
    for _ in range(rounds):
        bench.clock.advance(600)
        send_due(bench)


def raise_alarm(bench, kind="device", message="It broke.", rig="bench"):
    with bench.plant.alarms(rig) as panel:
        panel.raise_alarm(kind, message)


def clear_alarm(bench, kind="device", rig="bench"):
    with bench.plant.alarms(rig) as panel:
        panel.clear(kind)


def log_of(bench, **filters):
    """Oldest first."""
    return sorted(bench.get("/api/v1/deliveries", **filters)["items"], key=lambda item: item["id"])


def target_row(bench):
    [row] = bench.get("/api/v1/targets")["items"]
    return row


def delivery_alarm(bench):
    alarms = bench.get("/api/v1/alarms", open=True)["items"]
    return next((one for one in alarms if one["kind"] == "delivery" and one["active"]), None)
