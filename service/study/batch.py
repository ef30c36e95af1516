"""Scores files, folders and manifests, one result per segment or row, in order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boltwatch.acquisition.files.dispatch import Contents, open_file
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.recognition import recordings_in
from boltwatch.models.assessment import Assessment
from boltwatch.models.baseline import Baseline
from boltwatch.models.evidence import FarOff
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.names import fold
from boltwatch.records.record import Conditions, FeatureRecord, Record
from boltwatch.service.study.segmenting import cut

if TYPE_CHECKING:
    from boltwatch.acquisition.files.tables.manifest import Manifest
    from boltwatch.acquisition.files.tables.table import Row


@dataclass(frozen=True)
class FileResult:
    assessment: Assessment
    file: str
    start_s: float | None = None
    line: int | None = None
    """Of the manifest."""
    is_unreadable: bool = False

    def as_json(self) -> dict[str, Any]:
        place = {"file": self.file, "start_s": self.start_s, "line": self.line}
        return self.assessment.model_dump(mode="json") | place


class Batch:
    def __init__(
        self,
        baseline: Baseline,
        options: ReadOptions,
        conditions: Conditions = Conditions(),
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        """`conditions` hold wherever a manifest does not say otherwise."""
        self._baseline = baseline
        self._choice = baseline.channels
        self._options = options
        self._assemblies = {fold(name): name for name in baseline.summary.assemblies}
        self._conditions = replace(conditions, assembly=self._as_trained(conditions.assembly))
        self._progress = progress
        self._far_off = FarOff()

    def score(self, inputs: Sequence[Path]) -> Iterator[FileResult]:
        """What cannot be read gives one invalid result, and does not stop the rest."""
        for done, path in enumerate(inputs, 1):
            try:
                yield from self._score_input(path)
            except BadInputError as error:
                yield _unreadable(error, str(path))
            self._progress(done, len(inputs))

    def _as_trained(self, assembly: str | None) -> str | None:
        return assembly and self._assemblies.get(fold(assembly), assembly)

    def _score_input(self, path: Path) -> Iterator[FileResult]:
        with naming(path):
            if path.is_dir():
                yield from self.score(recordings_in(path))
                return
            with open_file(path, self._options) as contents:
                manifest = contents.manifest
                if manifest is None:
                    yield from self._score_contents(contents, str(path), self._conditions)
                    return
        for done, row in enumerate(manifest.rows, 1):
            name = manifest.file_name(row) or str(path)
            try:
                for result in self._score_row(manifest, row, name):
                    yield replace(result, line=row.line)
            except BadInputError as error:
                yield _unreadable(error, name, row.line)
            self._progress(done, len(manifest.rows))

    def _score_row(self, manifest: "Manifest", row: "Row", name: str) -> Iterator[FileResult]:
        temperature_c = manifest.temperature_c(row)
        conditions = Conditions(
            self._as_trained(manifest.assembly(row)) or self._conditions.assembly,
            self._conditions.temperature_c if temperature_c is None else temperature_c,
        )
        source = manifest.source(row)
        if isinstance(source, FeatureRecord):
            yield FileResult(self._assess(source, conditions), name)
            return
        with naming(source), open_file(source, self._options) as contents:
            yield from self._score_contents(contents, name, conditions)

    def _score_contents(
        self, contents: Contents, name: str, conditions: Conditions
    ) -> Iterator[FileResult]:
        choice = self._choice
        for measurement in contents.measurements(
            choice.names, "time" if choice.is_time else "frequency"
        ):
            for piece in cut(measurement, self._baseline.segment_s, choice.pictures):
                yield FileResult(self._assess(piece.load(), conditions), name, piece.start_s)

    def _assess(self, record: Record, conditions: Conditions) -> Assessment:
        assessment = self._baseline.assess(record, conditions, believed=self._far_off.believed)
        self._far_off = self._far_off.after(assessment)
        return assessment


def _unreadable(error: BadInputError, name: str, line: int | None = None) -> FileResult:
    return FileResult(Assessment.invalid(str(error)), name, line=line, is_unreadable=True)
