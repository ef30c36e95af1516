"""CPU per record of accelerometers alone, beside pyOMA2's SSI, and how it grows with the record."""

import time
from functools import partial

import numpy as np

from benchmarks.accuracy.scatter import ORDER, relative_errors, ssi_frequencies_hz
from benchmarks.accuracy.structures import TRAINING_RECORDS, Site
from benchmarks.speed.peers import cpu_ms
from boltwatch.acquisition.backends.simulator.state import TIGHT_NM
from boltwatch.models.signal.spectra import rfft
from boltwatch.models.training import LabelledRecord, train_baseline

RECORDS, LOOSE_NM = 10, 0.1
LARGER = ((16, 10.0), (63, 10.0), (4, 100.0))
"""Sensors and seconds. The simulator has room for 63 sensors."""
LARGER_TRAINING_RECORDS = 12


def judged(baseline, records):
    """The time for one record, and the assessments, each of which must have its shapes."""
    ours_ms, assessments = cpu_ms(baseline.assess, records)
    assert all(each.is_judged and each.modes[0].shape for each in assessments)
    return ours_ms, assessments


def fft_ms(records):
    """What no verdict can do without."""
    return cpu_ms(lambda record: rfft(record.samples), records)[0]


def trained(site, count):
    """A baseline, and the CPU seconds that it took once its records were simulated."""
    records = [LabelledRecord.of(site.measure()) for _ in range(count)]
    began_s = time.process_time()
    return train_baseline(records), time.process_time() - began_s


def compare(forcing):
    site = Site(0, forcing)
    baseline, training_s = trained(site, TRAINING_RECORDS)
    print(f"Four accelerometers, {forcing}: {training_s:.1f} s to train on {TRAINING_RECORDS}")
    for state, torque_nm in (("tight", TIGHT_NM), ("loose", LOOSE_NM)):
        records = list(site.on_any_days(RECORDS, torque_nm))
        ours_ms, ours = judged(baseline, records)
        peer_ms, theirs = cpu_ms(ssi_frequencies_hz, records)
        diagram_ms, _ = cpu_ms(partial(ssi_frequencies_hz, step=1), records[:2])
        print(
            f"Four accelerometers, {forcing}, {state}: {ours_ms:.1f} ms against "
            f"{peer_ms:.0f} ms at order {ORDER} alone, {peer_ms / ours_ms:.1f}x, and "
            f"{diagram_ms:.0f} ms at every order, {diagram_ms / ours_ms:.0f}x"
        )
        least_ms = fft_ms(records)
        print(f"  the FFT takes {least_ms:.2f} ms, and alone would be {peer_ms / least_ms:.0f}x")
        differences = np.concatenate(
            [
                relative_errors(peer_hz, np.array([mode.frequency_hz for mode in own.modes]))
                for own, peer_hz in zip(ours, theirs, strict=True)
            ]
        )
        print(
            f"  the peer has a pole near {np.isfinite(differences).mean():.0%} of our modes, "
            f"a median of {np.nanmedian(np.abs(differences)):.3%} away"
        )


def grow(forcing):
    for sensors, duration_s in LARGER:
        site = Site(0, forcing, sensors, duration_s=duration_s)
        baseline, training_s = trained(site, LARGER_TRAINING_RECORDS)
        records = list(site.on_any_days(3))
        ours_ms, _ = judged(baseline, records)
        print(
            f"{sensors} accelerometers, {forcing}, {duration_s:g} s: {ours_ms:.1f} ms, "
            f"of which the FFT takes {fft_ms(records):.1f} ms; "
            f"{training_s:.1f} s to train on {LARGER_TRAINING_RECORDS}"
        )


def run(_folder):
    for forcing in ("ambient", "machine"):
        compare(forcing)
        grow(forcing)
