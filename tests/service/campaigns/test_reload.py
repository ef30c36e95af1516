"""The rig's settings change in mid-campaign."""

import re

import pytest

from tests.service.campaigns.lab import CAMPAIGNS, Lab
from tests.service.reloading.conftest import no_waiting_for_remote_workers  # noqa: F401
from tests.service.rigs.test_shaker import HARDWARE

BENCH = {"name": "bench", "worker": "remote", "acquisition": HARDWARE}
FAN = {"name": "fan"}


def acquiring(**changes):
    return BENCH | {"acquisition": HARDWARE | changes}


@pytest.fixture
def lab(make_bench):
    """Measuring, with one record."""
    lab = Lab(make_bench(rigs=[BENCH]))
    lab.submit(lab.segment(lab.go()))
    return lab


def reload(lab, *rigs):
    lab.bench.reload(rigs=list(rigs)).raise_for_status()


def finish(lab):
    while lab.position:
        lab.go()
        lab.measure()
    return lab.bench.get(lab.path)["records"]


def test_a_renamed_rig_measures_on(lab):
    reload(lab, BENCH | {"name": "beam", "renamed_from": "bench"})
    assert lab.report("running").test
    lab.measure()
    assert finish(lab) == 16
    assert lab.bench.get(CAMPAIGNS.replace("bench", "beam"))["items"][0]["status"] == "complete"


def test_new_settings_pause_it_and_withdraw_its_prompt(lab):
    under_way = lab.segment(lab.report("running"))
    reload(lab, acquiring(drive_queue_s=2))
    assert not lab.report("running").run
    lab.submit(under_way)
    assert "settings changed" in lab.position["pause"]
    assert lab.position["kept"] == 1

    earlier = lab.prompt()
    reload(lab, acquiring(drive_queue_s=3))
    lab.report("stopped")
    assert lab.answer(earlier).status_code == 409
    assert finish(lab) == 16


@pytest.mark.parametrize(
    ("unfit", "message"),
    [
        (acquiring(sample_rate_hz=12800), "now has .* at 12800 Hz"),
        (BENCH | {"acquisition": {}}, "now has the simulated"),
        (acquiring(limits=HARDWARE["limits"] | {"reference_peak": 20}), "levels_rms: 8"),
        (acquiring(excitation={"kind": "listen"}), "drives no shaker"),
        (BENCH | {"retired": True}, "is retired"),
    ],
)
def test_it_waits_with_its_records_until_the_rig_suits_it_again(lab, unfit, message):
    reload(lab, unfit, FAN)
    assert re.search(message, lab.answer(lab.prompt()).json()["detail"])
    assert not lab.report("stopped").run
    assert lab.bench.client.get(f"{lab.path}/archive").is_success
    reload(lab, BENCH)
    assert finish(lab) == 16


def test_a_rig_that_loses_its_device_keeps_the_records(lab):
    reload(lab, {"name": "bench"})
    campaign = lab.bench.get(lab.path)
    assert (campaign["status"], campaign["records"]) == ("abandoned", 1)
    assert lab.bench.client.get(f"{lab.path}/archive").is_success


def test_a_retired_rigs_campaign_raises_no_alarm(make_bench):
    make_bench().commission()
    lab = Lab(make_bench(rigs=[BENCH]))
    reload(lab, BENCH | {"retired": True}, FAN)
    lab.bench.wait(2 * 86400)
    assert lab.bench.messages() == []
