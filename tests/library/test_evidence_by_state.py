from boltwatch.models.assessment import Assessment
from boltwatch.models.features import Labels
from boltwatch.study.data_set import StudyRecord
from boltwatch.study.states import KindOfEvidence, evidence_by_state


def judged(frequencies, shapes, *near):
    score, scores = max(frequencies, shapes), {"shapes": shapes, "frequencies": frequencies}
    verdict = "changed" if score > 1 else "healthy"
    return Assessment(verdict=verdict, score=score, scores=scores, changed_near=near)


def test_each_state_has_its_median_scores_and_the_sensors_most_often_named():
    cases = [
        (Labels(False, 0.2), judged(4, 9, "root")),
        (Labels(), judged(0.25, 0.5)),
        (Labels(False, 0.6), judged(0.5, 2, "tip", "joint")),
        (Labels(False, 0.6), judged(0.75, 8, "joint")),
        (Labels(False, 0.6), judged(0.25, 0.5)),
        (Labels(False, 0.6), Assessment(verdict="idle")),
    ]
    records = [StudyRecord(None, labels=labels, line=1) for labels, _ in cases]

    healthy, slight, loose = evidence_by_state(records, dict(enumerate(a for _, a in cases)))

    assert [each.state for each in (healthy, slight, loose)] == ["healthy", "0.6 Nm", "0.2 Nm"]
    assert slight.kinds == {
        "frequencies": KindOfEvidence(0.5, 0, 3),
        "shapes": KindOfEvidence(2, 2, 3),
    }
    assert list(slight.changed_near.items()) == [("joint", 2), ("tip", 1)]
    assert healthy.changed_near == {}
