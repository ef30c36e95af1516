import pytest

from boltwatch.acquisition.programmes.settings import Excitation
from boltwatch.acquisition.worker.messages import Orders
from boltwatch.acquisition.worker.on_demand import OrderedTest, ordered_test_id
from boltwatch.acquisition.worker.permission import Permission
from tests.acquisition.worker.test_worker import quick_polling, service, working  # noqa: F401
from tests.waiting import wait_for


def ordered(**excitation):
    return OrderedTest.new(Excitation(**excitation), segment_s=0.5)


def test_each_record_is_of_the_test_that_its_stream_names(service, working, tmp_path):  # noqa: F811
    tests = [ordered(levels_rms=[12]), ordered(kind="sine", frequency_hz=90, levels_rms=[1]), None]

    def taken(test):
        test_id = test and test.id
        return [one.record for one in service.segments if ordered_test_id(one.stream) == test_id]

    service.order(test=tests[0])
    with working():
        for test in tests:
            service.orders = service.orders.model_copy(update={"test": test})
            wait_for(lambda test=test: taken(test))
        phases = [report.phase for report in service.reports if report.revision]

    assert "stopped" not in phases
    expected = [("noise", 12, 0.5), ("sine", 1, 0.5), ("noise", 4, 2.5)]
    for test, (kind, level_rms, duration_s) in zip(tests, expected, strict=True):
        for record in taken(test):
            assert (record.excitation, record.duration_s) == (kind, duration_s)
            assert record.samples[0].std() == pytest.approx(level_rms, rel=0.1)
    assert len(list(tmp_path.glob("gain*.json"))) == 2


@pytest.mark.parametrize(
    ("rig", "test", "reason"),
    [
        ({"limits": {"reference_peak": 20}}, ordered(levels_rms=[12]), "its limit is 20"),
        ({}, ordered(band_hz=(10, 20000)), "refuses the test: the excitation reaches"),
        ({"excitation": {"kind": "listen"}}, ordered(), "drives no shaker"),
    ],
)
def test_the_workers_own_limits_and_checks_hold(service, working, rig, test, reason):  # noqa: F811
    service.order(test=test)
    with working(**rig) as device:
        assert reason in service.wait_for("aborted").reason
        assert (service.segments, device.output_v) == ([], 0)


def test_a_start_for_tests_lapses_even_on_a_rig_that_resumes_and_the_next_test_does_not_renew_it():
    now_s = 0
    permission = Permission(lapses=False, lapses_in_tests=True, queue_s=1, clock=lambda: now_s)
    permission.follow(Orders(revision=2, run=True, test=ordered()))
    permission.note_progress(is_shaking_or_resting=True)
    now_s = 11
    permission.follow(Orders(revision=2, run=True, test=ordered()))
    assert permission.has_ended
