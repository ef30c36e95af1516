"""Puts frequency responses together from magnitude and phase, or real and imaginary parts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.signals.traces import Trace
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import name_key
from boltwatch.records.record import Channel, FrequencyRecord
from boltwatch.records.units import root_of_power, to_si

COHERENCE, DISTORTION, LEVEL = "coherence", "distortion", "reference level"
"""The first two follow a response's name."""
_PARTS = {
    **dict.fromkeys(
        ("magnitude", "mag", "amplitude", "amp", "gain", "abs", "modulus"), "magnitude"
    ),
    **dict.fromkeys(("phase", "angle", "arg"), "phase"),
    **dict.fromkeys(("real", "re"), "real"),
    **dict.fromkeys(("imaginary", "imag", "im"), "imaginary"),
    **dict.fromkeys(("coherence", "coh"), "coherence"),
}
_UNIT_WORDS = ("db", "deg", "rad")
_LAST_WORDS = ("magnitude", "phase", COHERENCE, DISTORTION)
"""These name the part whatever comes before them, as in ``amp 1 phase``."""
_DECIBELS = re.compile(
    r"d ?b\W*(?:(?:re|ref)\W*(?:1(?:\.0)? ?(?![\d.e]))?)?(.*?)\)?", re.IGNORECASE
)


@np.errstate(all="ignore")  # Values that are not finite are named when they are judged.
def frequency_record(traces: list[Trace], beside: Sequence[Trace] = ()) -> FrequencyRecord:
    """Combine traces on one grid, with any `companions` that are `beside` them in the file.

    Raises `BadInputError` where a unit is needed and missing.
    """
    frequencies_hz = traces[0].axis.frequencies_hz
    if frequencies_hz is None:
        raise BadInputError(str(traces[0].axis.doubt))
    responses = _by_response(traces)
    if not responses:
        raise BadInputError("it holds a coherence, but no frequency response")
    combined = (_combine(_as_spelled(name, parts), parts) for name, parts in responses)
    channels, rows = zip(*combined, strict=True)
    values = np.array(rows)
    if not np.isfinite(frequencies_hz).all():
        raise BadInputError(f"row {np.isfinite(frequencies_hz).argmin() + 1:,} has no frequency")
    if values.shape[1] != len(frequencies_hz):
        raise BadInputError("it is cut off (truncated): its last row is incomplete")
    order = np.argsort(frequencies_hz)
    frequencies_hz = frequencies_hz[order]
    repeated = frequencies_hz[1:][np.diff(frequencies_hz) == 0]
    if len(repeated):
        raise BadInputError(f"the frequency {repeated[0]:g} Hz stands in it more than once")
    alike = {
        name_key(each.name): each
        for each in beside
        if each.length == len(order)
        and np.array_equal(each.axis.frequencies_hz, traces[0].axis.frequencies_hz)  # type: ignore[arg-type]
    }

    def of_each(word: str) -> NDArray[np.float64] | None:
        lone = alike.get(word) if len(channels) == 1 else None
        found = [alike.get(name_key(f"{each.name} {word}"), lone) for each in channels]
        rows = [_linear(trace)[1].real[order] for trace in found if trace]
        return np.array(rows) if len(rows) == len(channels) else None

    coherence, level = of_each(COHERENCE), alike.get(name_key(LEVEL))
    if coherence is not None and not ((coherence >= 0) & (coherence < 1.001)).all():
        coherence = None  # In per cent or decibels, perhaps, and a response does without it.
    return FrequencyRecord(
        tuple(replace(channel, role="response") for channel in channels),
        frequencies_hz,
        values[:, order],
        coherence,
        level_rms=_linear(level)[1].real[order] if level else None,
        distortion_ratio=of_each(DISTORTION),
        reference=traces[0].reference,
    )


def companions(record: FrequencyRecord) -> Iterator[tuple[Channel, NDArray[np.float64]]]:
    """What a record holds beside its values, as files name it."""
    for word, rows in ((COHERENCE, record.coherence), (DISTORTION, record.distortion_ratio)):
        for channel, row in zip(record.channels, () if rows is None else rows, strict=False):
            yield Channel(f"{channel.name} {word}"), row
    if record.level_rms is not None:
        yield Channel(LEVEL, record.reference.unit if record.reference else None), record.level_rms


