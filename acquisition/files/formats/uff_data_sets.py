"""The data sets 58, 58b and 164 of a Universal File, as the format lays them out.

pyuff decodes every header as UTF-8, and refuses Fortran's D exponents and single-precision
abscissas beside double-precision values, all of which the format allows.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.text import encoding_of
from boltwatch.records.errors import BadInputError

_LINE_END = rb"(?:\r\n|\n|\r)"
_OPENING = re.compile(rb"-1 *" + _LINE_END + rb" *(\d+)([bB]?)([^\r\n]*)" + _LINE_END)
_CLOSING = re.compile(rb"[\r\n] {0,4}-1 *(?:[\r\n\x1a\0]|\Z)")
_BINARY_CLOSING = re.compile(rb"    -1 *(?:[\r\n]|[\x1a\0]*\Z)")
_HEADER = re.compile(rb"(?:[^\r\n]*+" + _LINE_END + rb"){11}")
_AS_EXPONENT = bytes.maketrans(b"edD,", b"EEE.")
_COMPLEX_TYPES, _DOUBLE_TYPES = (5, 6), (4, 6)
_DEC_AND_IBM_FLOATS = (1, 3)
_MOST_PADDING = 5
"""Some analysers fill the last line of six values with zeros."""


@dataclass(frozen=True)
class UnitSystem:
    code: int
    per_metre: float
    per_newton: float


@dataclass(frozen=True)
class Quantity:
    """What lies along one of a function's axes."""

    code: int
    unit: str

    @classmethod
    def of(cls, line: str) -> Self:
        return cls(_integer(line[:10]), _label(line[46:]))


@dataclass(frozen=True)
class Point:
    name: str
    node: int
    direction: int

    @classmethod
    def of(cls, fields: str) -> Self:
        return cls(_label(fields[:11]), _integer(fields[11:21]), _integer(fields[21:25]))


@dataclass(frozen=True, eq=False)
class Function:
    titles: tuple[str, ...]
    """The five ID lines. The third is usually the date."""
    kind: int
    version: int
    response: Point
    reference: Point
    abscissa: Quantity
    ordinate: Quantity
    denominator: Quantity
    start: float
    step: float
    places: NDArray[np.float64] | None
    """The abscissa of each value, unless they are evenly spaced."""
    values: NDArray[Any]
    system: UnitSystem | None


def read_functions(content: bytes, code_page: str | None) -> list[Function]:
    """Each has the unit system that was last stated before it, or else the file's first."""
    sets = list(_data_sets(content))
    system = next((_unit_system(body) for kind, _, body in sets if kind == 164), None)
    headers = [_header(body) for kind, _, body in sets if kind == 58]
    encoding = encoding_of(b"".join(headers).replace(b"\0", b" "), code_page)
    functions = []
    for kind, binary_form, body in sets:
        if kind == 164:
            system = _unit_system(body)
        elif kind == 58:
            header = _header(body)
            lines = [
                line.decode(encoding, "replace").replace("\0", " ") for line in header.splitlines()
            ]
            functions.append(_function(lines, bytes(body[len(header) :]), binary_form, system))
    return functions


def _data_sets(content: bytes) -> Iterator[tuple[int, list[int] | None, memoryview]]:
    """Each one's number, what its first line says of its binary form if any, and its body."""
    position = 0
    while opening := _OPENING.search(content, position):
        closing = (_BINARY_CLOSING if opening[2] else _CLOSING).search(content, opening.end() - 1)
        if closing is None:
            break
        binary_form = [int(field) for field in opening[3].split()[:2]] if opening[2] else None
        end = closing.start() + (not opening[2])
        yield int(opening[1]), binary_form, memoryview(content)[opening.end() : end]
        position = closing.end()
    if opening or position == 0 or b"-1" in content[position:]:
        raise BadInputError(
            "it is cut off (truncated), or not a UFF file: its last data set has no closing -1"
        )


def _header(body: memoryview) -> bytes:
    header = _HEADER.match(body)
    if header is None:
        raise ValueError("a data set 58 has fewer than its 11 lines of header")
    return header[0]


def _unit_system(body: memoryview) -> UnitSystem:
    first_line, *factors = bytes(body).splitlines()
    per_metre, per_newton = _numbers(b" ".join(factors))[:2]
    return UnitSystem(int(first_line[:10]), per_metre, per_newton)


def _function(
    lines: list[str], data: bytes, binary_form: list[int] | None, system: UnitSystem | None
) -> Function:
    titles, identity, form = tuple(map(_label, lines[:5])), lines[5], lines[6]
    value_type, announced, is_even = (_integer(form[at : at + 10]) for at in (0, 10, 20))
    start, step = (float(_numbers(form[at : at + 13].encode()).sum()) for at in (30, 43))
    if value_type not in (2, 4, 5, 6):
        raise ValueError(f"a data set 58 has the unknown type of value {value_type}")
    width = (not is_even) + 1 + (value_type in _COMPLEX_TYPES)
    if binary_form is None:
        numbers = _numbers(data)
    else:
        numbers = _binary_numbers(
            data, binary_form, value_type in _DOUBLE_TYPES, width, announced, bool(is_even)
        )
    rows = numbers[: len(numbers) // width * width].reshape(-1, width)
    surplus = rows[announced:, int(not is_even) :]
    if len(rows) < announced or len(surplus) > _MOST_PADDING or surplus.any():
        raise BadInputError(
            f"its header contradicts its data: {titles[0] or 'a function'!r} announces "
            f"{announced:,} values and holds {len(rows):,}, so it is cut off (truncated) or damaged"
        )
    rows = rows[:announced]
    return Function(
        titles,
        kind=_integer(identity[:5]),
        version=_integer(identity[15:20]),
        response=Point.of(identity[30:55]),
        reference=Point.of(identity[55:80]),
        abscissa=Quantity.of(lines[7]),
        ordinate=Quantity.of(lines[8]),
        denominator=Quantity.of(lines[9]),
        start=start,
        step=step,
        places=None if is_even else rows[:, 0],
        values=rows[:, -2] + 1j * rows[:, -1] if value_type in _COMPLEX_TYPES else rows[:, -1],
        system=system,
    )


def _numbers(text: bytes) -> NDArray[np.float64]:
    """Fields that are filled to their width have no space between them."""
    text = text.translate(_AS_EXPONENT).replace(b"-", b" -").replace(b"E -", b"E-")
    text = re.sub(rb"(E[-+]\d\d\d??)(?=\+?\d\.)", rb"\1 ", text).strip()
    return np.fromstring(text, sep=" ") if text else np.empty(0)


def _binary_numbers(
    data: bytes, form: list[int], is_double: bool, width: int, rows: int, is_even: bool
) -> NDArray[np.float64]:
    """The count of bytes in the header is often wrong, and a line end may follow the last."""
    if form[1] in _DEC_AND_IBM_FLOATS:
        raise BadInputError("its numbers are not in the IEEE format: export it as ASCII UFF")
    order = "<" if form[0] == 1 else ">"
    types = [f"{order}f{8 if is_double else 4}"] * width
    # The format has abscissas in single precision, but pyuff writes them as wide as the values.
    if not is_even and len(data) < 8 * width * rows:
        types[0] = f"{order}f4"
    row = np.dtype([(f"field {number}", kind) for number, kind in enumerate(types)])
    table = np.frombuffer(data, row, len(data) // row.itemsize)
    return np.column_stack([table[name] for name in row.names or ()]).astype(np.float64).ravel()


def _integer(field: str) -> int:
    return int(field.strip() or 0)


def _label(field: str) -> str:
    return "" if field.strip().upper() == "NONE" else field.strip()
