"""Structures without a shaker: accelerometers under ambient forces, or under a machine."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from benchmarks.accuracy.trial import errors, verdicts
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import (
    RATED_SPEED_RPM,
    TIGHT_NM,
    RigDesign,
    SimulatorState,
)
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.record import Conditions

TRAINING_RECORDS = 60
DAY_S = 86400
YEAR_S = 365 * DAY_S


class Site:
    """The lap joint with 1 % damping and accelerometers, on one assembly.

    `forcing` is ``ambient`` or ``machine``. With `tachometer`, records state the speed.
    """

    def __init__(
        self, seed, forcing="ambient", sensors=4, tachometer=False, duration_s=10.0, **design
    ):
        design = RigDesign(
            seed=seed, forcing=forcing, response_channels=sensors, damping_ratio=0.01, **design
        )
        self.rig = SimulatedRig(design, sample_rate_hz=5120.0)
        self.assembly, self.tachometer, self.duration_s = seed, tachometer, duration_s
        self.rng = np.random.default_rng(seed)

    def measure(self, **state):
        """One record, in a state given by the fields of `SimulatorState`."""
        self.rig.adjust(SimulatorState(**{"assembly": self.assembly} | state))
        record = self.rig.record(self.duration_s)
        if self.tachometer:
            return replace(record, conditions=Conditions(speed_rpm=self.rig.state.speed_rpm))
        return record

    def commissioned(self, count=TRAINING_RECORDS):
        """A baseline from tight records at one temperature, and at the machine's rated speed."""
        return train_baseline([LabelledRecord.of(self.measure()) for _ in range(count)])

    def torque_for(self, shift):
        """The torque that lowers the most sensitive mode by this ratio."""

        def frequencies_hz(torque_nm):
            self.rig.adjust(SimulatorState(assembly=self.assembly, torque_nm=torque_nm))
            return self.rig.true_modes().frequencies_hz

        tight_hz = frequencies_hz(TIGHT_NM)
        return brentq(lambda nm: (1 - frequencies_hz(nm) / tight_hz).max() - shift, 0, TIGHT_NM)

    def any_day(self):
        """A state within 10 K, with the clamp up to 8 K warmer and each gain 2 % high or low.

        A machine runs up to 25 % either side of its rated speed.
        """
        gains = 1 + self.rng.choice([-0.02, 0.02], self.rig.design.channel_count)
        state = {
            "temperature_c": self.rng.uniform(10, 30),
            "clamp_warming_k": self.rng.uniform(0, 8),
            "sensor_gains": tuple(gains.tolist()),
        }
        speed_rpm = RATED_SPEED_RPM * self.rng.uniform(0.75, 1.25)
        return state | ({"speed_rpm": speed_rpm} if self.rig.design.forcing == "machine" else {})

    def on_any_days(self, count, torque_nm=TIGHT_NM):
        """Records, each under conditions of its own."""
        return (self.measure(torque_nm=torque_nm, **self.any_day()) for _ in range(count))

    def weather(self, time_s):
        """The state at a time since commissioning: 7 K of seasons, 3 K of days, a working clamp."""
        season, day = np.sin(2 * np.pi * time_s / np.array([YEAR_S, DAY_S])).tolist()
        return {"temperature_c": 20 + 7 * season + 3 * day, "clamp_warming_k": 8 * max(day, 0)}

    def through_time(self, count, start_s=0.0, interval_s=None, torque_nm=TIGHT_NM):
        """Records in the `weather`, with gains that drift; back to back unless `interval_s`."""
        interval_s = interval_s or self.duration_s
        self.rig.pass_time(start_s)
        for number in range(count):
            yield self.measure(torque_nm=torque_nm, **self.weather(start_s + number * interval_s))
            self.rig.pass_time(interval_s - self.duration_s)


def judged(site, count, shift):
    """The verdicts on `count` tight records, and on as many whose largest mode shift is `shift`."""
    baseline = site.commissioned()
    torques_nm = TIGHT_NM, site.torque_for(shift)
    return [verdicts(baseline, site.on_any_days(count, torque_nm)) for torque_nm in torques_nm]


def ambient_rows(trial):
    found = judged(Site(trial.seed), trial.records, 0.0015)
    yield "Four accelerometers, ambient, uneven warmth and gains, 0.15 % shift", errors(*found)


def machine_rows(trial):
    for tachometer, stated in ((True, "stated"), (False, "not stated")):
        found = judged(Site(trial.seed, "machine", tachometer=tachometer), trial.records, 0.003)
        yield f"The same on a machine within 25 % of its speed, {stated}, 0.3 %", errors(*found)
