"""An evaluation as a table with a row for each record, for plots of one's own."""

from collections.abc import Iterator
from pathlib import Path

from boltwatch.acquisition.files.writers.results import MAX_MAT_ROWS, Field, write_results
from boltwatch.acquisition.files.writers.tables import Cell
from boltwatch.models.assessment import Assessment
from boltwatch.study.evaluation import Evaluation
from boltwatch.study.trials import Method

_TRUTH = [
    Field("file", "text"),
    Field("start", unit="s"),
    Field("state", "text"),
    Field("torque", unit="Nm"),
    Field("pattern", "text"),
    Field("assembly", "text"),
    Field("level", "text"),
    Field("temperature", unit="degC"),
    Field("held out in round"),
    Field("level rms"),
]


def write_scores(evaluation: Evaluation, folder: Path) -> None:
    """A record that only ever trained has its modes, and no round and no answers."""
    baseline = evaluation.trials.baseline
    assert baseline is not None
    fields = list(_TRUTH)
    for method in evaluation.trials.answers:
        fields += _answer_fields(method)
    for mode in baseline.summary.modes:
        fields += [Field(f"f{mode.number}", unit="Hz"), Field(f"f{mode.number} damping ratio")]
    write_results(folder / "scores.csv", fields, _rows(evaluation, len(baseline.summary.modes)))
    if len(evaluation.data_set.records) <= MAX_MAT_ROWS:
        write_results(folder / "scores.mat", fields, _rows(evaluation, len(baseline.summary.modes)))


def _rows(evaluation: Evaluation, modes: int) -> Iterator[list[Cell]]:
    folds, trials = evaluation.split.folds, evaluation.trials
    rounds = {index: number for number, fold in enumerate(folds, 1) for index in fold.test}
    for index, record in enumerate(evaluation.data_set.records):
        labels, conditions, features = record.labels, record.conditions, trials.features.get(index)
        cells: list[Cell] = [record.file, record.start_s]
        cells += ["healthy" if labels.healthy else "damaged", labels.torque_nm, labels.pattern]
        cells += [conditions.assembly, record.level, conditions.temperature_c, rounds.get(index)]
        cells.append(features.level_rms if features else None)
        for method, answers in trials.answers.items():
            cells += _answer_cells(method, answers.get(index))
        for mode in range(modes):
            found = (
                [features.frequencies_hz[mode], features.damping_ratios[mode]] if features else []
            )
            cells += [float(each) if each >= 0 else None for each in found] or [None, None]
        yield cells


def _answer_fields(method: Method) -> list[Field]:
    task, name = method
    if task == "detector":
        return [Field(f"score by {name}"), Field(f"verdict by {name}", "text")]
    if task == "torque":
        return [Field(f"torque{end} by {name}", unit="Nm") for end in ("", " low", " high")]
    return [Field(f"pattern by {name}", "text")]


def _answer_cells(method: Method, answer: Assessment | None) -> list[Cell]:
    if answer and method[0] == "detector":
        return [answer.score, answer.verdict]
    if answer and method[0] == "torque" and (torque := answer.torque):
        return [torque.estimate_nm, torque.low_nm, torque.high_nm]
    if answer and method[0] == "pattern" and answer.pattern:
        return [answer.pattern.label]
    return [None] * len(_answer_fields(method))
