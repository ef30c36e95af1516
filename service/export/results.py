"""A span of a rig's results as one table, oldest first."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import get_args

from sqlalchemy import func, or_, select

from boltwatch.acquisition.files.writers.results import Field, write_results
from boltwatch.acquisition.files.writers.tables import Cell
from boltwatch.models.assessment import EvidenceKind, Mode
from boltwatch.models.summary import BaselineSummary
from boltwatch.service.config.asset import Asset
from boltwatch.service.store.baselines import baseline_versions, read_version
from boltwatch.service.store.database import Database
from boltwatch.service.store.paging import MAX_PAGE_ITEMS, AnyQuery
from boltwatch.service.store.results import Result, documents_of, parse_results
from boltwatch.service.store.tables import results

# Each column, by the attribute that fills it.
_OWN = {
    "time": Field("time", "time"),
    "verdict": Field("verdict", "text"),
    "score": Field("score"),
    "reason": Field("reason", "text"),
    "cause": Field("cause", "text"),
    "level_rms": Field("level rms"),
    "gain_ratio": Field("gain ratio"),
    "temperature_c": Field("temperature", unit="degC"),
    "assembly": Field("assembly", "text"),
    "baseline": Field("baseline"),
    "id": Field("id"),
    "stream": Field("stream", "text"),
    "sequence": Field("sequence"),
    "late": Field("late"),
}
_OF_DIAGNOSES = {
    "torque": {
        "estimate_nm": Field("torque", unit="Nm"),
        "low_nm": Field("torque low", unit="Nm"),
        "high_nm": Field("torque high", unit="Nm"),
        "in_calibrated_range": Field("torque in calibrated range"),
    },
    "pattern": {"label": Field("pattern", "text"), "probability": Field("pattern probability")},
    "crack": {
        "position_mm": Field("crack position", unit="mm"),
        "low_mm": Field("crack low", unit="mm"),
        "high_mm": Field("crack high", unit="mm"),
        "depth_mm": Field("crack depth", unit="mm"),
        "severity": Field("crack severity"),
        "weak_clamp": Field("weak clamp"),
    },
}
_OF_MODES = {
    "frequency_hz": ("", "Hz"),
    "damping_ratio": (" damping ratio", None),
    "shift_ratio": (" shift ratio", None),
}
_OF_ASSET = {
    "asset_id": Field("asset id", "text"),
    "description": Field("description", "text"),
    "location": Field("location", "text"),
    "target_torque_nm": Field("target torque", unit="Nm"),
}
_KINDS = get_args(EvidenceKind)


@dataclass(frozen=True)
class ResultSpan:
    """Both ends are included. No connection is held while anything is written."""

    database: Database
    rig_id: int
    since: datetime | None = None
    until: datetime | None = None
    rescored_by: int | None = None
    asset: Asset | None = None

    def count(self, at_most: int | None = None) -> int:
        rows = self._query().with_only_columns(results.c.id).limit(at_most).subquery()
        with self.database.read() as connection:
            return connection.execute(select(func.count()).select_from(rows)).scalar_one()

    def write(self, path: Path) -> None:
        """The columns are those that any of the rig's baselines can fill, and then its asset's."""
        with self.database.read() as connection:
            if self.rescored_by is None:
                versions = baseline_versions(connection, self.rig_id)
            else:
                versions = [read_version(connection, self.rig_id, self.rescored_by)]
        columns = _Columns({version.version: version.summary for version in versions})
        known = {name: value for name in _OF_ASSET if (value := getattr(self.asset, name, None))}
        rows = ([*columns.cells(result), *known.values()] for result in self._results())
        write_results(path, columns.fields() + [_OF_ASSET[name] for name in known], rows)

    def _query(self) -> AnyQuery:
        query = documents_of(self.rig_id, self.rescored_by).add_columns(results.c.time)
        if self.since:
            query = query.where(results.c.time >= self.since)
        return query.where(results.c.time <= self.until) if self.until else query

    def _results(self) -> Iterator[Result]:
        time, row_id = results.c.time, results.c.id
        query = self._query()
        while True:
            with self.database.read() as connection:
                rows = connection.execute(query.order_by(time, row_id).limit(MAX_PAGE_ITEMS)).all()
            yield from parse_results(rows)
            if len(rows) < MAX_PAGE_ITEMS:
                return
            # The cursor replaces `since`, or the database might start each batch from there.
            last = rows[-1]
            query = replace(self, since=last.time)._query()
            query = query.where(or_(time > last.time, row_id > last.id))


class _Columns:
    def __init__(self, summaries: Mapping[int, BaselineSummary]) -> None:
        """`summaries` are by the baselines' versions."""
        trained = {name for summary in summaries.values() for name in summary.diagnoses}
        modes = [mode for summary in summaries.values() for mode in summary.modes]
        self._diagnoses = [name for name in _OF_DIAGNOSES if name in trained]
        self._mode_numbers = sorted({mode.number for mode in modes})
        self._shape_numbers = sorted({mode.number for mode in modes if mode.shape})
        self._responses_of: dict[int | None, tuple[str, ...]] = {
            version: summary.responses
            for version, summary in summaries.items()
            if any(mode.shape for mode in summary.modes)
        }
        self._responses = list(dict.fromkeys(chain(*self._responses_of.values())))

    def fields(self) -> list[Field]:
        fields = [*_OWN.values(), Field("notes", "text")]
        for diagnosis in self._diagnoses:
            fields += _OF_DIAGNOSES[diagnosis].values()
        for number in self._mode_numbers:
            fields += [Field(f"f{number}{name}", unit=unit) for name, unit in _OF_MODES.values()]
        fields += [Field("speed", unit="rpm"), *(Field(f"score of {kind}") for kind in _KINDS)]
        for number in self._shape_numbers:
            fields.append(Field(f"f{number} shape change ratio"))
            fields += [Field(f"f{number} shape at {name}") for name in self._responses]
        return fields

    def cells(self, result: Result) -> list[Cell]:
        cells = [*attrgetter(*_OWN)(result), "; ".join(result.notes)]
        for diagnosis in self._diagnoses:
            finding = getattr(result, diagnosis)
            cells += [getattr(finding, name, None) for name in _OF_DIAGNOSES[diagnosis]]
        modes = {mode.number: mode for mode in result.modes}
        for number in self._mode_numbers:
            cells += [getattr(modes.get(number), name, None) for name in _OF_MODES]
        cells += [result.speed_rpm, *map(result.scores.get, _KINDS)]
        for number in self._shape_numbers:
            cells += self._shape_cells(modes.get(number), result.baseline)
        return cells

    def _shape_cells(self, mode: Mode | None, version: int | None) -> list[Cell]:
        """By name, since another baseline may have other sensors, or another order."""
        names = self._responses_of.get(version, ())
        entries = dict(zip(names, (mode and mode.shape) or (), strict=False))
        return [mode.shape_change_ratio if mode else None, *map(entries.get, self._responses)]
