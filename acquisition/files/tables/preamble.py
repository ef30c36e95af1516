"""The rate and the units that an instrument states among its settings."""

import re
from collections.abc import Sequence

from boltwatch.acquisition.files.signals.axes import stated_step_axis
from boltwatch.records.units import look_up_unit, to_si

_RATE = re.compile(
    r"\b(?:sampl\w*[ _](?:rate|frequency)|fs)\W+(?:(?P<before>k?Hz)\W+)?"
    r"(?P<rate>\d+(?:\.\d+|,\d\d?)?)(?(before)|\W*(?P<after>k?Hz))\W*$",
    re.IGNORECASE,
)
_STEP = re.compile(r"\bdt *= *(\d{1,9}(?:[.,]\d{1,20})?) *([mµu]?s)\b")
_SCOPE_STEP = re.compile(r"^(?:Sample Interval|Increment)\W+(\d(?:\.\d{1,20})?[eE]-\d\d?)\W*$")
"""Oscilloscopes give it in seconds, and with an exponent."""


def stated_rate_hz(lines: Sequence[str]) -> float | None:
    if stated := next(filter(None, map(_RATE.search, lines)), None):
        unit = stated["before"] or stated["after"]
        return float(stated["rate"].replace(",", ".")) * to_si(unit).factor or None
    steps = {step for line in lines for step in _STEP.findall(line)}
    steps |= {(step, "s") for line in lines for step in _SCOPE_STEP.findall(line)}
    if len(steps) != 1:
        return None
    written, unit = steps.pop()
    axis = stated_step_axis(written, to_si(unit).factor)
    return None if axis.doubt else axis.sample_rate_hz


def stated_units(lines: Sequence[str], direction: str) -> list[str]:
    """Those of a line such as ``Vertical Units,V,A``, in order."""
    line = next((line for line in lines if line.startswith(f"{direction} Units")), "")
    return [cell for cell in re.split(r"[,;\t]", line)[1:] if look_up_unit(cell)]
