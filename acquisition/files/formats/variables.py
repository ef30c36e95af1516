"""Channels among named arrays, as MAT and NPZ files hold them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.headings import FREQUENCY_NAMES, TIME_NAMES, match_heading
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.recognition import parsing
from boltwatch.acquisition.files.signals.axes import on_axis
from boltwatch.acquisition.files.signals.traces import Axis, Trace
from boltwatch.acquisition.files.tables.layout import MAX_COLUMNS
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import Heading, name_key, parse_heading
from boltwatch.records.record import Record
from boltwatch.records.units import to_si

_RATE_NAMES = frozenset(
    {"fs", "sr", "srate", "fsamp", "samplerate", "samplingrate", "samplingfrequency"}
    | {"sample_rate", "sampling_rate", "sample_frequency", "sampling_frequency", "sample_freq"}
    | {"sampling_freq", "time_sample_rate"}
)
_VAGUE_RATE_NAMES = frozenset({"rate"})
"""It may be a shaft's, so any other name and the option go before it."""
_STEP_NAMES = frozenset(
    {"dt", "delta_t", "time_step", "sample_interval", "sampling_interval", "tinterval"}
    | {"sample_period", "sampling_period"}
)
_CHANNEL_NAMES = ("name", "names", "channels", "channel_names", "columns", "labels")
_UNIT_NAMES = ("unit", "units", "channel_units")
_MAX_DEPTH = 16

Variables = dict[str, NDArray[Any]]
"""By dotted path, such as ``run.base``."""


def variable_traces(contents: Mapping[str, Any], options: ReadOptions) -> list[Trace]:
    """Vectors are channels, and so are a matrix's rows or columns, whichever are longer."""
    variables = dict(_flatten(contents, "", 0))
    signals = {
        path: values
        for path, values in variables.items()
        if values.dtype.kind in "iufc" and values.ndim in (1, 2) and values.size > 1
    }
    if not signals:
        raise BadInputError(
            "it holds no vector or matrix of numbers; save tables and other objects as arrays"
        )
    if len(signals) > MAX_COLUMNS:
        raise BadInputError(f"it holds {len(signals):,} arrays, and the limit is {MAX_COLUMNS:,}")
    texts = {path: values for path, values in variables.items() if values.dtype.kind in "US"}
    levels = zip(*(path.split(".")[:-1] for path in signals), strict=False)
    shared = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
    axis_lengths = {len(v) for path, v in signals.items() if v.ndim == 1 and _is_axis(_leaf(path))}
    rates = _stated_rates(variables, options)
    together: dict[tuple[int, tuple[str, ...]], list[Trace]] = defaultdict(list)
    for path, values in signals.items():
        name, nearest = ".".join(path.split(".")[len(shared) :]), _nearest(rates, path)
        for trace in _columns(path, name, _by_row(values, axis_lengths), texts):
            together[trace.length, nearest].append(trace)
    longest = max(length for length, _ in together)
    traces = []
    for (length, sources), columns in together.items():
        columns = _with_listed_units(columns, _texts(texts, ".".join(shared), _UNIT_NAMES))
        # Short vectors beside the signals are settings or results, with no rate of their own.
        if length not in (axis_lengths or {longest}):
            traces += [replace(trace, is_signal=False) for trace in on_axis(columns, options)]
        else:
            traces += _at_rate(columns, {source: rates[source] for source in sources}, options)
    for path, values in signals.items():
        is_one_of_several = values.ndim == 2 or path.count(".") > len(shared)
        if is_one_of_several and len(_leaf(path)) > 1 and _is_axis(_leaf(path)):
            return [trace.or_on(_unused_axis(path)) for trace in traces]
    return traces


def _unused_axis(path: str) -> Axis:
    doubt = (
        f"it holds several curves with axes of their own, as in {path!r}: "
        "save each curve in a file of its own"
    )
    is_time = match_heading(parse_heading(_leaf(path)), TIME_NAMES, "s")
    return Axis("time" if is_time else "frequency", doubt=doubt)


def _at_rate(columns: list[Trace], rates_hz: dict[str, float], options: ReadOptions) -> list[Trace]:
    stated_hz = list(rates_hz.values())
    if not stated_hz or max(stated_hz) <= 1.001 * min(stated_hz):
        return on_axis(columns, options, next(iter(stated_hz), None))
    doubtful = Axis(doubt=f"it states different sample rates, in {' and '.join(rates_hz)}")
    return [
        replace(trace, axis=doubtful) if trace.axis.kind == "time" else trace
        for trace in on_axis(columns, options)
    ]


def _flatten(node: Any, path: str, depth: int) -> Iterator[tuple[str, NDArray[Any]]]:
    if depth > _MAX_DEPTH:
        raise BadInputError(f"its structures are nested more than {_MAX_DEPTH} deep")
    if isinstance(node, list):
        if all(isinstance(item, str) or np.size(item) == 0 for item in _scalars(node)):
            yield path, np.array([item if isinstance(item, str) else "" for item in node], str)
            return
        if all(isinstance(item, np.ndarray) and item.shape == node[0].shape for item in node):
            node = np.array(node)
        else:
            node = dict(enumerate(node))
    if isinstance(node, Mapping):
        for key, child in node.items():
            if not str(key).startswith("__"):
                yield from _flatten(child, f"{path}.{key}".lstrip("."), depth + 1)
    elif isinstance(node, np.ndarray) and node.dtype.names:
        yield from _flatten({name: node[name] for name in node.dtype.names}, path, depth + 1)
    else:
        yield path, np.squeeze(node)


