"""Puts frequency responses together from magnitude and phase, or real and imaginary parts."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.signals.traces import Trace
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import name_key
from boltwatch.records.record import Channel, FrequencyRecord
from boltwatch.records.units import to_si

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
_DECIBELS = re.compile(
    r"d ?b\W*(?:(?:re|ref)\W*(?:1(?:\.0)? ?(?![\d.e]))?)?(.*?)\)?", re.IGNORECASE
)


@np.errstate(all="ignore")  # Values that are not finite are named when they are judged.
def frequency_record(traces: list[Trace]) -> FrequencyRecord:
    """Combine traces on one grid. Raises `BadInputError` where a unit is needed and missing."""
    frequencies_hz = traces[0].axis.frequencies_hz
    if frequencies_hz is None:
        raise BadInputError(str(traces[0].axis.doubt))
    responses = _by_response(traces)
    if not responses:
        raise BadInputError("it holds a coherence, but no frequency response")
    channels, rows = zip(*(_combine(name, parts) for name, parts in responses), strict=True)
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
    return FrequencyRecord(channels, frequencies_hz, values[:, order])


def _by_response(traces: list[Trace]) -> list[tuple[str, dict[str, Trace]]]:
    """Group the parts by what is left of their names, or else by their order."""
    found: dict[str, list[dict[str, Trace]]] = defaultdict(list)
    latest = None
    for trace in traces:
        words = name_key(trace.name).split("_")
        part = next((_PARTS[word] for word in words if word in _PARTS), None)
        if part is None:
            part = "phase" if to_si(_unit(trace) or "1").si_unit == "rad" else "magnitude"
        if part == "coherence":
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
    """The values in SI, and their unit. A pure ratio has none."""
    values = trace.read(0, trace.length)
    values = values.astype(np.complex128 if np.iscomplexobj(values) else np.float64)
    unit = _unit(trace)
    if unit and (decibels := _DECIBELS.fullmatch(unit)):
        values = 10 ** (values / (10 if trace.is_power else 20))
        unit = decibels[1] or None
    conversion = to_si(unit or "1")
    return None if conversion.si_unit == "1" else conversion.si_unit, values * conversion.factor


def _unit(trace: Trace) -> str | None:
    """As stated, or as the end of a name such as ``mag_db``."""
    suffix = name_key(trace.name).rpartition("_")[2]
    return trace.unit or (suffix if suffix in _UNIT_WORDS else None)
