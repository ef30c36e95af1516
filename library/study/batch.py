"""Scores records, files, folders and manifests, one result per segment or row, in order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import Field

from boltwatch.acquisition.files.dispatch import Contents, FileMeasurement, listed_in, open_file
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.recognition import recordings_in
from boltwatch.models.assessment import Assessment
from boltwatch.models.averaging import LastingEvidence, describe_shift
from boltwatch.models.baseline import Baseline, Examined
from boltwatch.models.evidence import EvidenceRule, FarOff
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.names import fold
from boltwatch.records.record import Conditions, Record
from boltwatch.records.thermometers import ThermometerHistory, with_thermometers
from boltwatch.study.segmenting import Segmenting, as_hits, cut
from boltwatch.study.wording import describe_findings

_WORST_LAST = ("healthy", "idle", "invalid", "changed")
_NO_OPTIONS = ReadOptions()


class Result(Assessment):
    """The verdict on one segment. Its attributes are the fields of ``boltwatch score --json``.

    Attributes
    ----------
    verdict : {"healthy", "changed", "idle", "invalid"}
    score : float or None
        The distance from healthy, where 1 is the limit. None if it is `idle` or `invalid`.
    scores : dict
        The same for each kind of evidence, such as ``frequencies`` and ``shapes``.
    reason, cause, notes
        Why it is not healthy, what the change looks like, and other remarks.
    modes, missing_modes
        Each mode's `frequency_hz`, `damping_ratio` and `shift_ratio` and, with two or more
        responses, its `shape` and `shape_change_ratio`; the modes that have vanished.
    speed_rpm : float or None
    torque, pattern, crack
        The diagnoses that were trained, or None.
    file : str or None
    start_s : float or None
        Where the segment starts in its recording.
    line : int or None
        Of the manifest.
    """

    file: str | None = None
    start_s: float | None = None
    line: int | None = None
    is_unreadable: bool = Field(default=False, exclude=True)
    worst_of: tuple["Result", ...] = Field(default=(), exclude=True)

    @classmethod
    def worst(cls, results: Sequence[Self]) -> Self:
        """The one of `results` that is furthest from healthy, with them all as its `segments`."""
        worst = max(results, key=lambda each: (_WORST_LAST.index(each.verdict), each.score or 0))
        return worst.model_copy(update={"worst_of": tuple(results)}) if results[1:] else worst

    @property
    def segments(self) -> tuple["Result", ...]:
        """The results that this one stands for, in order: itself, unless its record was cut."""
        return self.worst_of or (self,)

    def __repr__(self) -> str:
        parts = [self.verdict if self.score is None else f"{self.verdict}, score {self.score:.2f}"]
        if self.worst_of:
            alike = sum(each.verdict == self.verdict for each in self.worst_of)
            parts += [f"the worst of {len(self.worst_of):,} segments, {alike:,} {self.verdict}"]
        return f"<Result: {'; '.join([*parts, *describe_findings(self)])}>"

    __str__ = __repr__


class Batch:
    def __init__(
        self,
        baseline: Baseline,
        options: ReadOptions = _NO_OPTIONS,
        conditions: Conditions = Conditions(),
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        """`conditions` hold wherever a manifest does not say otherwise."""
        self._baseline = baseline
        self._options = options
        self._assemblies = {fold(name): name for name in baseline.summary.assemblies}
        self._conditions = conditions
        self._progress = progress
        self._far_off = FarOff()
        self._thermometers = ThermometerHistory()
        self._lasting: dict[str | None, LastingEvidence] = {}
        self._seen: set[int] = set()

    def score(self, inputs: Sequence[Path | Record]) -> Iterator[Result]:
        """What cannot be read gives one invalid result, and does not stop the rest."""
        return self._score_inputs(inputs, None)

    def _score_inputs(
        self, inputs: Sequence[Path | Record], scored: set[Path] | None
    ) -> Iterator[Result]:
        """Within a folder, manifests pass over the files that are `scored`, and add their own."""
        for done, source in enumerate(inputs, 1):
            try:
                yield from self._score_input(source, scored)
            except BadInputError as error:
                yield _unreadable(error, str(source))
            self._progress(done, len(inputs))

    def score_recording(self, source: Path | Record) -> Iterator[Result]:
        """Raises `BadInputError` for a file that cannot be read, or is no recording."""
        name = None if isinstance(source, Record) else str(source)
        return self._score_source(source, name, self._conditions, self._options)

    def _score_input(self, source: Path | Record, scored: set[Path] | None) -> Iterator[Result]:
        if isinstance(source, Record):
            yield from self.score_recording(source)
            return
        with naming(source):
            if source.is_dir():
                yield from self._score_inputs(self._unlisted_in(source), set())
                return
            with open_file(source, self._options) as contents:
                manifest = contents.manifest
                if manifest is None:
                    yield from self._score_contents(contents, str(source), self._conditions)
                    return
        for done, row in enumerate(manifest.rows, 1):
            name = manifest.file_name(row) or str(source)
            try:
                listed, options = manifest.source(row), manifest.options(row, self._options)
                if scored is not None and isinstance(listed, Path):
                    if listed.resolve() in scored:
                        continue
                    scored.add(listed.resolve())
                conditions = self._conditions.under(manifest.conditions(row))
                for result in self._score_source(listed, name, conditions, options):
                    yield result.model_copy(update={"line": row.line})
            except BadInputError as error:
                yield _unreadable(error, name, row.line)
            self._progress(done, len(manifest.rows))

    def _unlisted_in(self, folder: Path) -> list[Path]:
        """A file that a manifest lists is left to that manifest, which knows its conditions."""
        paths = recordings_in(folder)
        listed = {
            each
            for path in paths
            for each in listed_in(path, self._options.encoding) - {path.resolve()}
        }
        return [path for path in paths if path.resolve() not in listed]

    def _score_source(
        self, source: Path | Record, name: str | None, conditions: Conditions, options: ReadOptions
    ) -> Iterator[Result]:
        if isinstance(source, Record):
            yield from self._score_pieces(source, name, conditions)
            return
        with naming(source), open_file(source, options) as contents:
            yield from self._score_contents(contents, name, conditions)

    def _score_contents(
        self, contents: Contents, name: str | None, conditions: Conditions
    ) -> Iterator[Result]:
        known = self._baseline.channels
        for each in contents.measurements(known.names, "time" if known.is_time else "frequency"):
            yield from self._score_pieces(each, name, conditions)

    def _score_pieces(
        self,
        measurement: FileMeasurement,
        name: str | None,
        conditions: Conditions,
        hits: Segmenting | None = None,
    ) -> Iterator[Result]:
        baseline = self._baseline
        if assembly := conditions.assembly or measurement.conditions.assembly:
            as_trained = self._assemblies.get(fold(assembly), assembly)
            conditions = replace(conditions, assembly=as_trained)
        for piece in cut(measurement, hits or Segmenting.of(baseline)):
            measured = with_thermometers(piece.load().under(conditions))
            record = self._thermometers.vetted(measured)
            examined = baseline.examine(record, believed=self._far_off.believed, with_curve=False)
            assessment = examined.assessment
            # Looking for blows reads it all, so only an unusual beginning prompts that.
            is_unusual = assessment.other_test or not assessment.is_judged
            may_be_hits = piece.start_s == 0 and not (hits or baseline.channels.is_struck)
            if is_unusual and may_be_hits and (found := as_hits(measurement)):
                yield from self._score_pieces(measurement, name, conditions, found)
                return
            self._thermometers = self._thermometers.after(measured.conditions)
            self._far_off = self._far_off.after(assessment)
            notes = (*assessment.notes, *self._lasting_notes(examined, record.conditions.assembly))
            yield Result(**vars(assessment) | {"notes": notes}, file=name, start_s=piece.start_s)

    def _lasting_notes(self, examined: Examined, assembly: str | None) -> list[str]:
        """What the records of this assembly so far show together. A copy adds nothing."""
        score, fingerprint = examined.assessment.score, examined.fingerprint
        if score is None or fingerprint is None:
            return []
        lasting = self._lasting.get(assembly) or LastingEvidence()
        if not (fingerprint.is_unique and fingerprint.digest in self._seen):
            self._seen.add(fingerprint.digest)
            lasting = lasting.after(score, examined.residuals, EvidenceRule().lasting_rate)
            self._lasting[assembly] = lasting
        return [describe_shift(shift, "records") for shift in lasting.shifts if shift.is_showing]


def _unreadable(error: BadInputError, name: str, line: int | None = None) -> Result:
    return Result(verdict="invalid", reason=str(error), file=name, line=line, is_unreadable=True)
