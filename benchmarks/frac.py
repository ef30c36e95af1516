"""The six classifiers on the measured FRAC sheet, and the whole FRAC chain on simulated loosening.

Run ``python -m benchmarks.frac [SHEET]``, where SHEET is DI_FRAC_Exp-estimation.xlsx from
github.com/mromarcela/PyMLDA. It prints the tables of docs/methods/diagnoses.md.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import sys
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import TIGHT_NM, RigDesign, SimulatorState
from boltwatch.acquisition.files.tables.table import read_table
from boltwatch.models.arrays import Floats
from boltwatch.models.features import Labels
from boltwatch.models.frac.study import find_states, study_states
from boltwatch.models.learners.classifiers import CLASSIFIERS
from boltwatch.models.learners.validation import cross_validate
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.record import Conditions, TimeRecord

DEFAULT_SHEET = Path(__file__).parents[2] / "shared/data/unb-mass-beam/DI_FRAC_Exp-estimation.xlsx"
TORQUES_NM = (TIGHT_NM, 0.6, 0.4, 0.3, 0.2, 0.1)


def read_sheet(path: Path) -> tuple[Floats, list[str]]:
    """The two indices of each row, and the authors' label of its mass loss."""
    table = read_table(path)
    columns, label = (
        [table.layout.find("di_1"), table.layout.find("di_2")],
        table.layout.find("multiclass_classification"),
    )
    indices = np.array([[row.number(column) for column in columns] for row in table.rows])
    return indices, [row.text(label) for row in table.rows]


def measured_table(path: Path) -> None:
    indices, losses = read_sheet(path)
    clusters = find_states(indices)
    print(f"{len(losses)} measured rows, in which the elbow rule finds {clusters.count} states.\n")
    fours = KMeans(4, n_init=5, random_state=0).fit_predict(indices)  # As the authors choose.
    print(
        "| Classifier | Four clusters | The elbow's clusters | True mass loss |\n"
        + "|---" * 4
        + "|"
    )
    for name in CLASSIFIERS:
        accuracies = [
            cross_validate(name, indices, truth, [None] * len(truth)).accuracy
            for truth in (list(map(str, fours)), list(map(str, clusters.labels)), losses)
        ]
        print(f"| {name} |", *(f"{accuracy:.2f} |" for accuracy in accuracies))


def record(state: SimulatorState, seed: int) -> TimeRecord:
    return SimulatedRig(RigDesign(seed=seed), state=state).record()


def simulate(assemblies: range, repeats: int, first_seed: int) -> list[LabelledRecord]:
    cases = product(assemblies, TORQUES_NM, range(repeats))
    return [
        LabelledRecord(
            partial(record, SimulatorState(assembly=assembly, torque_nm=torque_nm), seed),
            Conditions(assembly=str(assembly)),
            Labels(healthy=torque_nm == TIGHT_NM, torque_nm=torque_nm),
        )
        for seed, (assembly, torque_nm, _) in enumerate(cases, first_seed)
    ]


def chain(records: list[LabelledRecord], tests: list[LabelledRecord]) -> dict[str, str]:
    baseline = train_baseline(records, TrainingSettings(detector="frac", torque_method="frac"))
    features = [baseline.extract(one.load(), one.conditions) for one in records]
    study = study_states(features, [one.labels for one in records])
    results = [baseline.assess(one.load(), one.conditions) for one in tests]
    true_nm = np.array([one.labels.torque_nm for one in tests])
    changed, tight = np.array([one.verdict == "changed" for one in results]), true_nm == TIGHT_NM
    low_nm, estimate_nm, high_nm = np.array(
        [(t.low_nm, t.estimate_nm, t.high_nm) for one in results if (t := one.torque)]
    ).T
    covered = (low_nm <= true_nm) & (true_nm <= high_nm)
    accuracies = [confusion.accuracy for confusion in study.confusions.values()]
    return {
        "False alarms": f"{changed[tight].sum()} of {tight.sum()}",
        "Misses": f"{np.sum(~changed[~tight])} of {np.sum(~tight)}",
        f"States found by K-means, of {len(TORQUES_NM)}": str(study.clusters.count),
        "The six classifiers' accuracy": f"{min(accuracies):.2f} to {max(accuracies):.2f}",
        "Torque RMSE": f"{100 * np.sqrt(np.mean((estimate_nm - true_nm) ** 2)):.1f} cNm",
        "The 95 % interval covers": f"{100 * covered.mean():.0f} %",
        "Its mean width": f"{100 * np.mean(high_nm - low_nm):.1f} cNm",
    }


def main() -> None:
    sheet = Path(sys.argv[1]) if sys.argv[1:] else DEFAULT_SHEET
    if sheet.exists():
        measured_table(sheet)
    else:
        print(f"There is no {sheet}, so the measured table is left out.")
    same = chain(simulate(range(1), 30, 0), simulate(range(1), 30, 1000))
    other = chain(simulate(range(1, 7), 5, 2000), simulate(range(10, 25), 2, 3000))
    print("\n| | One assembly, later records | Six assemblies, then 15 others |\n|---|---|---|")
    for name in same:
        print(f"| {name} | {same[name]} | {other[name]} |")


if __name__ == "__main__":
    main()
