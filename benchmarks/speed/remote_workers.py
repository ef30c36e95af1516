"""What a plant's remote workers send, at a cost that lets them share two cores with the service."""

import asyncio
import time
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from urllib.parse import urlencode

import numpy as np

from boltwatch.acquisition.worker.messages import LONGEST_WAIT_S, Orders, WorkerReport
from boltwatch.acquisition.worker.on_demand import new_stream
from boltwatch.records.format import MEDIA_TYPE
from tests.service.bench import TOKEN

SEGMENT_S = 2.5
REPORT_S = 0.5
STOPS = 10
JSON = "application/json"


class Line(asyncio.Protocol):
    """One connection, and as little of HTTP as will do."""

    def __init__(self, token):
        self._token, self._received, self._reply = token, b"", None

    def connection_made(self, transport):
        self._transport = transport

    def connection_lost(self, error):
        if self._reply and not self._reply.done():
            self._reply.set_exception(ConnectionError("the service dropped a connection"))

    def close(self):
        self._transport.close()

    async def post(self, path, media_type, body):
        """The answer's body, or None if the service asks to try again."""
        head = (
            f"POST /api/v1{path} HTTP/1.1\r\nHost: plant\r\nAccept: */*\r\n"
            "Accept-Encoding: gzip, deflate\r\nConnection: keep-alive\r\nUser-Agent: benchmark\r\n"
            f"Authorization: Bearer {self._token}\r\n"
            f"Content-Type: {media_type}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        assert not self._transport.is_closing(), "the service dropped a connection"
        self._reply = asyncio.get_running_loop().create_future()
        self._transport.write(head.encode())
        self._transport.write(body)
        head, body = await self._reply
        assert head.startswith((b"HTTP/1.1 200", b"HTTP/1.1 201", b"HTTP/1.1 503")), (head, body)
        return None if head.startswith(b"HTTP/1.1 503") else body

    def data_received(self, data):
        self._received += data
        head, _, body = self._received.partition(b"\r\n\r\n")
        if body and b"content-length: %d\r\n" % len(body) in head + b"\r\n":
            self._received = b""
            self._reply.set_result((head, body))


class Workers:
    """Each has its own token, a connection for its segments and one for its reports."""

    def __init__(self, service, names, bodies):
        self._port, self._bodies = service.client.base_url.port, bodies
        self._tokens = {
            name: service.send("POST", "/tokens", name=name, role="worker", rigs=[name]).json()
            for name in names
        }
        self.latencies_s = defaultdict(list)
        self.stopped_s = {}
        self.unsent = 0
        """Segments that were due by the end, but still waited behind others."""

    async def run(self, joining_s, duration_s):
        """The workers join one by one, and only what falls due after that is timed."""
        began_s, random = time.monotonic(), np.random.default_rng(0)
        self._timed_s, self._ends_s = began_s + joining_s, began_s + joining_s + duration_s
        async with asyncio.TaskGroup() as tasks:
            for name in self._tokens:
                first_s = random.uniform(began_s, self._timed_s)
                tasks.create_task(self._report(name, first_s))
                tasks.create_task(self._upload(name, first_s))
            for name in list(self._tokens)[:STOPS]:
                due_s = random.uniform(self._timed_s + duration_s / 2, self._ends_s - 1)
                tasks.create_task(self._stop(name, due_s))

    async def _connect(self, token, due_s):
        await asyncio.sleep(due_s - time.monotonic())
        loop = asyncio.get_running_loop()
        _, line = await loop.create_connection(lambda: Line(token), "127.0.0.1", self._port)
        return closing(line)

    async def _upload(self, name, first_s):
        stream = new_stream(None)
        with await self._connect(self._tokens[name]["token"], first_s) as line:
            for index in count():
                if (due_s := first_s + index * SEGMENT_S) > self._ends_s:
                    return
                await asyncio.sleep(due_s - time.monotonic())
                acquired = datetime.now(UTC) - timedelta(seconds=time.monotonic() - due_s)
                query = urlencode(
                    {"stream": stream, "sequence": index, "time": acquired.isoformat()}
                )
                while time.monotonic() < self._ends_s + SEGMENT_S:
                    path = f"/rigs/{name}/segments?{query}"
                    if await line.post(path, MEDIA_TYPE, self._bodies[index]):
                        break
                    await asyncio.sleep(1)
                else:
                    self.unsent += 1
                self._note("Uploads", due_s)

    async def _report(self, name, first_s):
        path = f"/rigs/{name}/worker?wait_s={LONGEST_WAIT_S}"
        report = WorkerReport(worker_id=name, revision=1, phase="running", drive_rms_v=0.2)
        with await self._connect(self._tokens[name]["token"], first_s) as line:
            while (sent_s := time.monotonic()) < self._ends_s:
                answer = await line.post(path, JSON, report.model_dump_json().encode())
                if report.phase == "running":
                    self._note("Reports", sent_s + LONGEST_WAIT_S)
                    if answer and not (orders := Orders.model_validate_json(answer)).run:
                        self._note("Stops", self.stopped_s[name])
                        report = WorkerReport(
                            worker_id=name, revision=orders.revision, phase="stopped"
                        )
                await asyncio.sleep(REPORT_S)

    async def _stop(self, name, due_s):
        """Its segments keep coming, so that the load stays the same."""
        with await self._connect(TOKEN, due_s) as line:
            self.stopped_s[name] = due_s
            assert await line.post(f"/rigs/{name}/acquisition", JSON, b'{"action": "stop"}')

    def _note(self, kind, due_s):
        """Latency counts from when an answer was due, so a backlog cannot hide."""
        if due_s >= self._timed_s:
            self.latencies_s[kind].append(max(time.monotonic() - due_s, 0))
