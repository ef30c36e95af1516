"""Two replicas and 20 remote workers go through a killed replica and a cut link.

``python -m benchmarks.replicas postgresql://...`` needs an empty database. Every bolt is loosened
while the faults strike. It exits with 1 if a result, an alarm or a message was lost or doubled.
"""

import itertools
import socket
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.rig import activate_everywhere, calibrated_baseline, serve
from tests.service.bench import SECRET
from tests.service.processes import Command, Receiver, wait_for

NAMES = [f"rig-{number}" for number in range(20)]
RIGS = "".join(
    f'[[rigs]]\nname = "{name}"\nworker = "remote"\n[rigs.acquisition]\nmax_unsupervised_s = 300\n'
    f"device = {{ design = {{ seed = {1000 + number} }} }}\n"
    for number, name in enumerate(NAMES)
)


class Balancer:
    """Spreads connections over the replicas that answer. While cut, it swallows everything."""

    def __init__(self, ports):
        self._ports = itertools.cycle(ports)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.is_cut = False
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            for port in itertools.islice(self._ports, 2):
                with suppress(ConnectionRefusedError):
                    replica = socket.create_connection(("127.0.0.1", port))
                    for ends in ((client, replica), (replica, client)):
                        threading.Thread(target=self._relay, args=ends, daemon=True).start()
                    break

    def _relay(self, source, sink):
        with suppress(OSError):
            while (chunk := source.recv(1 << 16)) and not self.is_cut:
                sink.sendall(chunk)
        while self.is_cut:
            time.sleep(0.1)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def all_rigs(service, condition):
    wait_for(lambda: all(map(condition, service.get("/rigs")["items"])), 240)


def loosen(service, names):
    for name in names:
        service.send("PATCH", f"/rigs/{name}/simulator", torque_nm=0.3)


def account(service, receiver):
    results = faults = 0
    for name in NAMES:
        page = service.get(f"/rigs/{name}/results", limit=1000)["items"]
        gaps = service.get(f"/rigs/{name}/events", kind="gap")["items"]
        sequences = sorted(result["sequence"] for result in page)
        faults += bool(gaps) or sequences != list(range(len(page)))
        results += len(page)
    alarms = service.get("/alarms", limit=1000)["items"]
    joint_alarms = Counter(alarm["rig"] for alarm in alarms if alarm["kind"] == "joint")
    ids = [headers["webhook-id"] for headers, _ in receiver.posts]
    messages = dict(zip(ids, receiver.messages(), strict=True))
    told = Counter(
        (m["data"]["rig"], m["type"]) for m in messages.values() if m["data"]["kind"] == "joint"
    )
    resent = len(ids) - len(messages)
    stored = {one["message_id"] for one in service.get("/deliveries", limit=1000)["items"]}
    print(f"{results} results; {faults} rigs with a gap, or a sequence number missing or doubled")
    print(f"alarms: {dict(Counter(alarm['kind'] for alarm in alarms))}")
    print(f"{len(stored)} stored messages, {len(messages)} received, {resent} resent")
    return (
        faults == 0
        and joint_alarms == Counter(NAMES)
        and told == Counter((name, "alarm.raised") for name in NAMES)
        and stored == messages.keys()
    )


def main(database_url):
    with ExitStack() as stack:
        folder, receiver = Path(stack.enter_context(TemporaryDirectory())), Receiver()
        target = f'[[targets]]\nname = "hook"\nurl = "{receiver.url}"\nsecret = "{SECRET}"\n'
        doomed, survivor = (
            stack.enter_context(
                serve(folder / name, target + RIGS, f'database_url = "{database_url}"')
            )
            for name in ("first", "second")
        )
        activate_everywhere(doomed, calibrated_baseline(), NAMES)
        token = doomed.send("POST", "/tokens", name="plant", role="worker", rigs=NAMES).json()[
            "token"
        ]
        balancer = Balancer([replica.client.base_url.port for replica in (doomed, survivor)])
        (config := folder / "workers.toml").write_text(f'[remote]\nurl = "{balancer.url}"\n{RIGS}')
        for name in NAMES:
            stack.enter_context(Command("worker", "--config", config, "--rig", name, token=token))
        all_rigs(survivor, lambda rig: rig["state"] == "healthy")

        loosen(survivor, NAMES[:10])
        wait_for(lambda: any(b'"joint"' in body for _, body in receiver.posts))
        doomed.process.kill()
        loosen(survivor, NAMES[10:])
        time.sleep(3)
        balancer.is_cut = True
        time.sleep(45)
        balancer.is_cut = False

        all_rigs(survivor, lambda rig: rig["state"] == "alarm" and "fresh" not in rig["reason"])
        for name in NAMES:
            survivor.send("POST", f"/rigs/{name}/acquisition", action="stop")
        all_rigs(survivor, lambda rig: not rig["acquisition"]["pending"])
        all_rigs(survivor, lambda rig: not rig["acquisition"]["spooled_segments"])
        wait_for(lambda: not survivor.get("/deliveries", status="pending")["items"])
        return account(survivor, receiver)


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
