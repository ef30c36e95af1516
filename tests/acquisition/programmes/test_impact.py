from itertools import islice

import numpy as np
import pytest
from pydantic import ValidationError

from boltwatch.acquisition.backends.simulator import hammer
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.acquisition.programmes import impact
from boltwatch.acquisition.worker.messages import Orders
from boltwatch.acquisition.worker.on_demand import OrderedTest
from boltwatch.acquisition.worker.permission import Permission
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.models.signal.spectra import SpectralSettings, average_response
from boltwatch.records.errors import BadInputError
from boltwatch.records.hits import onset
from tests.acquisition.worker.test_session import records, running

DAMPED = {"damping_ratio": 0.02, "mode_count": 3}
SMALL = {"sample_rate_hz": 2560, "segment_s": 2}
IMPACT = {"kind": "impact", "hits": 2}


def after_a_blow(session, device):
    """What four seconds of signal give."""
    device.adjust(device.state.changed(hammer_blows=device.state.hammer_blows + 1))
    return list(filter(None, [session.advance() for _ in range(8)]))


@pytest.fixture
def steady_hand(monkeypatch):
    for name in ("_DOUBLE_CHANCE", "_OVERLOAD_CHANCE", "_HASTE_CHANCE"):
        monkeypatch.setattr(hammer, name, 0)
    return monkeypatch


def test_hits_are_counted_and_a_bad_one_is_rejected_with_its_reason(steady_hand):
    design = DAMPED | {"hammer": "manual"}
    with running({"design": design}, excitation=IMPACT, **SMALL) as (session, device):
        assert not any(islice(iter(session.advance, 0), 40))
        assert (session.phase, session.hits.text) == ("waiting", "waiting for hit 1 of 2")
        (first,) = after_a_blow(session, device)
        for flaw, words in [("_DOUBLE_CHANCE", "a double hit"), ("_OVERLOAD_CHANCE", "overloaded")]:
            with steady_hand.context() as patch:
                patch.setattr(hammer, flaw, 1)
                assert not after_a_blow(session, device)
            assert session.hits.text.startswith("waiting for hit 2 of 2; the last one was rejected")
            assert words in session.hits.rejection
        assert after_a_blow(session, device)
        assert session.hits.text == "waiting for hit 1 of 2; the last test is complete"
        assert device.output is None
    assert [(each.name, each.role) for each in first.channels] == [
        ("hammer", "reference"),
        ("tip", "response"),
    ]
    assert (first.excitation, first.duration_s) == ("impact", 2)
    assert onset(first.samples[0]) == pytest.approx(0.02 * 2 * 2560, abs=2)


def test_a_test_that_was_left_unfinished_begins_anew(steady_hand):
    steady_hand.setattr(impact, "_TEST_LAPSES_S", 5)
    design = DAMPED | {"hammer": "manual"}
    with running({"design": design}, excitation=IMPACT, **SMALL) as (session, device):
        session.advance()
        assert after_a_blow(session, device)
        assert session.hits.accepted == 1
        assert not any(islice(iter(session.advance, 0), 12))
        assert session.hits.accepted == 0


def test_the_average_of_a_fallible_hand_is_the_true_mobility():
    design = DAMPED | {"microslip": False, "gain_drift_ratio": 0, "seed": 3}
    with running({"design": design}, excitation=IMPACT, **SMALL) as (session, _):
        hits = records(session, 120)  # In ten, noise scatters the third peak by 1.5 %.
    curve = average_response(hits, SpectralSettings(8, "none", 0))
    modes = SimulatedRig(RigDesign(**design), 2560).true_modes(0.01)
    lines = np.abs(curve.frequencies_hz - modes.frequencies_hz[:, None]).argmin(axis=1)
    s = 2j * np.pi * curve.frequencies_hz[lines, None]
    residues = modes.shapes[0] * modes.loads[-1] / RigDesign().beam.mass_kg
    truth = (residues * s / ((s - modes.poles) * (s - modes.poles.conj()))).sum(axis=1)
    assert curve.channels[0].unit == "(m/s)/N"
    assert curve.values[0, lines[:2]] == pytest.approx(truth[:2], rel=0.02)
    assert abs(curve.values[0, lines]) == pytest.approx(abs(truth), rel=0.02)
    assert curve.coherence[0, lines].min() > 0.99
    assert np.std([np.log(each.samples[0].max()) for each in hits]) > 0.1


def test_a_shaken_rig_leaves_its_hammer_out():
    design = DAMPED | {"hammer": "automatic"}
    limits = {"response_peak": {"tip": 0.9}}
    with running({"design": design}, limits=limits, **SMALL) as (session, _):
        (record,) = records(session, 1)
    assert [channel.name for channel in record.channels] == ["base", "tip"]


def test_a_shaker_stays_still_after_hits_until_it_is_started_anew():
    permission = Permission(lapses=False, lapses_in_tests=True, queue_s=1, clock=lambda: 0)
    test = OrderedTest.new(IMPACT, 2)
    permission.follow(Orders(revision=1, run=True, test=test))
    permission.note_hands_on()
    assert not permission.has_ended
    permission.follow(Orders(revision=1, run=True))
    assert permission.has_ended
    permission.follow(Orders(revision=2, run=True))
    assert not permission.has_ended
    with pytest.raises(BadInputError, match="nothing can hit"):
        test.on(AcquisitionSettings())


FORCE = {"kind": "force", "name": "cell", "channel": "m1/ai0", "sensitivity_mv_per_n": 22}
TIP = {"kind": "accelerometer", "name": "tip", "channel": "m1/ai1", "sensitivity_mv_per_g": 100}
LIMITS = {"drive_peak_v": 1, "reference_peak": 50, "response_peak": 200}


def on_ni(*sensors):
    return {"kind": "ni", "output_channel": "m2/ao0", "sensors": sensors}


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"excitation": {"hits": 3}}, 'hits is for kind = "impact"'),
        ({"excitation": IMPACT | {"rest_s": 5}}, "takes no band_hz, rest_s"),
        ({"excitation": IMPACT | {"pre_trigger_s": 2}}, "a quarter of segment_s"),
        ({"excitation": IMPACT, "device": {"design": {"hammer": "none"}}}, "nothing can hit"),
        ({"excitation": IMPACT, "device": on_ni(FORCE | {"hammer": True})}, "not enough"),
        ({"excitation": IMPACT, "device": on_ni(FORCE, TIP)}, "force.hammer"),
        ({"device": on_ni(FORCE | {"hammer": False}, TIP), "limits": LIMITS}, "levels_rms, in N"),
    ],
)
def test_mistakes_are_refused(table, words):
    with pytest.raises(ValidationError, match=words):
        AcquisitionSettings(**table)
