"""`backbone` and `backbones`: from one record, from several levels, or from a whole campaign."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import TypeVar

from boltwatch.acquisition.files.dispatch import open_file, read_record
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.arguments import (
    ChannelName,
    Source,
    as_arguments,
    as_reference,
    as_sources,
    in_python_terms,
    read_options,
)
from boltwatch.backbone_curve import Backbone, by_level, from_noise, from_ring_down, from_sine
from boltwatch.learning import LeftOutWarning
from boltwatch.models.errors import ModelError
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.inference import infer_excitation
from boltwatch.records.record import FrequencyRecord, Record, TimeRecord

T = TypeVar("T")


@in_python_terms()
def backbone(
    records: Source | Iterable[Source],
    frequency_hz: float,
    *,
    channel: ChannelName | None = None,
    sample_rate_hz: float | None = None,
    units: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Backbone:
    """Measure how one mode's frequency and damping follow its amplitude.

    Parameters
    ----------
    records : Record, str or Path, or an iterable of them
        One ring-down, or one structure at several levels of noise or of a stepped sine.
    frequency_hz : float
        The mode's, to within 20 %. The nearest mode is taken.
    channel : str or int, optional
        The response to measure. By default, one that shows the mode well.
    sample_rate_hz, units, encoding : optional
        For files, as in `read`.

    Returns
    -------
    Backbone
        A ring-down gives 20 lines for each tenfold fall in amplitude, and a level gives one.

    Raises
    ------
    ModelError
        If no mode near that frequency can be measured. The message names the cause.
    BadInputError
        If the records make several backbones, which is work for `backbones`.
    """
    first, *others = _measured(records, frequency_hz, channel, sample_rate_hz, units, encoding)
    if others:
        raise BadInputError(f"these records make {len(others) + 1} backbones: call backbones")
    return first


@in_python_terms()
def backbones(
    records: Source | Iterable[Source],
    frequency_hz: float,
    *,
    channel: ChannelName | None = None,
    sample_rate_hz: float | None = None,
    units: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> list[Backbone]:
    """Measure every backbone that a manifest or a list of records holds.

    Parameters
    ----------
    records : Record, str or Path, or an iterable of them
        A manifest also says which torque and assembly each record has.
    frequency_hz, channel, sample_rate_hz, units, encoding
        As for `backbone`.

    Returns
    -------
    list of Backbone
        One for each ring-down. For each torque and assembly, also one from the levels of noise
        and one from those of sines. A `LeftOutWarning` names what could not be measured.
    """
    return _measured(records, frequency_hz, channel, sample_rate_hz, units, encoding)


def _measured(
    records: Source | Iterable[Source],
    frequency_hz: float,
    channel: ChannelName | None,
    sample_rate_hz: float | None,
    units: Mapping[str, str] | None,
    encoding: str | None,
) -> list[Backbone]:
    options = read_options(None, sample_rate_hz, units, encoding)
    study = BackboneStudy(frequency_hz, as_reference(channel), options)
    found = study.measure(as_sources(records))
    for cause in study.left_out:
        warnings.warn(as_arguments(f"left out {cause}"), LeftOutWarning, stacklevel=4)
    return found


@dataclass(frozen=True)
class _Entry:
    source: Record | Path
    name: str
    torque_nm: float | None = None
    assembly: str | None = None
    pattern: str | None = None
    options: ReadOptions | None = None
    level: str | None = None


class BackboneStudy:
    """Measures one mode in many records, all on the channel that the first of them chose."""

    def __init__(self, frequency_hz: float, channel: str | None, options: ReadOptions) -> None:
        is_number = isinstance(frequency_hz, Real)
        if not (is_number and 0 < frequency_hz < math.inf):
            raise BadInputError(f"frequency_hz must be a number above 0, not {frequency_hz!r}")
        self._frequency_hz, self._channel, self._options = frequency_hz, channel, options
        self._errors: list[BadInputError | ModelError] = []

    @property
    def left_out(self) -> list[str]:
        return [str(error) for error in self._errors]

    def measure(
        self,
        sources: Sequence[Record | Path],
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> list[Backbone]:
        """Raises the first cause if nothing can be measured."""
        entries = [entry for each in enumerate(sources) for entry in self._entries(*each)]
        states: dict[tuple[float | None, str | None, str | None], list[_Entry]] = {}
        for entry in entries:
            states.setdefault((entry.torque_nm, entry.assembly, entry.pattern), []).append(entry)
        found = []
        for done, ((torque_nm, assembly, _), members) in enumerate(states.items()):
            progress(done, len(states))
            for each in self._of_one_state(members, is_alone=len(entries) == 1):
                found.append(replace(each, torque_nm=torque_nm, assembly=assembly))
        if not found:
            raise self._errors[0] if self._errors else BadInputError("the manifest lists no files")
        return found

    def _entries(self, index: int, source: Record | Path) -> list[_Entry]:
        if isinstance(source, Record):
            return [_Entry(source, f"records[{index}]", assembly=source.conditions.assembly)]
        with naming(source), open_file(source, self._options) as contents:
            if (manifest := contents.manifest) is None:
                return [_Entry(source, str(source))]
            return [
                _Entry(
                    manifest.source(row),
                    manifest.file_name(row) or f"line {row.line}",
                    truth.torque_nm,
                    manifest.conditions(row).assembly,
                    truth.pattern,
                    manifest.options(row, self._options),
                    truth.level,
                )
                for row, truth in zip(manifest.rows, manifest.truths(), strict=True)
            ]

    def _of_one_state(self, entries: list[_Entry], is_alone: bool) -> Iterator[Backbone]:
        """A lone time record can only be meant as a ring-down, whatever it looks like."""
        noises: dict[str | None, list[TimeRecord]] = {}
        levels: list[Backbone] = []
        for entry in entries:
            with self._leaving_out():
                source, options = entry.source, entry.options or self._options
                is_file = isinstance(source, Path)
                record = read_record(source, options) if isinstance(source, Path) else source
                with self._leaving_out(entry.name if is_file or not is_alone else None):
                    if isinstance(record, FrequencyRecord):
                        levels.append(self._with(from_sine, record))
                    elif not isinstance(record, TimeRecord):
                        raise BadInputError("it holds no signal")
                    elif not is_alone and infer_excitation(record) == "noise":
                        noises.setdefault(entry.level, []).append(record)
                        noise_name = entry.name
                    else:
                        found = self._with(from_ring_down, record)
                        yield replace(found, file=entry.name if is_file else None)
        if noises:
            with self._leaving_out(name := f"noise of the same joint as {noise_name}"):
                unnamed = by_level(noises.pop(None)) if None in noises else []
                for records in [*noises.values(), *unnamed]:
                    with self._leaving_out(f"a level of {name}"):
                        levels.append(self._with(from_noise, records))
        for method in ("sine", "noise"):
            if same := [each for each in levels if each.method == method]:
                yield replace(same[0], lines=tuple(line for each in same for line in each))

    def _with(self, method: Callable[[T, float, str | None], Backbone], given: T) -> Backbone:
        found = method(given, self._frequency_hz, self._channel)
        self._channel = found.channel.name
        return found

    @contextmanager
    def _leaving_out(self, name: str | None = None) -> Iterator[None]:
        try:
            yield
        except (BadInputError, ModelError) as error:
            self._errors.append(type(error)(f"{name}: {error}") if name else error)
