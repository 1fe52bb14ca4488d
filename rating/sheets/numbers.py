"""Numbers as people write them, without guessing what a lone comma or point means."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from rating.sheets.cells import Cell, cell_text, quoted

_NOT_A_NUMBER = "is not a number. Write digits alone, as in 1250 or 12.5."
_SYMBOL = r"(?:[A-Z]{3}|[A-Z]{0,2}\$|[€£¥₹₩])"
_WRITTEN = re.compile(
    rf"(?P<sign>[-+−(])?\s*(?P<before>{_SYMBOL})?\s*(?P<inner>[-−(])?(?P<digits>[0-9.,][0-9.,'’\s]*?)"  # noqa: RUF001
    rf"(?P<power>[eE][-+]?[0-9]{{1,2}})?\s*(?P<after>%|{_SYMBOL})?\s*(?P<close>\))?"
)
_PLAIN = re.compile(r"[0-9]{1,20}(\.[0-9]{1,2})?")
_ONES = str.maketrans("23456789", "1" * 8)
_TWO_WAYS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_READINGS = {
    mark: re.compile(rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[{groups}'’\s][0-9]{{3}})+)(?:[{mark}]([0-9]*))?")  # noqa: RUF001
    for mark, groups in (".,", ",.")
}


@dataclass(frozen=True, slots=True)
class Written:
    number: Decimal
    symbol: str = ""  # A percent sign, a currency's sign or its code.


@dataclass(frozen=True, slots=True)
class Marks:
    """Which marks are known to separate decimals, and which thousands."""

    decimal: str = ""
    thousands: str = ""


POINT = Marks(decimal=".", thousands=",")
COMMA = Marks(decimal=",", thousands=".")
UNDECIDED = Marks()
TYPED = Marks(decimal=".")  # For forms, where the comma in 1,250 could mark either decimals or thousands.


def _decimal_mark(digits: str) -> str | None:
    """The mark that separates decimals, if the number itself shows it."""
    fits = [mark for mark, reading in _READINGS.items() if reading.fullmatch(digits)]
    return fits[0] if len(fits) == 1 else None


def marks_shown(cells: Iterable[Cell]) -> set[str]:
    # Which digits they are makes no difference, so a large column comes down to a few shapes.
    shapes = {cell.translate(_ONES).strip() for cell in cells if isinstance(cell, str) and len(cell) < 60}
    return {mark for match in map(_WRITTEN.fullmatch, shapes) if match and (mark := _decimal_mark(match["digits"]))}


def grouping_shown(cells: Iterable[Cell]) -> set[str]:
    """Returns the decimal marks that a column of whole numbers implies. There, 1.250 can only mean 1250."""
    found = (_TWO_WAYS.fullmatch(cell.strip(" -")) for cell in cells if isinstance(cell, str))
    return {"," if each[1] == "." else "." for each in found if each and not each[0].endswith("000")}


def decide_marks(shown: set[str], separator: str | None) -> Marks:
    if not shown:
        return POINT if separator == "," else UNDECIDED
    if shown == {"."}:
        return POINT
    return COMMA if shown == {","} else UNDECIDED


def read_number(cell: Cell, marks: Marks, *, below_1000: bool = False) -> Written:
    text = cell_text(cell).strip()
    if isinstance(cell, int | float | Decimal) or _PLAIN.fullmatch(text):
        return Written(Decimal(text))
    match = _WRITTEN.fullmatch(text) if len(text) < 60 else None
    if not match or (match["before"] and match["after"]):
        raise ValueError(f"{quoted(cell)} {_NOT_A_NUMBER}")
    digits = match["digits"]
    sign = match["sign"] or match["inner"] or "+"
    if two_ways := _TWO_WAYS.fullmatch(digits):
        mark = _resolve(two_ways[1], marks, below_1000, text)
    else:
        mark = _decimal_mark(digits) or "."
    reading = _READINGS[mark].fullmatch(digits)
    if not reading or not any(reading.groups()) or (sign == "(") != bool(match["close"]):
        raise ValueError(f"{quoted(cell)} {_NOT_A_NUMBER}")
    whole = re.sub(r"\D", "", reading[1])
    number = Decimal(f"{whole or 0}.{reading[2] or 0}{match['power'] or ''}")
    return Written(number if sign == "+" else -number, match["before"] or match["after"] or "")


def _resolve(mark: str, marks: Marks, below_1000: bool, text: str) -> str:
    if mark == marks.thousands:
        return "." if mark == "," else ","
    if mark == marks.decimal or below_1000:
        return mark
    whole, _, part = re.sub(r"[^0-9.,]", "", text).partition(mark)
    raise ValueError(
        f"'{text}' can be read two ways, and nothing else shows whether '{mark}' marks decimals or thousands. "
        f"Write {whole}{part} or {whole}{mark}{part}0."
    )
