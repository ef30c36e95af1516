"""How soon MQTT and OPC UA show an alarm and the service's end, and what they cost.

``python -m benchmarks.bridges RIGS`` needs Mosquitto. The rigs take simulated rows of frequencies.
It exits with 1 if an alarm takes over 2 s, or if a healthy state outlives the service.
"""

import random
import signal
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from asyncua.sync import Client
from sqlalchemy import insert, select, update

from benchmarks.speed.rig import serve
from boltwatch.service.store.tables import baselines, rigs
from tests.service.bench import Bench, FakeClock
from tests.service.bridges.parts import Mosquitto, Subscriber
from tests.service.processes import free_port
from tests.waiting import wait_for

ALARMS = 8
QUIET_S = 10


class Nodes(dict):
    def datachange_notification(self, node, value, _data):
        self[node.nodeid.Identifier.removesuffix("/State")] = value


def commission_all(folder, names):
    """Train one rig, and give the others its baseline and its state."""
    clock = FakeClock()
    clock.now = clock.now.fromtimestamp(time.time() - 100, clock.now.tzinfo)
    tables = [{"name": name, "commissioning_segments": 30} for name in names]
    with closing(Bench(folder / "boltwatch-data", clock=clock, rigs=tables, targets=[])) as bench:
        bench.commission()
        with bench.plant.database.write() as connection:
            trained = connection.execute(select(baselines)).mappings().one()
            state = connection.scalar(select(rigs.c.state).where(rigs.c.id == trained.rig_id))
            connection.execute(update(rigs).values(state=state))
            for rig in list(bench.plant.rigs.values())[1:]:
                connection.execute(insert(baselines), {**trained, "rig_id": rig.id})
    return bench


def seconds_until(*conditions):
    began_s, took_s = time.monotonic(), {}
    while len(took_s) < len(conditions):
        waited_s = time.monotonic() - began_s
        assert waited_s < 90
        took_s |= {one: waited_s for one in conditions if one not in took_s and one()}
        time.sleep(0.02)
    return [round(took_s[one], 2) for one in conditions]


def print_cost(service):
    family = service.family()
    before_s = [sum(one.cpu_times()[:2]) for one in family]
    time.sleep(QUIET_S)
    for one, began_s in zip(family, before_s, strict=True):
        share = 100 * (sum(one.cpu_times()[:2]) - began_s) / QUIET_S
        name = "service" if one is family[0] else one.cmdline()[-1]
        print(f"  {name}: {share:.1f} % of a core, {one.memory_info().rss / 1e6:.0f} MB")


def time_alarm(service, bench, name, watcher, nodes):
    """From the reply to the upload that raised it."""
    time.sleep(random.random())
    while service.get(f"/rigs/{name}/health")["state"] != "alarm":
        service.send("POST", f"/rigs/{name}/segments", **bench.row(looseness=1))
    return seconds_until(lambda: watcher.state(name) == "alarm", lambda: nodes[name] == "alarm")


def main(count):
    names = ["bench", *(f"rig-{number}" for number in range(1, count))]
    tables = "".join(f'[[rigs]]\nname = "{name}"\nalarms.stale_after_s = 3600\n' for name in names)
    port, nodes, loosened = free_port(), Nodes(), names[-ALARMS:]

    def all_say(*states):
        return (
            lambda: all(watcher.state(name) in states for name in names),
            lambda: all(nodes.get(name) in states for name in names),
        )

    with TemporaryDirectory() as scratch, Mosquitto(folder := Path(scratch)) as broker:
        bench = commission_all(folder, names)
        with serve(folder, tables) as service:
            time.sleep(3)
            print("Without either:")
            print_cost(service)
        top = f'mqtt.url = "{broker.url}"\nopcua.port = {port}'
        with serve(folder, tables, top) as service, Subscriber(broker) as watcher:
            began_s = time.monotonic()
            wait_for(lambda: service.output().count("it is working") == 2, 300)
            print(f"Both work {time.monotonic() - began_s:.1f} s after REST does")
            client = Client(f"opc.tcp://127.0.0.1:{port}", timeout=30, watchdog_intervall=600)
            client.connect()
            states = [client.get_node(f"ns=2;s={name}/State") for name in names]
            client.create_subscription(100, nodes).subscribe_data_change(states)
            seconds_until(*all_say("healthy"))
            print_cost(service)
            print("Seconds, for MQTT and OPC UA, until they show")
            alarms_s = [time_alarm(service, bench, name, watcher, nodes) for name in loosened]
            print("  an alarm:", alarms_s)
            service.process.send_signal(signal.SIGSTOP)
            print("  a frozen service:", seconds_until(*all_say("unknown", None)))
            service.process.send_signal(signal.SIGCONT)
            seconds_until(*all_say("healthy", "alarm"))
            service.process.kill()
            print("  a killed service:", seconds_until(*all_say("unknown", None)))
            with suppress(Exception):
                client.disconnect()
        time_freezing(serve(folder, tables, top.partition("\n")[0]), broker, names, loosened)
    return max(map(max, alarms_s)) > 2


def time_freezing(service, broker, names, loosened):
    """To the broker, this is what a power cut looks like."""

    def held():
        return [body["state"] for body in broker.retained().values()]

    with service:
        wait_for(lambda: held().count("alarm") == len(loosened))
        broker.restart(remembers=False)
        began_s = time.monotonic()
        wait_for(lambda: len(held()) > len(names))
        print(f"  every rig on a restarted, empty broker: {time.monotonic() - began_s:.1f}")
        time.sleep(8)
        with Subscriber(broker) as watcher:
            for process in service.family():
                process.suspend()
            began_s = time.monotonic()
            wait_for(lambda: all(watcher.state(name) == "unknown" for name in names[:500]))
            print(f"  all processes frozen, by the wills: {time.monotonic() - began_s:.1f}")
        broker.restart(remembers=True)
        while "healthy" in held():
            assert time.monotonic() - began_s < 35
            time.sleep(1)
        print(f"  and nothing healthy is retained: {time.monotonic() - began_s:.1f}")


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
