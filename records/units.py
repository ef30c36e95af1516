"""Units as people write them, and their way to SI.

The spellings of this field are looked up, in any letter case. Pint, which takes 0.3 s to load,
is asked only about the rest.
"""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from boltwatch.records.errors import BadInputError

STANDARD_GRAVITY = 9.80665
_INCH_M = 0.0254
_POUND_FORCE_N = 4.4482216152605
_MAX_UNIT_LENGTH = 40


@dataclass(frozen=True)
class Conversion:
    """``value * factor + offset`` is in `si_unit`. Temperatures go to degrees Celsius."""

    si_unit: str
    factor: float = 1.0
    offset: float = 0.0


_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": _INCH_M, "ft": 12 * _INCH_M}
_FACTORS: dict[str, dict[str, float]] = {
    "s": {"s sec secs second seconds": 1, "ms msec": 1e-3, "us usec": 1e-6, "ns": 1e-9, "min": 60},
    "Hz": {"hz hertz": 1, "khz": 1e3, "rad/s": 1 / math.tau, "rpm cpm r/min rev/min 1/min": 1 / 60},
    "m": {**_LENGTHS, "mil mils": _INCH_M / 1000},
    "m/s": {f"{name}/s": size for name, size in _LENGTHS.items()} | {"ips": _INCH_M},
    "m/s2": {f"{name}/s2 {name}/s/s {name}s-2": size for name, size in _LENGTHS.items()}
    | {"g gs g's gn": STANDARD_GRAVITY, "mg": STANDARD_GRAVITY / 1e3, "gal": 1e-2},
    "N": {"n newton newtons": 1, "kn": 1e3, "lbf lb lbs pound pounds": _POUND_FORCE_N},
    "V": {"v volt volts": 1, "mv": 1e-3, "uv": 1e-6},
    "Pa": {"pa": 1, "kpa": 1e3},
    "Nm": {
        "nm": 1,
        "cnm ncm": 1e-2,
        "dnm": 0.1,
        "mnm nmm": 1e-3,
        "knm": 1e3,
        "lbfin inlbf lbin inlb inlbs": _POUND_FORCE_N * _INCH_M,
        "lbfft ftlbf lbft ftlb ftlbs": _POUND_FORCE_N * _INCH_M * 12,
        "ozin inoz ozfin": _POUND_FORCE_N * _INCH_M / 16,
        "kgfcm kgcm": STANDARD_GRAVITY / 100,
    },
    "rad": {"rad radian radians": 1, "deg degree degrees °": math.pi / 180},
    "dB": {"db": 1},
    "1": {"1 - ratio linear lin au": 1},
}
_SPELLINGS = {
    spelling: Conversion(si_unit, factor)
    for si_unit, factors in _FACTORS.items()
    for spellings, factor in factors.items()
    for spelling in spellings.split()
} | {
    spelling: Conversion("degC", factor, offset)
    for spellings, factor, offset in (
        ("degc °c oc c celsius", 1, 0),
        ("degf °f of f fahrenheit", 5 / 9, -160 / 9),
        ("k kelvin", 1, -273.15),
    )
    for spelling in spellings.split()
}
_POWER = re.compile(
    r"\(??(?P<above>\(.+?\)|[^()/]+?)[*^]*2(?:/s[*^]*(?P<below>[24]))?\)?(?P<density>/Hz)?",
    re.IGNORECASE,
)
_CYRILLIC = dict(
    zip(
        "с сек мс гц кгц м мм мкм н кн в мв дб".split(),  # noqa: RUF001, SIM905
        "s s ms hz khz m mm um n kn v mv db".split(),  # noqa: SIM905
        strict=True,
    )
)
_PINT_NAMES = {"m/s2": "m/s**2", "Nm": "N*m"}


