import pytest

from boltwatch.acquisition.worker.messages import Orders
from boltwatch.acquisition.worker.permission import Permission


class Shaker:
    """Tells a permission what happens, second by second."""

    def __init__(self, lapses=True):
        self.now_s = 0
        self.permission = Permission(lapses=lapses, queue_s=1, clock=lambda: self.now_s)
        self.permission.follow(Orders(revision=1, run=True))

    def spend(self, **seconds):
        for activity, count in seconds.items():
            if activity == "away":
                self.permission.note_interruption()
            for _ in range(count):
                self.now_s += 1
                if activity != "away":
                    self.permission.note_progress(is_shaking_or_resting=activity == "shaking")
        return self.permission.has_ended


@pytest.mark.parametrize(
    ("away", "settling", "ends"), [(0, 8, False), (1, 7, False), (2, 7, True), (60, 0, True)]
)
def test_ten_still_seconds_end_it_with_the_settling_and_the_queue_counted(away, settling, ends):
    shaker = Shaker()
    shaker.spend(shaking=5)
    assert shaker.spend(away=away, settling=settling, shaking=5) == ends


def test_the_start_up_that_was_asked_for_may_take_as_long_as_it_does():
    assert not Shaker().spend(settling=600, shaking=5)


def test_a_computer_that_slept_does_not_shake_on_waking():
    shaker = Shaker()
    shaker.spend(shaking=5)
    shaker.now_s += 3600
    assert shaker.spend(shaking=1)


def test_only_a_new_start_renews_it():
    shaker = Shaker()
    assert shaker.spend(away=60)
    shaker.permission.follow(Orders(revision=1, run=True))
    assert shaker.spend(shaking=1)
    shaker.permission.follow(Orders(revision=2, run=True))
    assert not shaker.spend(settling=20)


def test_a_guarded_rig_resumes_after_stillness_but_never_under_the_orders_before_a_stop():
    shaker = Shaker(lapses=False)
    assert not shaker.spend(away=3600)
    shaker.permission.follow(Orders(revision=1, run=False))
    shaker.permission.follow(Orders(revision=1, run=True))
    assert shaker.permission.has_ended
