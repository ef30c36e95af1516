import pytest

from boltwatch.acquisition.worker.messages import WorkerReport
from boltwatch.service.store.tokens import revoke_token
from tests.service.bench import RIG

HARDWARE = {
    "device": {
        "kind": "ni",
        "output_channel": "cDAQ1Mod2/ao0",
        "sensors": [
            {"kind": "accelerometer", "name": name, "channel": channel, "sensitivity_mv_per_g": 100}
            for name, channel in (("base", "cDAQ1Mod1/ai0"), ("tip", "cDAQ1Mod1/ai1"))
        ],
    },
    "limits": {"drive_peak_v": 2, "reference_peak": 50, "response_peak": 400},
}
LISTENING = HARDWARE | {"excitation": {"kind": "listen"}}
OTHER_CHASSIS = HARDWARE | {"device": HARDWARE["device"] | {"output_channel": "cDAQ2Mod2/ao0"}}


@pytest.fixture
def make_rig(make_bench):
    def make(acquisition=HARDWARE, worker="local"):
        return make_bench(rigs=[{"name": "bench", "acquisition": acquisition, "worker": worker}])

    return make


def check_in(bench, phase, worker_id="first", **report):
    if "revision" not in report:
        report["revision"] = bench.plant.switchboard.control("bench").read().revision
    report = WorkerReport(worker_id=worker_id, phase=phase, **report)
    return bench.plant.switchboard.line("bench").check_in(report).result(30)


def command(bench, action):
    return bench.post(f"{RIG}/acquisition", action=action)


def test_hardware_shakes_only_when_told_and_a_stop_is_pending_until_confirmed(make_rig):
    bench = make_rig()
    assert not check_in(bench, "stopped").run
    assert bench.health()["state"] == "stopped"
    assert command(bench, "start")["pending"]
    assert check_in(bench, "running").run
    assert command(bench, "stop")["pending"]
    assert not check_in(bench, "stopping").run
    assert bench.get(f"{RIG}/acquisition")["pending"]
    check_in(bench, "stopped")
    assert not bench.get(f"{RIG}/acquisition")["pending"]


@pytest.mark.parametrize("resumes", [False, True])
def test_after_a_restart_hardware_waits_and_alarms_unless_told_to_resume(make_rig, resumes):
    bench = make_rig(HARDWARE | {"resume_after_restart": resumes})
    command(bench, "start")
    check_in(bench, "running")
    bench.restart()
    assert check_in(bench, "starting", "second", revision=0).run == resumes
    assert bench.messages() == ([] if resumes else [("alarm.raised", "shaker")])


@pytest.mark.parametrize("before", [{}, LISTENING, OTHER_CHASSIS])
def test_a_start_does_not_carry_over_to_another_device(make_rig, before):
    bench = make_rig(before)
    command(bench, "start")
    assert check_in(bench, "running").run
    assert not check_in(make_rig(HARDWARE | {"resume_after_restart": True}), "stopped").run


def test_an_abort_holds_across_restarts_and_a_reset_alone_starts_nothing(make_rig):
    bench = make_rig(HARDWARE | {"resume_after_restart": True})
    command(bench, "start")
    assert not check_in(bench, "aborted", abort_id="x", reason="the feedback is lost").run
    bench.restart()
    assert bench.health()["state"] == "fault"
    assert "the feedback is lost" in bench.health()["reason"]
    assert bench.client.post(f"{RIG}/acquisition", json={"action": "start"}).status_code == 409

    command(bench, "reset")
    orders = check_in(bench, "aborted", abort_id="x")
    assert (orders.run, orders.reset_abort_id) == (False, "x")
    assert command(bench, "start")["run"]


@pytest.mark.parametrize(("apart_s", "latches"), [(100, True), (400, False)])
def test_three_worker_restarts_in_ten_minutes_latch_it_off(make_rig, apart_s, latches):
    bench = make_rig({})
    for worker_id in "abcd":
        bench.clock.advance(apart_s)
        orders = check_in(bench, "running", worker_id)
    assert orders.run != latches
    assert bench.get(f"{RIG}/acquisition")["aborted"] == latches


def test_hardware_that_lost_its_service_does_not_start_again_unasked(make_rig):
    bench = make_rig(worker="remote")
    command(bench, "start")
    assert not check_in(bench, "unsupervised").run
    assert bench.alarm("shaker")["active"]


