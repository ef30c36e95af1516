"""With twenty rigs running, one is added, one is renamed in alarm, and one is retired.

``python -m benchmarks.reload`` does so with local workers, and then times reloads of rigs that take
uploads. With the URL of an empty PostgreSQL database, it uses two replicas and remote workers, and
only one replica has the new file. It exits with 1 if a segment was missed or an alarm went astray.
"""

import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import boltwatch as bw
from benchmarks.replicas import Balancer
from benchmarks.speed.rig import activate_everywhere, serve
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign
from tests.service.bench import SECRET, TOKEN, as_toml
from tests.service.processes import Command, Receiver, wait_for

RATE_HZ = 5120
NAMES = [f"rig-{number}" for number in range(20)]
PATIENCE_S = 400


def tables(rigs):
    return "".join(f"[[rigs]]\n{as_toml(rig)}\n" for rig in rigs)


def simulated(names, worker):
    acquisition = {"sample_rate_hz": RATE_HZ, "max_unsupervised_s": 300}
    return [
        {
            "name": name,
            "worker": worker,
            "alarms": {"stale_after_s": 60},
            "acquisition": acquisition | {"device": {"design": {"seed": 6000 + number}}},
        }
        for number, name in enumerate(names)
    ]


def rewrite(file, rigs):
    file.write_text(file.read_text().partition("[[rigs]]")[0] + tables(rigs))


def timed_reload(service):
    with bw.Client(service.url, TOKEN) as client:
        began_s = time.perf_counter()
        return client.reload(), time.perf_counter() - began_s


def results(service, rig):
    return service.get(f"/rigs/{rig}/results", limit=1000)["items"]


def is_unbroken(service, rig):
    """One stream, since a new worker would begin another, and every number in it."""
    page, gaps = results(service, rig), service.get(f"/rigs/{rig}/events", kind="gap")["items"]
    numbers = sorted(result["sequence"] for result in page)
    is_whole = numbers == list(range(numbers[0], numbers[0] + len(page)))
    return is_whole and not gaps and len({result["stream"] for result in page}) == 1


def run_on(service, rigs, segments):
    for rig, wanted in [(rig, len(results(service, rig)) + segments) for rig in rigs]:
        wait_for(lambda rig=rig, wanted=wanted: len(results(service, rig)) >= wanted, PATIENCE_S)


def change_a_running_plant(folder, database_url):
    *before, added = simulated([*NAMES, "added"], "remote" if database_url else "local")
    renamed = before[0] | {"name": "renamed", "renamed_from": NAMES[0]}
    after = [renamed, before[1] | {"retired": True}, *before[2:], added]
    rig = SimulatedRig(RigDesign(seed=6100), RATE_HZ)
    baseline = bw.train([rig.record() for _ in range(40)])
    with ExitStack() as stack:
        receiver, top = stack.enter_context(Receiver()), as_toml({"database_url": database_url})
        target = f'[[targets]]\nname = "hook"\nurl = "{receiver.url}"\nsecret = "{SECRET}"\n'
        services = [
            stack.enter_context(serve(folder / name, target + tables(before), top))
            for name in (("first", "second") if database_url else ("first",))
        ]
        first, last = services[0], services[-1]
        activate_everywhere(first, baseline, NAMES)
        if database_url:
            holder = {"name": "plant", "role": "worker", "rigs": NAMES}
            token = first.send("POST", "/tokens", **holder).json()["token"]
            balancer = Balancer([service.client.base_url.port for service in services])
            file = folder / "workers.toml"
            file.write_text(f'[remote]\nurl = "{balancer.url}"\n{tables(before)}')
            workers = stack.enter_context(Command("worker", "--config", file, token=token))
        run_on(last, NAMES, 2)
        first.send("PATCH", f"/rigs/{NAMES[0]}/simulator", torque_nm=0.3)
        alarms = last.wait_for_state(NAMES[0], "alarm")["alarms"]

        rewrite(folder / "first" / "boltwatch.toml", after)
        done, took_s = timed_reload(first)
        print(f"{done}\nThe reload took {took_s:.2f} s, with the retired rig's ramp.")
        running = ["renamed", *NAMES[2:]]
        run_on(last, running, 3)
        if database_url:
            rewrite(file, after[:-1])
            workers.process.send_signal(signal.SIGHUP)
            wait_for(lambda: "acquiring renamed" in workers.output(), PATIENCE_S)
            token = first.send("POST", "/tokens", name="added", role="worker").json()["token"]
            (file := folder / "added.toml").write_text(
                f'data_dir = "added"\n[remote]\nurl = "{balancer.url}"\n{tables([added])}'
            )
            stack.enter_context(Command("worker", "--config", file, token=token))
        activate_everywhere(last, baseline, ["added"])
        run_on(last, [*running, "added"], 3)

        def joint(alarms):
            return [alarm["id"] for alarm in alarms if alarm["kind"] == "joint" and alarm["active"]]

        news = [(message["type"], message["data"]["rig"]) for message in receiver.messages()]
        retired = last.get(f"/rigs/{NAMES[1]}/acquisition")
        checks = {
            "no gap in the 18 others, or in the renamed rig": all(
                is_unbroken(last, rig) for rig in running
            ),
            "the same alarm stands": joint(last.get("/rigs/renamed/health")["alarms"])
            == joint(alarms),
            "it was told once, and nothing else was": news == [("alarm.raised", NAMES[0])],
            "the retired rig is at rest": retired["phase"] == "stopped" and not done.unconfirmed,
            "each service lists the new rigs": all(
                {one["rig"] for one in service.get("/rigs")["items"]} == {*running, "added"}
                for service in services
            ),
        }
        print(f"{sum(len(results(last, rig)) for rig in running)} results; messages: {news}")
        for claim, holds in checks.items():
            print(f"{'yes' if holds else 'NO '} {claim}")
        return all(checks.values())


def time_reloads(folder, count):
    rigs = [{"name": f"rig-{number}"} for number in range(count)]
    one_of_each = [{"name": "renamed", "renamed_from": "rig-0"}, *rigs[2:], {"name": "added"}]
    cases = {
        "no change": rigs,
        "one added, one renamed, one retired": one_of_each,
        "every rig changed": [rig | {"alarms": {"stale_after_s": 600}} for rig in one_of_each],
    }
    with serve(folder / str(count), tables(rigs)) as service:
        for case, wanted in cases.items():
            rewrite(folder / str(count) / "boltwatch.toml", wanted)
            cpu_s = sum(service.family()[0].cpu_times()[:2])
            _, took_s = timed_reload(service)
            cpu_s = sum(service.family()[0].cpu_times()[:2]) - cpu_s
            print(f"{count} upload rigs, {case}: {took_s:.2f} s ({cpu_s:.2f} s of CPU)")


def main(database_url=None):
    with TemporaryDirectory() as folder:
        is_sound = change_a_running_plant(Path(folder), database_url)
        for count in () if database_url else (20, 5000):
            time_reloads(Path(folder), count)
    return is_sound


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