def _scalars(items: list[Any]) -> list[Any]:
    return [0 if isinstance(item, list | Mapping) else item for item in items]


def _by_row(values: NDArray[Any], axis_lengths: set[int]) -> NDArray[Any]:
    rows = np.atleast_2d(values)
    fits = [length in axis_lengths for length in rows.shape]
    is_by_column = fits[0] if fits[0] != fits[1] else rows.shape[0] >= rows.shape[1]
    return rows.T if is_by_column else rows


def _columns(path: str, name: str, rows: NDArray[Any], variables: Variables) -> Iterator[Trace]:
    if len(rows) > MAX_COLUMNS:
        raise BadInputError(f"{path!r} has over {MAX_COLUMNS:,} channels")
    parent, leaf = path.rpartition(".")[0], name_key(_leaf(path))
    units = _texts(variables, parent, (f"{leaf}_unit", f"{leaf}_units"))
    is_sole_content = len(rows) > 1 or leaf in ("data", "values")
    if is_sole_content:
        units = units or _texts(variables, parent, _UNIT_NAMES)
    names = _texts(variables, parent, _CHANNEL_NAMES) if is_sole_content else []
    if len(names) != len(rows) or not all(names) or len(set(names)) < len(names):
        names = [name] if len(rows) == 1 else [f"{name} {row}" for row in range(len(rows))]
    if len(units) != len(rows):
        units = (units if len(units) == 1 else [""]) * len(rows)
    for row_name, unit, values in zip(names, units, rows, strict=True):
        heading = parse_heading(row_name)
        yield Trace.of(heading.name, unit or heading.unit, values)


def _with_listed_units(columns: list[Trace], units: list[str]) -> list[Trace]:
    """Share out one list of units: one each, or the axis's and then one for all the rest."""
    axis = next((index for index, column in enumerate(columns) if _is_axis(column.name)), None)
    units = list(units)
    axis_unit = ""
    if axis is not None:
        axis_unit = next((u for u in units if to_si(u).si_unit in ("s", "Hz")), "")
        if axis_unit:
            units.remove(axis_unit)
    count = len(columns) - (axis is not None)
    if len(units) != count:
        units = (units if len(units) == 1 else [""]) * count
    if axis is not None:
        units.insert(axis, axis_unit)
    return [
        replace(column, unit=column.unit or unit or None)
        for column, unit in zip(columns, units, strict=True)
    ]


def _texts(variables: Variables, parent: str, names: tuple[str, ...]) -> list[str]:
    """The strings of the text variable beside a signal that has one of `names`."""
    for path, values in variables.items():
        if path.rpartition(".")[0] == parent and name_key(_leaf(path)) in names:
            texts = [str(text) for text in values.astype(str).ravel()]
            if len(texts) == 1:
                return [text.strip() for text in texts[0].split(",")]
            return ["" if "," in text else text.strip() for text in texts]  # Lists are no names.
    return []


def _stated_rates(variables: Variables, options: ReadOptions) -> dict[str, float]:
    """In hertz, by the path of the variable that states each."""
    rates_hz: dict[str, float] = {}
    vague_hz: dict[str, float] = {}
    for path, values in variables.items():
        if values.size != 1 or values.dtype.kind not in "iuf" or not 0 < values.item() < np.inf:
            continue
        heading = Heading(_leaf(path))
        for names, found in ((_RATE_NAMES, rates_hz), (_VAGUE_RATE_NAMES, vague_hz)):
            if rate := match_heading(heading, names, "Hz"):
                found[path] = values.item() * to_si(rate.unit or "Hz").factor
        if step := match_heading(heading, _STEP_NAMES, "s"):
            rates_hz[path] = 1 / (values.item() * to_si(step.unit or "s").factor)
    chosen = rates_hz if rates_hz or options.sample_rate_hz else vague_hz
    return {path: float(f"{rate_hz:.12g}") for path, rate_hz in chosen.items()}


def _nearest(rates_hz: dict[str, float], path: str) -> tuple[str, ...]:
    """The rates that speak of a signal: all, unless they differ and some are in its own struct."""
    own = tuple(each for each in rates_hz if each.rpartition(".")[0] == path.rpartition(".")[0])
    return own if own and len(set(rates_hz.values())) > 1 else tuple(rates_hz)


def _is_axis(name: str) -> bool:
    heading = parse_heading(name)
    return bool(
        match_heading(heading, TIME_NAMES, "s") or match_heading(heading, FREQUENCY_NAMES, "Hz")
    )


def _leaf(path: str) -> str:
    return path.rpartition(".")[2]


def read_numpy_file(path: Path, options: ReadOptions) -> Record | list[Trace]:
    """Plain arrays, or a record in Boltwatch's own format. Nothing is unpickled."""
    with parsing("NumPy"), path.open("rb") as stream:
        try:
            loaded = np.load(stream, allow_pickle=False)
            arrays = {"data": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise BadInputError(
                "it holds pickled Python objects, which are never loaded because they can run "
                "code: save plain arrays of numbers and strings"
            ) from error
    if "header" in arrays and b'"boltwatch_record"' in arrays["header"].tobytes():
        from boltwatch.records.format import decode_record

        return decode_record(path.read_bytes())
    return variable_traces(arrays, options)
