import pint
import pytest

from boltwatch.records.errors import BadInputError
from boltwatch.records.units import convert, to_si

REGISTRY = pint.UnitRegistry()


@pytest.mark.parametrize(
    ("spelling", "pint_name", "si_unit"),
    [
        ("g", "standard_gravity", "m/s2"),
        ("G", "standard_gravity", "m/s2"),
        ("mg", "millistandard_gravity", "m/s2"),
        ("m/s²", "m/s**2", "m/s2"),
        ("M/S^2", "m/s**2", "m/s2"),
        ("m s⁻²", "m/s**2", "m/s2"),
        ("in/sec^2", "inch/s**2", "m/s2"),
        ("MM/S", "mm/s", "m/s"),
        ("µm/s", "um/s", "m/s"),
        ("nm", "nm", "m"),
        ("Pounds", "lbf", "N"),
        ("mV", "mV", "V"),
        ("ms", "ms", "s"),
        ("N·cm", "N*cm", "Nm"),
        ("lbf-in", "lbf*inch", "Nm"),
        ("ft lb", "lbf*ft", "Nm"),
        ("g/N", "standard_gravity/N", "(m/s2)/N"),
        ("(mm/s)/g", "mm/s/standard_gravity", "(m/s)/(m/s2)"),
        ("psi", "psi", "Pa"),
        ("MPa", "MPa", "Pa"),
        ("km/h", "km/hour", "m/s"),
    ],
)
def test_factors_agree_with_pint(spelling, pint_name, si_unit):
    conversion = to_si(spelling)

    assert conversion.si_unit == si_unit
    assert conversion.factor == pytest.approx(REGISTRY(pint_name).to_base_units().magnitude)


@pytest.mark.parametrize("unit", ["counts", "EU", "9**9**9**9", "m^99999999", "((("])
def test_an_unknown_unit_is_left_as_it_is(unit):
    assert (to_si(unit).si_unit, to_si(unit).factor) == (unit, 1)


@pytest.mark.parametrize(
    ("value", "unit", "wanted", "expected"),
    [
        (35, "cNm", "Nm", 0.35),
        (0.35, "nm", "Nm", 0.35),
        (68, "°F", "degC", 20),
        (293.15, "K", "degC", 20),
        (1.75, "kHz", "Hz", 1750),
    ],
)
def test_labels_convert_exactly(value, unit, wanted, expected):
    assert convert(value, unit, wanted) == expected


def test_a_unit_of_another_quantity_is_refused():
    with pytest.raises(BadInputError, match="'kN' cannot be converted to Nm"):
        convert(1, "kN", "Nm")
