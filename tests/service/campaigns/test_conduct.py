import csv
import io
from collections import Counter
from zipfile import ZipFile

import pytest

from boltwatch.records.format import decode_record
from tests.service.bench import RIG
from tests.service.campaigns.lab import CAMPAIGNS, PLAN, Lab
from tests.service.housekeeping.test_budget import drop_all
from tests.service.rigs.test_shaker import HARDWARE, command

RESUMING = HARDWARE | {"resume_after_restart": True}


@pytest.fixture
def make_lab(make_bench):
    def make(acquisition=RESUMING, plan=PLAN, **config):
        rig = {"name": "bench", "acquisition": acquisition, "commissioning_segments": 30}
        return Lab(make_bench(rigs=[rig], **config), plan)

    return make


@pytest.fixture
def lab(make_lab):
    return make_lab()


def manifests(lab):
    archive = ZipFile(io.BytesIO(lab.bench.client.get(f"{lab.path}/archive").content))
    tables = {}
    for name in archive.namelist():
        folder, file = name.split("/", 1)
        if file.endswith(".csv"):
            tables[file] = list(csv.DictReader(io.StringIO(archive.read(name).decode())))
            for row in tables[file]:
                row["record"] = decode_record(archive.read(f"{folder}/{row['file']}"))
    return tables


def test_a_whole_campaign_files_each_record_under_what_it_was_taken_at(make_lab, database_url):
    lab, instructions = make_lab(database_url=database_url), []
    while lab.position:
        instructions.append(lab.prompt()["instruction"])
        lab.go()
        lab.measure()
    drop_all(lab.bench)

    assert instructions == [
        "Set the bolts of assembly 1 to 0.8 N m.",
        "Set the bolts of assembly 1 to 0.3 N m.",
        "Take the joint apart, put it together as assembly 2, and set its bolts to 0.8 N m.",
        "Set the bolts of assembly 2 to 0.3 N m.",
    ]
    rows = manifests(lab)["manifest.csv"]
    labels = Counter((r["assembly"], r["torque [Nm]"], r["state"], r["level [m/s2]"]) for r in rows)
    assert labels == {
        (assembly, *torque, level): 2
        for assembly in "12"
        for torque in [("0.8", "healthy"), ("0.3", "damaged")]
        for level in ("4.0", "8.0")
    }
    for row in rows:
        assert row["record"].samples.std() == pytest.approx(float(row["level [m/s2]"]), rel=0.1)
    assert not lab.report("stopped").run
    command(lab.bench, "start")
    assert lab.report("running", has_test=False).test is None
    lab.bench.client.delete(lab.path).raise_for_status()
    assert lab.bench.get(CAMPAIGNS)["items"] == []


def test_no_prompt_comes_before_the_worker_has_confirmed_0_v(lab):
    assert lab.position["prompt"] is None
    before = lab.go().revision
    lab.measure()
    for phase, report in [
        ("stopping", {}),
        ("stopped", {"revision": before}),
        ("stopped", {"may_hold_voltage": True}),
    ]:
        lab.report(phase, **report)
        assert lab.position["prompt"] is None
    assert lab.prompt()


def test_only_the_answer_to_the_present_prompt_starts_the_shaker(lab):
    bench, first = lab.bench, lab.prompt()
    assert bench.client.post(f"{RIG}/acquisition", json={"action": "start"}).status_code == 409
    assert "not simulated" in lab.answer(first, unattended=True).text
    command(bench, "stop")
    assert lab.prompt() != first
    assert lab.answer(first).status_code == 409
    assert not lab.report("stopped").run

    second = lab.prompt()
    assert lab.answer(second).is_success
    assert lab.answer(second).status_code == 409
    lab.measure()
    lab.prompt()
    assert lab.answer(second).status_code == 409
    bench.restart()
    assert not lab.report("stopped").run


@pytest.mark.parametrize("interruption", ["stop", "restart", "new worker", "lapse", "abort"])
def test_an_interruption_pauses_it_and_loses_no_record(lab, interruption):
    orders = lab.go()
    lab.submit(lab.segment(orders))
    under_way = lab.segment(orders)
    lab.bench.clock.advance(11)
    match interruption:
        case "stop":
            command(lab.bench, "stop")
        case "restart":
            lab.bench.restart()
        case "new worker":
            lab.report("starting", worker_id="second", revision=0)
        case "lapse":
            lab.report("stopped", needs_start=True, has_test=True)
        case "abort":
            lab.report("aborted", abort_id="a", reason="over-level", has_test=True)
            assert "reset the abort" in lab.answer(lab.prompt()).text
            command(lab.bench, "reset")
    assert not lab.report("stopped").run
    assert lab.position["pause"]
    assert lab.prompt()["instruction"].startswith("Leave the bolts")
    assert ("alarm.raised", "shaker") in lab.bench.messages() or interruption == "stop"

    lab.submit(under_way)
    lab.go()
    lab.submit(under_way)
    assert (lab.position["step"], lab.position["kept"], lab.position["pause"]) == (1, 1, None)


@pytest.mark.parametrize("acquisition", [RESUMING, {}])
def test_a_word_does_not_pass_to_the_next_worker_however_soon_it_comes(make_lab, acquisition):
    lab = make_lab(acquisition)
    lab.go()
    assert not lab.report("starting", worker_id="second", revision=0).run
    assert lab.position["pause"] == "The worker restarted."


