"""Temperature, excitation level and sensor faults: what must not pass for loosening."""

from collections import Counter

from benchmarks.accuracy.trial import Bench, errors, rate, verdicts
from boltwatch.models.training import LabelledRecord, train_baseline

STRUCTURES = {
    "the thesis's beam": {},
    "a short, sharp beam": {"length_mm": 200, "mode_count": 4, "damping_ratio": 0.0004},
    "a long, thick, damped beam": {"length_mm": 600, "thickness_mm": 6, "damping_ratio": 0.005},
    "a slender beam with 1 % damping": {"length_mm": 450, "mode_count": 7, "damping_ratio": 0.01},
}
FAULTS = (
    "dead_sensor",
    "clipped_sensor",
    "noisy_sensor",
    "gain_change",
    "mains_hum",
    "dropped_samples",
    "fallen_accelerometer",
)


def commissioned(bench, levels_rms=(4.0,)):
    takes = levels_rms * (60 // len(levels_rms))
    return train_baseline([LabelledRecord.of(bench.measure(level_rms)) for level_rms in takes])


def at_any_temperature(bench, count, torque_nm):
    for temperature_c in bench.rng.uniform(10, 30, count):
        yield bench.measure(torque_nm=torque_nm, temperature_c=temperature_c)


def temperature_rows(trial):
    for index, (name, design) in enumerate(STRUCTURES.items()):
        bench = Bench(trial.seed + index, **design)
        baseline = commissioned(bench)
        healthy, loose = (
            verdicts(baseline, at_any_temperature(bench, trial.records, torque_nm))
            for torque_nm in (0.8, bench.torque_for(0.003))
        )
        yield f"Within 10 K, no thermometer, 0.3 % shift: {name}", errors(healthy, loose)


def level_rows(trial):
    bench = Bench(trial.seed)
    baseline = commissioned(bench, (4.0, 8.0, 12.0))
    loose_nm = {level: bench.torque_for(0.005, level) for level in (4.0, 6.0, 8.0, 10.0, 12.0)}
    levels_rms = trial.over(loose_nm)
    healthy = verdicts(baseline, map(bench.measure, levels_rms))
    loose = verdicts(baseline, (bench.measure(rms, torque_nm=loose_nm[rms]) for rms in levels_rms))
    yield "Trained at 4, 8 and 12 m/s2, judged at 4 to 12, 0.5 % shift", errors(healthy, loose)


def smallest_loss_rows(trial):
    bench = Bench(trial.seed)
    baseline = commissioned(bench)
    for cnm in range(74, 0, -2):
        for count in (20, trial.records):  # The short look only saves time.
            found = verdicts(baseline, at_any_temperature(bench, count, cnm / 100))
            if found.count("changed") < 0.95 * count:
                break
        else:
            caught = rate([verdict == "changed" for verdict in found])
            yield "Smallest loss caught 95 % of the time, within 10 K", f"80 to {cnm} cNm: {caught}"
            return


def fault_rows(trial):
    bench = Bench(trial.seed)
    baseline = commissioned(bench)
    for fault in FAULTS:
        records = (bench.measure(fault=fault, fault_channel=c) for c in trial.over([0, 1]))
        found = verdicts(baseline, records)
        changed = rate([verdict == "changed" for verdict in found])
        yield f"Fault `{fault}`", f"changed {changed}; {Counter(found)['invalid']} invalid"