def look_up_unit(unit: str) -> Conversion | None:
    """The conversion of a unit common in this field, or of a ratio of two such as ``g/N``."""
    spelling = unicodedata.normalize("NFKC", unit).casefold().replace("\N{MINUS SIGN}", "-")
    spelling = re.sub(r"[\s^*·⋅._()]|(?<=[a-z])-(?=[a-z])", "", spelling)
    spelling = spelling.replace("\N{GREEK SMALL LETTER MU}", "u").replace("/sec", "/s")
    spelling = re.sub("[\u0430-\u044f]+", lambda word: _CYRILLIC.get(word[0], word[0]), spelling)
    if spelling in _SPELLINGS:
        return _SPELLINGS[spelling]
    for slash in re.finditer("/", spelling):
        above = _SPELLINGS.get(spelling[: slash.start()])
        below = _SPELLINGS.get(spelling[slash.end() :])
        if above and below:
            return Conversion(ratio_unit(above.si_unit, below.si_unit), above.factor / below.factor)
    return None


def ratio_unit(above: str, below: str) -> str:
    if above == below:
        return "1"
    return "/".join(f"({unit})" if "/" in unit else unit for unit in (above, below))


def root_of_power(unit: str) -> Conversion | None:
    """How the square root of a value in ``g^2/Hz`` or ``(m/s²)²`` becomes SI, if it is one."""
    match = _POWER.fullmatch(unicodedata.normalize("NFKC", unit).replace(" ", ""))
    if match is None:
        return None
    above, below = match["above"], match["below"]
    root = look_up_unit(above + {None: "", "2": "/s", "4": "/s2"}[below])
    if root is None or root.si_unit not in ("m", "m/s", "m/s2", "N", "V", "Pa"):
        return None
    si_unit = ratio_unit(root.si_unit, "sqrt(Hz)") if match["density"] else root.si_unit
    return Conversion(si_unit, root.factor)


def split_ratio(unit: str | None, below: str | None = None) -> tuple[str | None, str | None]:
    """The reverse of `ratio_unit`, given what is known `below`. A velocity is no such ratio."""
    if unit == "1" and below:
        return below, below
    match = re.fullmatch(r"(?:\((.+?)\)|([^/]+))/(?:\((.+)\)|(?!s2?$)([^/]+))", unit or "")
    return (match[1] or match[2], match[3] or match[4]) if match else (unit, None)


def to_si(unit: str) -> Conversion:
    """How a signal in `unit` becomes SI. One in an unknown unit, such as counts, stays as it is."""
    return find_conversion(unit) or Conversion(unit)


@lru_cache(maxsize=256)
def find_conversion(unit: str) -> Conversion | None:
    """How a signal in `unit` becomes SI, or None if the unit is unknown."""
    if unit == "nm":  # Of a signal, this is a displacement and not a torque in lower case.
        return Conversion("m", 1e-9)
    return look_up_unit(unit) or _ask_pint(unit)


def convert(value: float, unit: str, wanted: str) -> float:
    """Return `value` in the `wanted` unit, or raise `BadInputError` if `unit` is not its kind."""
    target = to_si(wanted)
    source = look_up_unit(unit)
    if source is None or source.si_unit != target.si_unit:
        source = to_si(unit)
    if source.si_unit != target.si_unit:
        raise BadInputError(f"the unit {unit!r} cannot be converted to {wanted}")
    if source == target:
        return value
    converted = (value * source.factor + source.offset - target.offset) / target.factor
    return float(f"{converted:.12g}")  # So that 35 cNm and 0.35 Nm are the same label.


def _ask_pint(unit: str) -> Conversion | None:
    expression = unicodedata.normalize("NFKC", unit).replace("^", "").replace("**", "")
    # Pint evaluates arithmetic, so it is shown only names with one-digit powers.
    if len(unit) > _MAX_UNIT_LENGTH or not re.fullmatch(r"(?:[^\W\d]\d?|[ /*·()])+", expression):
        return None
    expression = re.sub(r"\bg(?![^\W\d])", "standard_gravity", expression)
    registry = _registry()
    try:
        quantity = registry.Quantity(1.0, re.sub(r"(\d)", r"**\1", expression)).to_base_units()
    except Exception:  # Its parser raises errors of many kinds, from several modules.
        return None
    for si_unit in ("s", "Hz", "m", "m/s", "m/s2", "N", "V", "Pa", "Nm"):
        if quantity.is_compatible_with(name := _PINT_NAMES.get(si_unit, si_unit)):
            return Conversion(si_unit, float(quantity.to(name).magnitude))
    return None  # Such as EU, which is no exa-enzyme-unit here.


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
