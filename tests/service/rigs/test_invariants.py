"""Random days in the life of a real shaker's rig, in which the rules that matter most must hold.

BOLTWATCH_TEST_EXPLORE_S=600 explores for that long with a new seed, in place of the short run.
"""

import math
import os
import shutil
import time
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from boltwatch.acquisition.drive.limits import LONGEST_STILLNESS_S
from boltwatch.acquisition.worker.messages import Orders, WorkerReport
from boltwatch.acquisition.worker.permission import Permission
from boltwatch.service.backup.archive import back_up
from boltwatch.service.backup.restoring import restore
from boltwatch.service.store.database import StoreUnavailableError
from tests.service.bench import RIG, SECRET, Bench
from tests.service.outage import outage
from tests.service.processes import Receiver
from tests.service.rigs.test_shaker import HARDWARE

SETTLING_S = 3
NO_EVIDENCE = ["repeated", "partial", "far off", "invalid", "late", "old"]
RIGS = [{"name": "bench", "worker": "remote", "acquisition": HARDWARE}]


class Puppet:
    """A worker's main loop around its real `Permission`, one second at a time, with no signal."""

    def __init__(self, clock):
        self.id, self.orders = uuid4().hex, Orders(revision=0, run=False)
        self.permission = Permission(lapses=True, queue_s=0, clock=clock)
        self.phase, self.settled_s, self.is_shaking = "stopped", 0, False

    def step(self, has_device):
        self.permission.follow(self.orders)
        may_run = self.orders.run and not self.permission.has_ended
        self.settled_s = self.settled_s + 1 if may_run and has_device else 0
        self.is_shaking = self.settled_s > SETTLING_S
        if not has_device:
            self.phase = "recovering"
            self.permission.note_interruption()
        elif may_run:
            settling = "recovering" if self.phase == "recovering" else "starting"
            self.phase = "running" if self.is_shaking else settling
            self.permission.note_progress(is_shaking_or_resting=self.is_shaking)
        else:
            self.phase = "stopped"

    def report(self):
        return WorkerReport(
            worker_id=self.id,
            revision=self.orders.revision,
            phase=self.phase,
            drive_rms_v=0.2 * self.is_shaking,
            shakes_hardware=True,
            needs_start=self.permission.has_ended,
        )


