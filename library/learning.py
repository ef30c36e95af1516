"""Training a baseline, and comparing the methods."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from boltwatch.acquisition.files.dispatch import is_manifest_file
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.arguments import (
    ChannelName,
    Source,
    as_arguments,
    as_reference,
    as_sources,
    check_choice,
    checked,
    in_python_terms,
    read_options,
)
from boltwatch.baseline import Baseline
from boltwatch.models.features import Labels
from boltwatch.models.registry import detector_names
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.training import train_baseline
from boltwatch.records.errors import BadInputError
from boltwatch.study.data_set import DataSet, Entry, Progress, open_data_set
from boltwatch.study.splits import SplitName

if TYPE_CHECKING:
    from boltwatch.study.evaluation import Evaluation

_STATES = {"healthy": Labels(), "damaged": Labels(healthy=False)}


class LeftOutWarning(UserWarning):
    """Some records could not be read or learned from, and the work went on without them."""


def train(
    records: Source | Iterable[Source],
    labels: Iterable[Labels | str] | None = None,
    *,
    detector: str = "auto",
    reference: ChannelName | None = None,
    segment_s: float | None = None,
    channels: ChannelName | Sequence[ChannelName] | None = None,
    sample_rate_hz: float | None = None,
    units: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Baseline:
    """Learn what healthy looks like, and every diagnosis that the labels allow.

    Parameters
    ----------
    records : iterable of Record, str or Path; or one of them
        Recordings in the order measured, or the path of a manifest. About 30 healthy ones, or a
        long one, make a good baseline.
    labels : iterable of Labels or str, optional
        One for each record: ``"healthy"``, ``"damaged"``, or `Labels` with a torque or a pattern.
        By default, all are healthy. A manifest holds its own.
    detector : str
        ``auto``, ``gmm``, ``gp-curve``, ``gp-surface``, ``frac``, or a plug-in's name.
    reference : str or int, optional
        As for `frequency_response`.
    segment_s : float, optional
        Cut time records to this length. By default they stay whole if there are 30. Otherwise
        each impact is one record, and steady vibration is cut so as to resolve its lowest mode.
    channels, sample_rate_hz, units, encoding : optional
        How to read files, as for `read`.
    **settings
        `torque_method`, `pattern_method`, `crack_method`, `temperature_span_k`, `shift_per_kelvin`
        and `smallest_shift`, as in ``boltwatch train``; and `cantilever`, a `Cantilever`.

    Returns
    -------
    Baseline

    Raises
    ------
    TrainingRefusedError
        If the records would not make a baseline that can be trusted.
    BadInputError
        If an argument or the manifest is wrong, or most of the files cannot be read.

    Warns
    -----
    LeftOutWarning
        If some records were left out.
    """
    check_choice("detector", detector, detector_names())
    chosen = checked(TrainingSettings, detector=detector, **settings)
    options = read_options(channels, sample_rate_hz, units, encoding)
    with _data_set(records, labels, options, segment_s) as data_set:
        baseline, unusable = train_on(data_set, chosen, as_reference(reference))
    _warn_of(data_set.unreadable + unusable)
    return baseline


def train_on(
    data_set: DataSet,
    settings: TrainingSettings,
    reference: str | None,
    progress: Progress | None = None,
) -> tuple[Baseline, list[str]]:
    """The baseline and, for each record that it left out, its name and the reason."""
    trained = train_baseline(data_set.records, settings, reference, progress)
    left_out = trained.summary.left_out
    reasons = [f"{data_set.records[each.index].origin}: {each.reason}" for each in left_out]
    if data_set.notes:
        notes = (*data_set.notes, *trained.summary.notes)
        trained = replace(trained, summary=trained.summary.model_copy(update={"notes": notes}))
    return Baseline(**vars(trained)), reasons


def evaluate(
    records: Source | Iterable[Source],
    labels: Iterable[Labels | str] | None = None,
    *,
    split: SplitName | None = None,
    reference: ChannelName | None = None,
    segment_s: float | None = None,
    channels: ChannelName | Sequence[ChannelName] | None = None,
    sample_rate_hz: float | None = None,
    units: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> "Evaluation":
    """Train every method that applies on some records, and count its mistakes on the others.

    Parameters
    ----------
    records, labels
        As for `train`.
    split : {"time", "assembly"}, optional
        How records are held out. By default, by assembly if there are three or more.
    reference, segment_s, channels, sample_rate_hz, units, encoding, **settings : optional
        As for `train`, which also lists the errors and the warning. No method can be chosen.

    Returns
    -------
    Evaluation
        Give it to `plot_evaluation` or `save_report`.
    """
    from boltwatch.study.evaluation import compare_methods  # Loads scikit-learn.

    check_choice("split", split, [None, *get_args(SplitName)])
    if named := settings.keys() & {"detector", "torque_method", "pattern_method"}:
        raise BadInputError(f"evaluate tries every method, so leave out {min(named)}=")
    chosen = checked(TrainingSettings, **settings)
    options = read_options(channels, sample_rate_hz, units, encoding)
    with _data_set(records, labels, options, segment_s, holds_out=True) as data_set:
        evaluation = compare_methods(data_set, chosen, as_reference(reference), split)
    _warn_of(data_set.unreadable)
    return evaluation


@contextmanager
def _data_set(
    records: Source | Iterable[Source],
    labels: Iterable[Labels | str] | None,
    options: ReadOptions,
    segment_s: float | None,
    holds_out: bool = False,
) -> Iterator[DataSet]:
    if segment_s is not None and not 0 < segment_s < math.inf:
        raise BadInputError(f"segment_s must be a number above 0, not {segment_s!r}")
    sources = as_sources(records)
    listing: Path | list[Entry]
    path = sources[0] if len(sources) == 1 and isinstance(sources[0], Path) else None
    if path and path.is_dir():
        raise BadInputError(
            f"{path}: a folder does not say which recordings are healthy: list them, or give a "
            "manifest"
        )
    if path and is_manifest_file(path, options.encoding):
        if labels is not None:
            raise BadInputError(f"{path} is a manifest, which holds the labels: leave out labels=")
        listing = path
    else:
        truths = _checked_labels(labels, len(sources))
        listing = [Entry.of(index, sources[index], truth) for index, truth in enumerate(truths)]
    with (
        in_python_terms(),
        open_data_set(listing, options, segment_s, holds_out=holds_out) as data_set,
    ):
        yield data_set


def _checked_labels(labels: Iterable[Labels | str] | None, count: int) -> list[Labels]:
    given = [Labels()] * count if labels is None else list(labels)
    if len(given) != count:
        raise BadInputError(f"labels needs one entry for each record: {count}, not {len(given)}")
    truths = [_STATES.get(each, each) if isinstance(each, str) else each for each in given]
    for truth in truths:
        # A 1 or True would mean healthy to some and damaged to others.
        if not isinstance(truth, Labels):
            raise BadInputError(f"a label must be 'healthy', 'damaged' or Labels, not {truth!r}")
        if truth.healthy not in (True, False):
            raise BadInputError(f"a label's healthy must be True or False, not {truth.healthy!r}")
        if truth.torque_nm is not None and not 0 <= truth.torque_nm < math.inf:
            raise BadInputError(f"a label's torque_nm must be 0 or more, not {truth.torque_nm}")
    return [truth for truth in truths if isinstance(truth, Labels)]


def _warn_of(left_out: Sequence[str]) -> None:
    if left_out:
        more = f" (and {len(left_out) - 1:,} more)" if left_out[1:] else ""
        warnings.warn(f"Left out {as_arguments(left_out[0])}{more}", LeftOutWarning, stacklevel=3)