@pytest.mark.parametrize(("away_s", "resumes"), [(10, True), (20, False), (60, False)])
def test_a_chassis_that_was_unplugged_for_long_does_not_shake_on_return(make_rig, away_s, resumes):
    bench = make_rig()
    command(bench, "start")
    for _ in range(away_s // 5):
        bench.clock.advance(5)
        check_in(bench, "recovering", reason="the device is absent")
    assert check_in(bench, "starting").run == resumes


@pytest.mark.parametrize(("later_s", "runs"), [(8, True), (12, False), (-3600, False)])
def test_a_start_does_not_lie_in_wait_for_a_worker(make_rig, later_s, runs):
    bench = make_rig(worker="remote")
    command(bench, "start")
    bench.wait(later_s)
    assert bench.messages() == ([] if runs else [("alarm.raised", "shaker")])
    assert check_in(bench, "starting", revision=0).run == runs


@pytest.mark.parametrize("resumes", [False, True])
def test_a_worker_that_is_run_again_waits_for_a_start_unless_told_to_resume(make_rig, resumes):
    settings = {"max_unsupervised_s": 3600, "resume_after_restart": resumes}
    bench = make_rig(HARDWARE | settings, worker="remote")
    command(bench, "start")
    check_in(bench, "running")
    bench.clock.advance(70)
    assert check_in(bench, "starting", "second", revision=0).run == resumes


def test_a_shaker_that_ran_through_an_outage_runs_on_and_one_that_fell_still_does_not(make_rig):
    bench = make_rig(HARDWARE | {"max_unsupervised_s": 3600}, worker="remote")
    command(bench, "start")
    check_in(bench, "running")
    bench.clock.advance(600)
    bench.restart()
    for _ in range(4):
        assert check_in(bench, "recovering", drive_rms_v=0.2).run
        bench.clock.advance(5)
    assert not check_in(bench, "stopped", needs_start=True).run
    assert "still for over 10 s" in bench.alarm("shaker")["message"]


def test_a_lost_device_is_one_alarm_and_a_silent_worker_another(make_rig):
    bench = make_rig({})
    for _ in range(3):
        check_in(bench, "recovering", reason="the device is absent")
        check_in(bench, "starting")
    assert bench.health()["state"] == "fault"
    check_in(bench, "running")
    bench.wait(60)
    assert bench.health()["state"] == "stale"
    assert bench.messages() == [
        ("alarm.raised", "device"),
        ("alarm.cleared", "device"),
        ("alarm.raised", "stale"),
    ]


@pytest.mark.parametrize(
    ("change", "named"),
    [({"torque": 1}, "torque"), ({"torque_nm": -1}, "torque_nm"), ({"fault_channel": 9}, "fault")],
)
def test_a_bad_simulator_setting_is_named_and_changes_nothing(make_rig, change, named):
    bench = make_rig({})
    before = bench.get(f"{RIG}/simulator")
    reply = bench.client.patch(f"{RIG}/simulator", json={"temperature_c": 30} | change)
    assert reply.status_code == 422
    assert named in reply.json()["detail"]
    assert bench.get(f"{RIG}/simulator") == before


def test_a_simulators_state_lasts_for_as_long_as_its_rig_is_simulated(make_rig):
    def torque_after_a_start_with(torque_nm):
        bench = make_rig({"device": {"state": {"torque_nm": torque_nm}}})
        return bench.get(f"{RIG}/simulator")["torque_nm"]

    assert torque_after_a_start_with(0.5) == torque_after_a_start_with(0.6) == 0.5
    make_rig({}).client.patch(f"{RIG}/simulator", json={"torque_nm": 0.3})
    assert torque_after_a_start_with(0.6) == 0.3
    real = make_rig(HARDWARE)
    assert "not a simulated rig" in real.client.patch(f"{RIG}/simulator", json={}).json()["detail"]
    assert torque_after_a_start_with(0.6) == 0.6


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ({}, {"sensor_gains": [1, 1.1]}, {"response_channels": 4}),
        ({"hammer": "manual"}, {"hammer_blows": 1}, {}),
        ({"forcing": "machine"}, {"speed_rpm": 1200}, {"forcing": "ambient"}),
    ],
)
def test_a_new_design_keeps_what_fits_it_of_the_simulators_state(make_rig, before, change, after):
    path = f"{RIG}/simulator"
    bench = make_rig({"device": {"design": before}, "excitation": {"kind": "listen"}})
    first = bench.get(path)
    bench.client.patch(path, json=change | {"torque_nm": 0.3}).raise_for_status()
    bench = make_rig({"device": {"design": after}, "excitation": {"kind": "listen"}})
    assert bench.get(path) == first | {"torque_nm": 0.3}
    assert bench.client.patch(path, json={"torque_nm": 0.5}).status_code == 200