class RigLife(RuleBasedStateMachine):
    def __init__(self, commissioned, receivers):
        super().__init__()
        self.stack = ExitStack()
        self.folder = Path(self.stack.enter_context(TemporaryDirectory()))
        shutil.copytree(commissioned, self.folder / "data")
        self.receivers = receivers
        for receiver in receivers:
            receiver.posts, receiver.status = [], 204
        targets = [
            {"name": f"hook {number}", "url": receiver.url, "secret": SECRET}
            for number, receiver in enumerate(receivers)
        ]
        self.bench = Bench(self.folder / "data", rigs=RIGS, targets=targets, seed=2)
        self.bench.clock.advance(100)
        self.stack.enter_context(closing(self.bench))
        self.elapsed_s = 0
        self.worker = Puppet(lambda: self.elapsed_s)
        self.has_device = self.has_link = True
        self.is_wanted, self.shook_s = False, None
        self.last_start_s, self.has_shaken_since_start = -math.inf, False
        self.sent, self.sequence, self.notes = [], 0, []
        self.is_alarmed = self.has_backup = False
        self.episodes = 0

    def teardown(self):
        try:
            for number, receiver in enumerate(self.receivers):
                receiver.status = 204
                self.bench.post(f"/api/v1/targets/hook {number}/replay")
            self.deliver()
            assert not self.bench.get("/api/v1/deliveries", status="pending")["items"]
            self.targets_know_the_truth()
        finally:
            self.stack.close()

    @initialize()
    def get_going(self):
        self.start_and_wait(SETTLING_S + 2)
        self.send("tight", 2)

    # The shaker, and stillness.

    @rule(seconds=st.sampled_from([1, 2, 5, 12]))
    def pass_time(self, seconds, has_store=True):
        for _ in range(seconds):
            self.elapsed_s += 1
            self.bench.clock.advance(1)
            if self.worker:
                self.work()
            if has_store:
                self.bench.plant.look_around()

    def work(self):
        worker, line = self.worker, self.bench.plant.switchboard.line("bench")
        if self.has_link:
            with suppress(StoreUnavailableError):
                worker.orders = line.check_in(worker.report()).result(30)
            assert not (worker.orders.run and not self.is_wanted), "it runs on after a stop"
        was_shaking = worker.is_shaking
        worker.step(self.has_device)
        if worker.is_shaking and not was_shaking:
            # A start may wait for the worker, whose start-up may be broken off once.
            start_lasts_s = 2 * (LONGEST_STILLNESS_S + SETTLING_S)
            is_asked = self.elapsed_s - self.last_start_s <= start_lasts_s
            is_warm = self.shook_s and self.elapsed_s - self.shook_s <= LONGEST_STILLNESS_S
            assert is_warm or (is_asked and not self.has_shaken_since_start), "it started unasked"
        if worker.is_shaking:
            self.shook_s = self.elapsed_s
            self.has_shaken_since_start |= self.has_link

    @rule()
    def start(self):
        if self.bench.client.post(f"{RIG}/acquisition", json={"action": "start"}).is_success:
            self.is_wanted, self.last_start_s = True, self.elapsed_s
            self.has_shaken_since_start = False

    @rule(seconds=st.sampled_from([1, 5]))
    def start_and_wait(self, seconds):
        self.start()
        self.pass_time(seconds)

    @rule(has_store=st.booleans(), then_restart=st.booleans())
    def stop(self, has_store, then_restart):
        with ExitStack() as stack:
            if not has_store:
                stack.enter_context(outage(self.bench.plant.database))
            self.bench.post(f"{RIG}/acquisition", action="stop")
            self.is_wanted = False
            self.pass_time(3, has_store)
            if not self.bench.get(f"{RIG}/acquisition")["pending"]:
                assert not (self.worker and self.worker.is_shaking), "a false confirmation"
        if then_restart:
            self.restart()

    @rule(part=st.sampled_from(["has_device", "has_link"]), seconds=st.sampled_from([1, 5, 9, 14]))
    def lose_for_a_while(self, part, seconds):
        setattr(self, part, False)
        self.pass_time(seconds)
        setattr(self, part, True)
        self.pass_time(SETTLING_S + 2)

    @rule()
    def cut_or_mend_link(self):
        self.has_link = not self.has_link

    @rule(away_s=st.sampled_from([0, 4, 30, 60]))
    def replace_worker(self, away_s):
        self.worker = None
        self.pass_time(away_s)
        self.worker = Puppet(lambda: self.elapsed_s)
        self.has_shaken_since_start = False  # A start of a moment ago is this worker's too.
        self.pass_time(SETTLING_S + 2)

    # The joint, and evidence.

    @rule(kind=st.sampled_from(NO_EVIDENCE))
    def loosen_then_send(self, kind):
        self.send("loose", 6)
        self.send(kind, 20)
        # One segment is never enough, unless a backlog has shown the same before it.
        self.send("tight", 1, may_clear=kind == "old")

    @rule(kind=st.sampled_from(["tight", "loose", *NO_EVIDENCE]), count=st.sampled_from([1, 6, 20]))
    def send(self, kind, count, may_clear=True):
        for _ in range(count):
            self.bench.clock.advance(0.1)
            row, time = self.measure(kind)
            self.sequence += 1
            naming = {"stream": f"s{self.sequence}", "sequence": 0, "time": time.isoformat()}
            reply = self.bench.client.post(f"{RIG}/segments", json=row, params=naming)
            result = reply.raise_for_status().json()
            is_news = kind == "tight" and not result["late"]
            if is_news:
                self.sent.append(row)
            self.follow_alarm(may_clear=is_news and may_clear)
        if kind == "loose" and count > 1 and not result["late"]:
            assert self.is_alarmed, "a loose joint raised no alarm"
        if kind == "tight" and count == 20 and is_news:
            assert not self.is_alarmed, "a tight joint stays in alarm"

    def measure(self, kind):
        row, time = self.bench.row(), self.bench.clock()
        row["f3_hz"] *= {"loose": 0.97, "far off": 0.8}.get(kind, 1)
        if kind == "invalid":
            row = {"f1_hz": row["f1_hz"]}
        elif kind == "partial" or (kind == "repeated" and not self.sent):
            del row["f3_hz"]
        elif kind == "repeated":
            row = self.sent[self.sequence % len(self.sent)]
        return row, time - timedelta(seconds={"late": 60, "old": 86400}.get(kind, 0))

    def follow_alarm(self, may_clear=False):
        health = self.bench.health()
        was_alarmed = self.is_alarmed
        self.is_alarmed = any(one["kind"] == "joint" and one["active"] for one in health["alarms"])
        assert self.is_alarmed or not was_alarmed or may_clear, "it cleared with no evidence"
        assert (health["state"] == "alarm") == self.is_alarmed
        self.episodes += self.is_alarmed and not was_alarmed

    # People, clocks and restarts.

    @rule(action=st.sampled_from(["acknowledge", "shelve", "unshelve"]), which=st.integers(0, 5))
    def handle_alarm(self, action, which):
        if alarms := self.bench.get("/api/v1/alarms")["items"]:
            url = f"/api/v1/alarms/{alarms[which % len(alarms)]['id']}/{action}"
            note = f"note {len(self.notes)}"
            body = {"note": note} | ({"duration_s": 20} if action == "shelve" else {})
            reply = self.bench.client.post(url, json=body)
            assert reply.status_code in (200, 409)
            self.notes += [note] * reply.is_success

    @rule(method=st.sampled_from(["PUT", "DELETE"]))
    def maintain(self, method):
        reply = self.bench.client.request(method, f"{RIG}/maintenance", json={"duration_s": 20})
        reply.raise_for_status()

    @rule(work=st.sampled_from(["retightening", "activation"]))
    def claim_a_cure(self, work):
        if work == "activation":
            # Rows stand in for this shaker's records, being far quicker to make and to judge.
            with patch(
                "boltwatch.service.rigs.commissioning.KIND_NAMES", {"time": "row of features"}
            ):
                self.bench.post(f"{RIG}/baselines/1/activate")
        else:
            self.bench.post(f"{RIG}/events", kind=work)

    @rule(seconds=st.sampled_from([-400 * 86400, -3600, -40, 40, 3600, 400 * 86400]))
    def set_clock(self, seconds):
        if 2000 < (self.bench.clock() + timedelta(seconds=seconds)).year < 2100:
            self.bench.wait(seconds)

    @rule()
    def restart(self):
        self.bench.restart()

    @precondition(lambda self: not self.has_backup)
    @rule()
    def take_backup(self):
        back_up(self.bench.plant.database, self.folder / "backup.zip", self.bench.clock())
        self.has_backup = True

    @precondition(lambda self: self.has_backup)
    @rule()
    def restore_backup(self):
        self.bench.close()
        restore(self.folder / "backup.zip", self.bench.config, self.bench.clock(), replace=True)
        self.bench.restart()
        self.follow_alarm()
        # The history after the backup is gone, as a restore intends.
        self.is_wanted, self.sent, self.notes = False, [], []
        self.episodes = len(self.joint_alarms())

    # Messages.

    @rule(which=st.integers(0, 1), status=st.sampled_from([204, 503]))
    def set_target(self, which, status):
        self.receivers[which].status = status

    @rule()
    def deliver(self):
        for sender in self.bench.plant.dispatcher.senders.values():
            while sender.send_next():
                pass
        self.targets_know_the_truth()

    def targets_know_the_truth(self):
        alarms = self.bench.get("/api/v1/alarms", open=True, limit=1000)["items"]
        active = {alarm["kind"] for alarm in alarms if alarm["active"]}
        held = {one["kind"] for one in alarms if one["state"] in ("shelved", "out_of_service")}
        for number, receiver in enumerate(self.receivers):
            waiting = self.bench.get(
                "/api/v1/deliveries", target=f"hook {number}", status="pending"
            )
            if waiting["items"]:
                continue
            news = [one["data"] for one in receiver.messages() if one["type"].startswith("alarm")]
            heard = {alarm["kind"]: alarm["active"] for alarm in news}
            assert {kind for kind in heard if heard[kind]} - held == active - held

    def joint_alarms(self):
        alarms = self.bench.get("/api/v1/alarms", limit=1000)["items"]
        return [alarm for alarm in alarms if alarm["kind"] == "joint"]

    @invariant()
    def nothing_else_clears_an_alarm_and_nothing_is_forgotten(self):
        self.follow_alarm()
        assert len(self.joint_alarms()) == self.episodes
        if self.notes:
            audit = self.bench.get("/api/v1/audit", limit=1000)["items"]
            assert set(self.notes) <= {event["note"] for event in audit}


@pytest.mark.slow
@pytest.mark.timeout(0 if "BOLTWATCH_TEST_EXPLORE_S" in os.environ else 180)
def test_no_shaker_starts_unasked_no_alarm_clears_unproven_and_targets_know(tmp_path):
    with closing(Bench(tmp_path, targets=[])) as bench:
        bench.commission()
    explore_s = float(os.environ.get("BOLTWATCH_TEST_EXPLORE_S", 0))
    rounds = settings(
        max_examples=8,
        phases=[Phase.generate],  # Shrinking a failure would take an hour.
        stateful_step_count=60 if explore_s else 25,
        derandomize=not explore_s,
        suppress_health_check=list(HealthCheck),
    )
    ends_s, lives = time.monotonic() + explore_s, []

    def new_life():
        lives.append(None)
        return RigLife(tmp_path, [first, second])

    with Receiver() as first, Receiver() as second:
        while not lives or time.monotonic() < ends_s:
            run_state_machine_as_test(new_life, settings=rounds)
    print(f"{len(lives)} lives")