def _as_spelled(name: str, parts: dict[str, Trace]) -> str:
    """The file's own spelling, where the response's name stands whole in it."""
    if name == "response" or "magnitude" not in parts:
        return name
    own = parts["magnitude"].name
    if name_key(own) == name_key(name) or parts["magnitude"].is_complex:
        return own
    return own.removesuffix(" magnitude") if own.endswith(" magnitude") else name


def _by_response(traces: list[Trace]) -> list[tuple[str, dict[str, Trace]]]:
    """Group the parts by what is left of their names, or else by their order."""
    found: dict[str, list[dict[str, Trace]]] = defaultdict(list)
    latest = None
    for trace in traces:
        words = name_key(trace.name).split("_")
        part = next((_PARTS[word] for word in words if word in _PARTS), None)
        if words[-1] in _LAST_WORDS:
            part = words[-1]
        if part not in (COHERENCE, DISTORTION) and trace.is_complex:
            part = "magnitude"
        if part is None:
            part = "phase" if to_si(_unit(trace) or "1").si_unit == "rad" else "magnitude"
        if part in (COHERENCE, DISTORTION) or words == LEVEL.split():
            continue
        name = " ".join(word for word in words if word not in (*_PARTS, *_UNIT_WORDS, "part"))
        parts = next((parts for parts in found[name] if part not in parts), None)
        if parts is None and not name and part == "phase" and latest and part not in latest:
            parts = latest  # As in "transmissibility, phase".
        if parts is None:
            found[name].append(parts := {})
        parts[part] = trace
        latest = parts
    named = [(name or "response", parts) for name, each in found.items() for parts in each]
    return _join_strays(named)


def _join_strays(
    responses: list[tuple[str, dict[str, Trace]]],
) -> list[tuple[str, dict[str, Trace]]]:
    """One lone magnitude and one lone phase belong together, whatever their names and order."""
    if sorted(tuple(parts) for _, parts in responses) != [("magnitude",), ("phase",)]:
        return responses
    name = next(name for name, parts in responses if "magnitude" in parts)
    return [(name, responses[0][1] | responses[1][1])]


def _combine(name: str, parts: dict[str, Trace]) -> tuple[Channel, NDArray[Any]]:
    if "real" in parts and "imaginary" in parts:
        unit, real = _linear(parts["real"])
        return Channel(name, unit), real + 1j * _linear(parts["imaginary"])[1]
    if "magnitude" not in parts:
        raise BadInputError(
            f"{next(iter(parts.values())).name!r} is only part of a response: a magnitude, or "
            "both real and imaginary parts, are needed"
        )
    magnitude = parts["magnitude"]
    unit, values = _linear(magnitude)
    if root := unit and root_of_power(unit):
        return Channel(name, root.si_unit), np.sqrt(np.abs(values)) * root.factor
    if magnitude.is_power:
        return Channel(name), np.sqrt(np.abs(values))
    if np.iscomplexobj(values):
        return Channel(name, unit), values
    if (values < 0).any():
        raise BadInputError(
            f"{magnitude.name!r} has negative values, so it is no plain magnitude: if it is in "
            f'decibels, say so with --unit "{magnitude.name}=dB"'
        )
    if "phase" not in parts:
        return Channel(name, unit), values
    phase_unit, phase_rad = _linear(parts["phase"])
    if phase_unit != "rad":
        phase = parts["phase"].name
        raise BadInputError(f'{phase!r} has no unit of angle: state it, as in --unit "{phase}=deg"')
    return Channel(name, unit), values * np.exp(1j * phase_rad)


def _linear(trace: Trace) -> tuple[str | None, NDArray[Any]]:
    """The values in SI, and their unit. A pure ratio to an unknown reference has none."""
    values = trace.read(0, trace.length)
    values = values.astype(np.complex128 if np.iscomplexobj(values) else np.float64)
    unit = _unit(trace)
    if unit and (decibels := _DECIBELS.fullmatch(unit)):
        unit = decibels[1] or None
        values = 10 ** (values / (10 if trace.is_power or root_of_power(unit or "") else 20))
    conversion = to_si(unit or "1")
    is_bare = conversion.si_unit == "1" and not (unit and trace.reference)
    return None if is_bare else conversion.si_unit, values * conversion.factor


def _unit(trace: Trace) -> str | None:
    """As stated, or as the end of a name such as ``mag_db``."""
    suffix = name_key(trace.name).rpartition("_")[2]
    return trace.unit or (suffix if suffix in _UNIT_WORDS else None)