def test_a_record_that_comes_twice_or_from_the_last_level_is_not_filed(lab):
    orders = lab.go()
    first, second, surplus = (lab.segment(orders) for _ in range(3))
    lab.submit(first, first)
    assert lab.position["kept"] == 1
    lab.submit(second, surplus, second)
    following = lab.report("running")
    assert (lab.position["step"], lab.position["kept"]) == (2, 0)
    assert following.test.excitation.levels_rms == (8,)
    assert following.revision == orders.revision


def test_a_bad_record_is_repeated_and_then_it_asks(lab):
    orders = lab.go()
    bad = lab.segment(orders, is_dead=True)
    lab.submit(bad, bad)
    assert lab.report("running").run
    assert "is dead" in lab.position["rejection"]
    lab.submit(lab.segment(orders, is_dead=True))
    assert not lab.report("running").run
    assert "is dead" in lab.position["pause"]

    assert lab.answer(lab.prompt(), "skip").is_success
    assert not lab.report("stopped").run
    assert lab.go().test.excitation.levels_rms == (8,)
    assert lab.bench.get(lab.path)["records"] == 0


def test_a_test_without_the_shaker_has_prompts_and_a_manifest_of_its_own(make_lab):
    plan = 'torques_nm = [1]\nrepeats = 1\n[[tests]]\n[[tests]]\nkind = "listen"\n'
    lab = make_lab(plan=plan + '[[tests]]\nkind = "sine"\nfrequency_hz = 90\nlevels_rms = [1]')
    for starts_shaker in (True, False, True):
        assert lab.prompt()["starts_shaker"] == starts_shaker
        lab.go()
        lab.measure()
    tests = {name: [row["test"] for row in rows] for name, rows in manifests(lab).items()}
    assert tests == {
        "manifest.csv": ["noise"],
        "manifest-listen.csv": ["listen"],
        "manifest-sine.csv": ["sine"],
    }


def test_hits_are_counted_on_from_a_pause_and_waited_for_until_it_is_neglect(make_bench, make_lab):
    make_bench().commission()
    plan = 'torques_nm = [0.8]\n[[tests]]\nkind = "impact"\nrepeats = 3'
    lab = make_lab({"device": {"design": {"hammer": "manual"}}}, plan)
    lab.submit(lab.segment(lab.go()))
    command(lab.bench, "stop")
    assert not lab.prompt()["starts_shaker"]
    assert lab.go().test.excitation.hits == 2

    hits = {"wanted": 2, "rejection": "it was a double hit"}
    for _ in range(3):
        lab.bench.wait(13 * 3600)
        assert lab.report("waiting", has_test=True, hits=hits).run
    assert "double hit" in lab.position["hits"]
    assert lab.bench.messages() == [("alarm.raised", "stale")]


def test_the_shaker_stops_if_its_test_gives_nothing_or_was_not_understood(lab):
    lab.go()
    lab.bench.wait(60)
    assert lab.report("running").run
    lab.bench.wait(300)
    assert not lab.report("running").run
    assert "no record" in lab.bench.alarm("shaker")["message"].lower()
    lab.go()
    assert not lab.report("running", has_test=False).run


def test_the_time_left_follows_the_pace(lab):
    planned_s = lab.bench.get(lab.path)["outline"]["duration_s"]
    assert lab.position["time_left_s"] == pytest.approx(planned_s)
    for _ in range(2):
        lab.go()
        while (orders := lab.report("running")).run:
            lab.bench.clock.advance(2 * planned_s / 16 - 2.5)
            lab.submit(lab.segment(orders))
    assert lab.position["time_left_s"] == pytest.approx(planned_s, rel=0.11)
    assert lab.position["settings_left"] == 2


def test_a_monitored_rig_is_left_as_it_was_and_a_forgotten_campaign_is_told_of(
    make_bench, make_lab
):
    make_bench().commission()
    lab = make_lab(acquisition={}, plan=None)
    bench = lab.bench

    def monitoring():
        health = bench.health()
        kept = [bench.get(f"{RIG}/{route}") for route in ("takes", "results", "recordings")]
        return health["baseline"], health["assembly"], kept

    before = monitoring()
    assert before[0] == 1
    lab.begin(PLAN)
    for _ in range(3):
        lab.go()
        bench.wait(30)
        lab.measure()
    simulator = bench.get(f"{RIG}/simulator")
    assert (simulator["assembly"], simulator["torque_nm"]) == (1, 0.8)
    assert bench.client.post(f"{RIG}/takes", json={"healthy": True}).status_code == 409
    assert bench.client.post(CAMPAIGNS, json={"plan": PLAN}).status_code == 409
    assert bench.client.delete(lab.path).status_code == 409
    bench.wait(23 * 3600)
    assert bench.messages() == []
    bench.wait(2 * 3600)
    assert "not monitored" in bench.alarm("stale")["message"]

    lab.go()
    assert bench.post(f"{lab.path}/abandon")["records"] == 12
    orders = lab.report("running")
    assert (orders.run, orders.test, bench.alarm("stale")["active"]) == (False, None, False)
    assert monitoring() == before


def test_the_outline_says_beforehand_that_too_few_steps_give_no_report(make_lab):
    test = 'kind = "stepped_sine"\nfrequencies_hz = [90, 100]\nlevels_rms = [1]'
    lab = make_lab(plan=f"torques_nm = [0.8]\n[[tests]]\n{test}")
    assert "2 of the 16 frequencies" in lab.bench.get(lab.path)["outline"]["description"][-1]
