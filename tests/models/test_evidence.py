from itertools import accumulate

import numpy as np
import pytest

from boltwatch.models.evidence import Evidence, EvidenceRule


def levels(scores, rule=EvidenceRule()):  # noqa: B008
    return [each.level for each in accumulate(scores, rule.update, initial=Evidence())][1:]


def test_plain_loosening_warns_and_then_alarms_within_five_segments():
    assert levels([5.0] * 4) == ["quiet", "quiet", "warning", "alarm"]


@pytest.mark.parametrize("interval_s", [2.5, 3600, 1e7])
def test_one_segment_never_alarms(interval_s):
    assert "alarm" not in levels([1e6, 0.0, 0.3], EvidenceRule(interval_s=interval_s))


def test_a_slight_lasting_excess_alarms_in_the_end():
    assert levels([1.1] * 30)[-1] == "alarm"


def test_an_alarm_holds_near_the_threshold_and_clears_soon_after_retightening():
    assert set(levels([5.0] * 1000 + [0.9] * 1000)[4:]) == {"alarm"}
    after = levels([5.0] * 1000 + [0.2] * 20)[1000:]
    assert (after[5], after[-1], "warning" in after) == ("alarm", "quiet", False)


def test_false_alarms_stay_within_the_setting_though_one_segment_in_fifty_is_wild():
    rng = np.random.default_rng(0)
    scores = np.where(rng.random(50_000) < 0.02, 50, rng.uniform(0, 0.7, 50_000))
    rule = EvidenceRule(false_alarms_per_month=1, interval_s=30.44 * 86400 / 1000)
    is_alarm = np.equal(levels(scores.tolist(), rule), "alarm")
    assert 0 < np.count_nonzero(is_alarm[1:] & ~is_alarm[:-1]) <= 50


@pytest.mark.parametrize(("per_month", "segments"), [(0.01, 6), (1, 4), (1000, 3)])
def test_fewer_tolerated_false_alarms_take_more_evidence(per_month, segments):
    """It takes about ln(segments between false alarms), and a segment gives at most 3.5."""
    rule = EvidenceRule(false_alarms_per_month=per_month)
    assert levels([5.0] * 10, rule).index("alarm") + 1 == segments
