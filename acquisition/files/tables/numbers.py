"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from boltwatch.records.errors import BadInputError
from boltwatch.records.units import convert, look_up_unit

_NO_VALUE = frozenset(
    {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "nan", "na", "n/a", "#n/a"}
)
_NUMBER = re.compile(
    r"(?P<sign>[-+(]?) ?(?P<digits>[.,]?\d(?:[\d.,]|[ '](?=\d{3}(?!\d)))*)"
    r"(?P<power>[eE][-+]?\d+)?(?P<closing>[-)]?) ?(?P<unit>[^\d\s].{0,20})?"
)
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?")
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([., '])\d{3})(?:\1\d{3})*")


def is_blank(cell: str) -> bool:
    return cell.casefold() in _NO_VALUE or cell.casefold() in ("none", "null")


def is_number(cell: str) -> bool:
    return (_PLAIN.fullmatch(cell) or _match_number(cell)) is not None


@dataclass(frozen=True)
class NumberStyle:
    """How one table writes numbers. It matters only for the likes of ``1,234`` and ``1.234``."""

    decimal_mark: str = "."
    groups_thousands: bool = False

    @classmethod
    def of(cls, cells: Iterable[str], separator: str | None) -> Self:
        """Learn the style from the cells that can be read in only one way."""
        numbers = [match["digits"] for cell in cells if (match := _match_number(cell))]
        marks = [_decimal_mark(digits) for digits in numbers if not _EITHER_MARK.fullmatch(digits)]
        commas, points = marks.count(","), marks.count(".")
        if commas == points == 0 and separator != ",":
            commas, points = (sum(mark in digits for digits in numbers) for mark in ",.")
        grouped = any("," in digits and "." in digits for digits in numbers)
        return cls("," if commas > points else ".", grouped)

    def parse(self, cell: str, unit: str | None = None) -> float:
        """Return the cell's value in its column's `unit`; NaN where it has none."""
        if self.decimal_mark == "." and _PLAIN.fullmatch(cell):
            return float(cell)
        if is_blank(cell):
            return math.nan
        match = _match_number(cell)
        if match is None:
            if cell.casefold().lstrip("+-") in ("inf", "infinity"):
                return float(cell)
            raise BadInputError(f"{cell[:40]!r} is not a number")
        value = float(self._plain_digits(match["digits"]) + (match["power"] or ""))
        if match["sign"] in ("-", "(") or match["closing"]:
            value = -value
        if match["unit"] is None:
            return value
        if unit is None:
            raise BadInputError(f"{cell!r} has a unit: put it in the heading, in brackets")
        return convert(value, match["unit"], unit)

    def _plain_digits(self, digits: str) -> str:
        mark = _decimal_mark(digits)
        if _EITHER_MARK.fullmatch(digits) and mark != self.decimal_mark:
            if not self.groups_thousands:
                raise BadInputError(
                    f"{digits!r} could have decimals or thousands: write numbers without "
                    "thousands separators, and with one decimal mark throughout"
                )
            mark = None
        whole, _, fraction = digits.rpartition(mark) if mark else (digits, "", "")
        return re.sub(r"\D", "", whole) + "." + re.sub(r"\D", "", fraction)


def _match_number(cell: str) -> re.Match[str] | None:
    text = unicodedata.normalize("NFKC", cell)
    match = _NUMBER.fullmatch(re.sub("[\N{MINUS SIGN}\N{EN DASH}]", "-", text))
    if match is None or (match["sign"] == "(") != (match["closing"] == ")"):
        return None
    digits, mark = match["digits"], _decimal_mark(match["digits"])
    whole = digits.rpartition(mark)[0] if mark else digits
    if whole and not (whole.isdigit() or _GROUPED.fullmatch(whole)):  # A date, or two numbers.
        return None
    return match if match["unit"] is None or look_up_unit(match["unit"]) else None


def _decimal_mark(digits: str) -> str | None:
    marks = re.findall("[.,]", digits)
    return marks[-1] if marks and marks.count(marks[-1]) == 1 else None
