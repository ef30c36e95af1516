import re
from datetime import timedelta
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import event

from boltwatch.service.store.sending import address_messages
from tests.service.bench import TIGHT_HZ
from tests.service.outage import outage
from tests.waiting import wait_for

RULES = Path(__file__).parents[3] / "deploy/prometheus/rules.yml"


def scrape(bench):
    """Values by name and by the values of their labels, in the labels' alphabetical order."""
    text = bench.client.get("/metrics").raise_for_status().text
    return {
        (sample.name.removeprefix("boltwatch_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_metrics_follow_a_rig_and_drop_its_readings_when_they_are_old(bench):
    healthy = scrape(bench.commission())
    assert healthy["ready",] == healthy["rig_state", "bench", "healthy"] == 1
    assert healthy["score", "bench"] == bench.health()["latest"]["score"]
    assert healthy["mode_frequency_hertz", "6", "bench"] == pytest.approx(TIGHT_HZ[5], rel=1e-3)
    assert healthy["last_measurement_timestamp_seconds", "bench"] == bench.clock().timestamp()
    assert 0 < healthy["store_size_bytes",] < healthy["store_budget_bytes",]
    assert healthy["delivery_messages", "pending", "hook"] == 0

    bench.upload(30, looseness=1)
    bench.wait(3600)
    silent = scrape(bench)
    assert silent["alarm_active", "joint", "high", "bench", "unacknowledged"] == 1
    assert silent["rig_state", "bench", "healthy"] == 0
    assert silent["delivery_messages", "pending", "hook"] == 2
    assert ("score", "bench") not in silent
    assert set(re.findall(r"boltwatch_(\w+)", RULES.read_text())) <= {key[0] for key in silent}


def test_a_targets_backlog_is_summed_over_its_recipients(bench):
    began = bench.clock()
    for time, recipients in ((began, ["b", "c"]), (began + timedelta(seconds=1), ["a", "b"])):
        with bench.plant.database.write() as connection:
            bench.plant.outbox.add_test(connection, "hook", time, "tester")
            address_messages(connection, "hook", recipients)
    metrics = scrape(bench)
    assert metrics["delivery_messages", "pending", "hook"] == 4
    assert metrics["delivery_oldest_pending_timestamp_seconds", "hook"] == began.timestamp()


def test_metrics_need_a_viewer(make_bench):
    bench = make_bench()
    for role, status in (("viewer", 200), ("worker", 403)):
        token = bench.post("/api/v1/tokens", name=role, role=role)["token"]
        headers = {"Authorization": f"Bearer {token}"}
        assert bench.client.get("/metrics", headers=headers).status_code == status
    del bench.client.headers["Authorization"]
    assert bench.client.get("/metrics").status_code == 401


def test_a_hundred_rigs_need_no_more_queries_than_one_and_odd_names_survive(make_bench):
    def queries(count):
        bench = make_bench(rigs=[{"name": f'say "{n}" \\ ü'} for n in range(count)])
        seen = []
        event.listen(bench.plant.database.engine, "after_execute", lambda *_: seen.append(1))
        assert scrape(bench)["rig_state", f'say "{count - 1}" \\ ü', "commissioning"] == 1
        return len(seen)

    assert queries(100) == queries(1)


def test_a_store_that_answers_nobody_shows_in_readiness_and_in_every_loop(make_bench, monkeypatch):
    monkeypatch.setattr("boltwatch.service.api.routes.probes.STORE_PATIENCE_S", 0.1)
    bench = make_bench()
    with bench.plant.running():
        loops = {loop.name: loop for loop in bench.plant.loops}
        assert set(loops) == {
            "watch",
            "jobs",
            "housekeeping",
            "journal",
            "tokens",
            "settings",
            "delivery to hook",
        }
        with outage(bench.plant.database, stalls=True):
            wait_for(lambda: all(loop.stalled_s() > 0.5 for loop in loops.values()))
            scraped = scrape(bench)
            assert scraped["ready",] == 0
            assert all(scraped["loop_overdue_seconds", name] > 0 for name in loops)
            loops["delivery to hook"].patience_s = 0.5
            reply = bench.client.get("/readyz")
            assert reply.status_code == 503 and "'delivery to hook' has stalled" in reply.text