def test_an_adjustment_at_one_replica_reaches_the_worker_of_another(make_bench, postgresql_url):
    rigs = [{"name": "bench", "acquisition": {}, "worker": "remote"}]
    one, other = (make_bench(rigs=rigs, database_url=postgresql_url) for _ in range(2))
    token = one.post("/api/v1/tokens", name="bench", role="worker")["token"]
    orders = check_in(one, "running", revision=1)
    other.client.patch(f"{RIG}/simulator", json={"torque_nm": 0.3})

    assert check_in(one, "running", revision=1).revision > orders.revision
    reply = one.client.get(f"{RIG}/worker/simulator", headers={"Authorization": f"Bearer {token}"})
    assert reply.json()["torque_nm"] == 0.3


def test_a_take_holds_no_signal_from_before_the_rig_was_adjusted(make_rig):
    bench = make_rig({})
    check_in(bench, "running")
    bench.client.patch(f"{RIG}/simulator", json={"torque_nm": 0.3})
    bench.post(f"{RIG}/takes", torque_nm=0.3)
    bench.upload(3)
    bench.clock.advance(1)
    check_in(bench, "running")
    bench.upload()  # This one began before the worker had the change.
    assert bench.health()["take"]["collected"] == 0
    bench.upload()
    assert bench.health()["take"]["collected"] == 1


def test_a_live_take_holds_no_late_segment(make_rig):
    bench = make_rig({})
    check_in(bench, "running")
    before = bench.clock().isoformat()
    bench.clock.advance(1)
    bench.post(f"{RIG}/takes", torque_nm=0.3)
    bench.upload()
    bench.upload(time=before)
    assert bench.health()["take"]["collected"] == 0


def test_a_rig_that_loses_its_worker_for_good_loses_its_alarms_too(make_rig):
    check_in(make_rig({}), "aborted", abort_id="x")
    assert make_rig(None).health()["state"] == "commissioning"


def test_a_stop_at_one_replica_is_in_the_next_orders_from_another(make_bench, postgresql_url):
    rigs = [{"name": "bench", "acquisition": {}, "worker": "remote"}]
    one, other = (make_bench(rigs=rigs, database_url=postgresql_url) for _ in range(2))
    assert check_in(one, "running", revision=1).run
    command(other, "stop")
    assert not check_in(one, "running", revision=1).run


def test_a_workers_token_is_refused_once_revoked(make_rig, monkeypatch):
    bench = make_rig({}, worker="remote")
    first, second = (
        bench.post("/api/v1/tokens", name=name, role="worker", rigs=["bench"])["token"]
        for name in "ab"
    )

    def status(token):
        report, headers = (
            {"worker_id": "w", "phase": "running"},
            {"Authorization": f"Bearer {token}"},
        )
        return bench.client.post(f"{RIG}/worker", json=report, headers=headers).status_code

    assert status(first) == 200
    bench.client.delete("/api/v1/tokens/a")
    assert (status(first), status(second)) == (401, 200)
    with bench.plant.database.write() as connection:
        revoke_token(connection, "b", bench.clock(), "another replica")
    monkeypatch.setattr("boltwatch.service.store.keyring._FRESH_S", 0)
    assert status(second) == 401


def test_a_real_shaker_never_gets_the_orders_of_a_rig_that_is_thought_simulated(make_rig):
    bench = make_rig({}, worker="remote")
    assert not check_in(bench, "starting", revision=0, shakes_hardware=True).run
    known = check_in(bench, "stopped", shakes_hardware=True).revision
    command(bench, "start")
    assert not check_in(bench, "stopped", revision=known, shakes_hardware=True).run
    assert "real shaker" in bench.alarm("shaker")["message"]


def test_a_replay_that_has_ended_is_stopped_and_can_be_started_again(make_rig):
    bench = make_rig({})
    ended = {"has_finished": True, "reason": "all were played", "revision": 1}
    assert not check_in(bench, "stopped", **ended).run
    check_in(bench, "stopped")
    bench.wait(3600)
    health = bench.health()
    assert (health["state"], health["reason"], bench.messages()) == (
        "stopped",
        "All were played.",
        [],
    )
    command(bench, "start")
    assert check_in(bench, "stopped", **ended).run


def test_a_device_that_fails_is_not_reported_a_second_time_as_silence(make_rig):
    bench = make_rig({})
    check_in(bench, "recovering", reason="the device is absent")
    bench.wait(600)
    assert bench.messages() == [("alarm.raised", "device")]
