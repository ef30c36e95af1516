"""The commands that call a running service, against its real routes."""

import json

import pytest

from tests.service.bench import RIG


@pytest.mark.slow
def test_a_rig_is_commissioned_calibrated_and_attended_to(make_terminal, tmp_path):
    run = make_terminal()
    bench = run.bench
    said = run("commission", "--torque-nm", 0.8)
    assert "Recording take 1, of 30 segments" in said
    assert "Baseline 1 is active on bench" in said
    model = tmp_path / "first.model"
    model.write_bytes(bench.client.get(f"{RIG}/baselines/1/file").content)

    assert "take 2 is questioned" in run("take", "--torque-nm", 0.1, "--segments", 3, status=1)
    run("maintenance", "begin")
    for torque_nm in (0.5, 0.2):
        run.looseness = 0.8 - torque_nm
        assert "holds 5 segments" in run("take", "--torque-nm", torque_nm, "--segments", 5)
    assert "Calibrated from 0.2 to 0.8 N m" in run("retrain")
    run("maintenance", "end")

    assert "a joint alarm stands" in run("commission", status=2)
    assert "joint, high, unacknowledged" in run("status", "--check", status=1)
    assert "It is still present" in run("acknowledge", "--note", "on my way")
    assert "No alarm is waiting" in run("acknowledge", "bench")
    (line,) = run("status", "--json").splitlines()
    assert json.loads(line)["alarms"][0]["state"] == "acknowledged"

    run("record", "retightening", "--torque-nm", 0.8)
    bench.upload(30)
    assert "repeat this with --learn" in run("record", "found-tight")
    assert "Baseline 3 is active" in run("record", "found-tight", "--learn")
    assert "baseline 3 is still active" in run("activate", model, status=1)
    bench.upload()
    assert "Baseline 4 was held back" in run("status", "bench", "--check")
    assert "Beware: it loses the torque calibration" in run("activate", 4)
    assert bench.health()["baseline"] == 4


def test_status_says_what_where_and_what_to_do_before_the_modes(make_terminal):
    site = {"location": "Hall 2", "asset_id": "P-102", "instructions": "Isolate.\nCall 4410."}
    run = make_terminal(rigs=[{"name": "bench", "commissioning_segments": 30} | site])
    run.bench.commission().upload(8, looseness=1)
    *first, now = [" ".join(line.split()) for line in run("status").splitlines()[:5]]
    assert first == [
        "bench: alarm. Joint may be loose.",
        "Where Hall 2, asset P-102",
        "What to do Isolate.",
        "Call 4410.",
    ]
    assert now.startswith("Now Mode")


def test_refusals_name_their_cause(make_terminal):
    run = make_terminal(rigs=[{"name": "bench"}, {"name": "twin"}])
    assert "name one of the rigs: bench, twin" in run("commission", status=2)
    assert "--torque-nm, --pattern or --tight" in run("take", "bench", status=2)
    assert "commission it first" in run("retrain", "bench", status=2)
    assert "--learn goes with" in run("record", "found-loose", "bench", "--learn", status=2)
    assert "no alarm 7" in run("acknowledge", 7, status=2)
    assert "no baseline 7" in run("activate", 7, "twin", status=2)
    assert "nowhere" in run("status", "nowhere", status=2)
    assert len(run("status", "--json").splitlines()) == 2
    run.is_down = True
    assert "cannot be reached" in run("status", status=2)


def test_a_training_says_what_it_did_not_learn(make_terminal):
    run = make_terminal()
    run("commission", "--no-wait")
    run.bench.upload(10)
    run.bench.upload_invalid()
    run.bench.upload(19)
    run.bench.run_jobs()
    said = run("retrain")
    assert "Not learned: 1 of the records (" in said
