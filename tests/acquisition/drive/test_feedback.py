import pytest

from boltwatch.acquisition.drive.watchdog import FeedbackAge


class Sensors:
    """With the computer's clock. The device's own runs at `pace` times that."""

    sample_rate_hz = 1000

    def __init__(self, pace=1.0, speed=1.0, keeps_time=True, shows_backlog=True):
        self.now_s, self._read, self._pace, self._shows_backlog = 0.0, 0, pace, shows_backlog
        self.feedback = FeedbackAge(
            self, speed=speed, keeps_time=keeps_time, clock=lambda: self.now_s
        )

    @property
    def true_age_s(self):
        return self.now_s - self._read / 1000 / self._pace

    def unread_samples(self):
        return round(self.true_age_s * self._pace * 1000) if self._shows_backlog else 0

    def read(self, blocks, taking_s=0.0):
        for _ in range(blocks):
            self._read += 100
            self.now_s = max(self.now_s + taking_s, self._read / 1000 / self._pace)
            self.feedback.note(100)


@pytest.mark.parametrize("pace", [0.999, 1.001])
def test_drift_never_adds_up(pace):
    sensors = Sensors(pace)
    sensors.read(36_000)
    assert sensors.feedback.age_s == pytest.approx(0, abs=0.002)


def test_it_grows_while_a_read_waits_and_falls_as_the_backlog_is_read():
    sensors = Sensors()
    sensors.read(3)
    sensors.now_s += 4
    assert sensors.feedback.age_s == pytest.approx(4)
    sensors.read(20)
    assert sensors.feedback.age_s == pytest.approx(2, abs=0.02)
    sensors.read(20)
    assert sensors.feedback.age_s == pytest.approx(0, abs=0.002)


@pytest.mark.parametrize("share", [0.5, 0.83, 0.99, 0.9999])
def test_reads_that_fall_behind_show_however_slowly_they_do(share):
    sensors = Sensors()
    while sensors.true_age_s < 0.5:
        sensors.read(1, taking_s=0.1 / share)
    assert sensors.feedback.age_s == pytest.approx(sensors.true_age_s, abs=0.025)


def test_a_backlog_that_the_driver_cannot_see_shows_too():
    sensors = Sensors(shows_backlog=False)
    sensors.read(1)
    sensors.read(25, taking_s=0.1 / 0.83)
    assert sensors.feedback.age_s == pytest.approx(sensors.true_age_s, rel=0.11)


def test_an_emulator_is_judged_in_real_time_and_may_miss_its_speed():
    sensors = Sensors(pace=4, speed=5, keeps_time=False)
    sensors.read(1000)
    assert sensors.feedback.age_s == 0
    sensors.now_s += 0.25
    sensors.read(1)
    assert sensors.feedback.age_s == pytest.approx(0.9 / 5)
