"""Receivers on loopback that answer as a test tells them to."""

import json
import re
import socketserver
import threading
from collections import defaultdict
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.service.bench import SECRET


class _Serving:
    daemon_threads = True

    def serve(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.released.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are meant to hang up on us."""


class Mock(_Serving, ThreadingHTTPServer):
    """`answer(document)` gives a status, (status, text, headers), "hang", "trickle" or "drop"."""

    def __init__(self, answer=lambda document: 200, tls=None):
        self.answer, self.tls, self.posts = answer, tls, []
        self.serve(_Http)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}"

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


class MailServer(_Serving, socketserver.ThreadingTCPServer):
    """`refusals` gives the code for each bad address, and `answer(mail)` that for a mail."""

    def __init__(self):
        self.refusals, self.answer = {}, lambda mail: 250
        self.mails, self.inboxes = [], defaultdict(list)
        self.serve(_Smtp)

    def target(self, addresses):
        url = f"mailto://127.0.0.1:{self.port}?from=bw@example.org&{addresses}"
        return {"name": "mail", "url": url}

    def subjects(self, address):
        return [mail["Subject"] for mail in self.inboxes[address]]


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            command, code = line[:4].upper(), 250
            if command == b"MAIL":
                envelope = []
            elif command == b"RCPT":
                address = re.search("<(.*)>", line.decode())[1]
                if (code := self.server.refusals.get(address, 250)) == 250:
                    envelope.append(address)
            elif command == b"DATA":
                code = self.take_mail(envelope)
            elif command == b"QUIT":
                code = 221
            self.wfile.write(f"{code} {'ok' if code < 400 else 'not here'}\r\n".encode())

    def take_mail(self, envelope):
        self.wfile.write(b"354 go on\r\n")
        text = b"".join(iter(self.rfile.readline, b".\r\n"))
        mail = message_from_bytes(text, policy=policy.default)
        if (code := self.server.answer(mail)) == 250:
            self.server.mails.append(mail)
            for address in envelope:
                self.server.inboxes[address].append(mail)
        return code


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
