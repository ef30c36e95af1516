"""A plant's remote workers in real time: their segments, and their heartbeats too."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np

from benchmarks.speed.rig import activate_everywhere, calibrated_baseline, records, serve
from boltwatch.records.format import MEDIA_TYPE, encode_record

RIGS = int(os.environ.get("RIGS", 200))
DURATION_S = 60
SEGMENT_S = 2.5
HEARTBEAT_S = 0.5


def post_on_schedule(port, first_s, interval_s, request):
    """Latency counts from when each request was due, so a backlog cannot hide."""
    latencies_s = []
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        for index in range(int(DURATION_S / interval_s)):
            due_s = first_s + index * interval_s
            time.sleep(max(0, due_s - time.monotonic()))
            connection.request("POST", *request(index))
            reply = connection.getresponse()
            assert reply.read() and reply.status in (200, 201), reply.status
            latencies_s.append(time.monotonic() - due_s)
    return latencies_s


def run(folder):
    names = [f"rig-{number}" for number in range(RIGS)]
    bodies = [encode_record(record) for record in records(30, seed=100)]
    tables = "".join(
        f'[[rigs]]\nname = "{n}"\nworker = "remote"\nacquisition = {{}}\n' for n in names
    )
    database_url = os.environ.get("DATABASE_URL")
    top = f'database_url = "{database_url}"' if database_url else ""
    with serve(folder, tables, top) as service, ThreadPoolExecutor(2 * RIGS) as pool:
        activate_everywhere(service, calibrated_baseline(), names)
        token = service.send("POST", "/tokens", name="plant", role="worker", rigs=names).json()[
            "token"
        ]
        headers, port = {"Authorization": f"Bearer {token}"}, service.client.base_url.port
        report = json.dumps({"worker_id": "w", "revision": 1, "phase": "running"})

        def segment(name):
            return lambda index: (
                f"/api/v1/rigs/{name}/segments?stream=s&sequence={index}",
                bodies[index % len(bodies)],
                headers | {"Content-Type": MEDIA_TYPE},
            )

        def heartbeat(name):
            path = f"/api/v1/rigs/{name}/worker"
            return lambda _: (path, report, headers | {"Content-Type": "application/json"})

        process, random = service.family()[0], np.random.default_rng(0)
        began_s, cpu_s = time.monotonic() + 1, sum(process.cpu_times()[:2])
        schedules = {"Uploads": (SEGMENT_S, segment), "Heartbeats": (HEARTBEAT_S, heartbeat)}
        running = {
            kind: [
                pool.submit(
                    post_on_schedule, port, began_s + random.uniform(0, every_s), every_s, of(n)
                )
                for n in names
            ]
            for kind, (every_s, of) in schedules.items()
        }
        for kind, futures in running.items():
            latencies_ms = 1000 * np.concatenate([future.result() for future in futures])
            median, p99 = np.percentile(latencies_ms, [50, 99])
            rate = len(latencies_ms) / DURATION_S
            print(f"{kind}, {rate:.0f} a second: median {median:.0f} ms, p99 {p99:.0f} ms")
        share = (sum(process.cpu_times()[:2]) - cpu_s) / (time.monotonic() - began_s)
        print(
            f"  the service used {share:.0%} of a core and {process.memory_info().rss / 1e6:.0f} MB"
        )
        assert {rig["state"] for rig in service.get("/rigs")["items"]} == {"healthy"}
