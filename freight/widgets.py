"""Places, classes, weights and break headers as carriers write them."""

import re
from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import Any

from freight.calculator.places import ANYWHERE, bounds, is_postal, postal_code
from freight.calculator.types import CLASS_NAMES, CLASSES, MAX_DIESEL_PRICE, MAX_WEIGHT, NOT_A_CLASS
from freight.calculator.units import IMPERIAL, METRIC, Units
from freight.headers import KILOGRAMS
from rating.core.findings import SHOWN, Finding, fault, notice, warning
from rating.core.names import counted, fold, tidy
from rating.sheets.cells import Cell, CellRange, cell_text, quoted
from rating.sheets.widgets import BreakWidget, MoneyWidget, Notation, NumberWidget, TextWidget, Widget

_DASH = r"[-\u2010-\u2015\u2212]"
_END = r"[0-9]{1,5}|[a-z][0-9][a-z](?: ?[0-9][a-z][0-9])?"
_RANGE = re.compile(rf"({_END}) ?(?:{_DASH}|to|thru|through|\.\.) ?({_END})", re.IGNORECASE | re.ASCII)
# A whole number as exports write it, or a prefix with the rest of the code crossed out.
_PADDED = re.compile(r"([0-9]+)\.0+|([0-9]{3})(?:xx|\*\*?)", re.IGNORECASE)
_ZIP_PLUS_FOUR = re.compile(r"([0-9]{4,5})-?[0-9]{4}")
_SHORT = re.compile(r"[0-9]{1,2}|[0-9]{4}")
_NO_NAME = re.compile(r"[\W\d_]+")
_LOWEST_ZIP = "501"
_PLAIN = Notation()
_MOST_PALLETS = 30


def units_of(notation: Notation) -> Units:
    return METRIC if notation.metric else IMPERIAL


def _with_zeros(digits: str) -> str:
    """Restores the zeros that a spreadsheet dropped: '2134' was a ZIP code, and '21' a prefix."""
    if not _SHORT.fullmatch(digits):
        return digits
    return digits.zfill(5 if len(digits) == 4 else 3)


class PostalCodeWidget(TextWidget):
    """One end of a shipment."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = self._bare(cell, notation)
        if code := postal_code(_with_zeros(*self._ends(text))):
            return code
        raise ValueError(f"'{text}' is not a US or Canadian postal code, or the first three characters of one.")

    def key(self, value: Any) -> str:
        return str(value) if is_postal(value) else fold(value)

    def _bare(self, cell: Cell, notation: Notation) -> str:
        text: str = super().parse(cell, notation).removeprefix("'")
        padded = _PADDED.fullmatch(text)
        return (padded[1] or padded[2]) if padded else text

    def _ends(self, text: str) -> Iterable[str]:
        """The codes in a cell, as they were written."""
        long = _ZIP_PLUS_FOUR.fullmatch(text)
        return [long[1] if long else text]

    def survey(self, cells: Collection[Cell], notation: Notation) -> Iterable[tuple[Cell, Finding]]:
        numbers: dict[str, Cell] = {}
        read: dict[Cell, str] = {}
        for cell in cells:
            try:
                read[cell] = self.parse(cell, notation)
            except ValueError:
                continue
            if cell_text(cell).strip().endswith(("x", "X", "*")):
                continue
            for end in filter(str.isdigit, self._ends(self._bare(cell, notation))):
                numbers.setdefault(end, cell)
        short = list(dict.fromkeys(cell for digits, cell in numbers.items() if _SHORT.fullmatch(digits)))
        if short:
            others = f", and {counted(len(short) - 1, 'other')} likewise" if short[1:] else ""
            detail = f"Leading zeros were lost: '{cell_text(short[0])}' was read as {read[short[0]]}{others}."
            yield short[0], notice(detail)
        if any(len(digits) > 3 for digits in numbers):
            three = {digits: cell for digits, cell in numbers.items() if len(digits) == 3 and digits[0] != "0"}
            yield from self._doubts(three, bool(short))

    def _doubts(self, three_digits: dict[str, Cell], lost_zeros: bool) -> Iterable[tuple[Cell, Finding]]:
        """Refuses three-digit cells that may be ZIP codes which lost two zeros, and not prefixes."""
        if lost_zeros or min(three_digits, default="") >= _LOWEST_ZIP:
            for digits, cell in three_digits.items():
                if digits >= _LOWEST_ZIP:
                    detail = f"'{digits}' may be the ZIP code 00{digits} without its zeros, or a prefix."
                    yield cell, fault(f"{detail} Write 00{digits} or {digits}xx.")


class PlaceWidget(PostalCodeWidget):
    """A postal code, a prefix, a range of either, a zone's name, or * for anywhere."""

    ranged = True

    def _doubts(self, three_digits: dict[str, Cell], lost_zeros: bool) -> Iterable[tuple[Cell, Finding]]:
        doubtful = [
            (digits, cell)
            for digits, cell in three_digits.items()
            # A number cell loses its zeros even if no other cell shows it.
            if lost_zeros or (not isinstance(cell, str) and digits >= _LOWEST_ZIP)
        ]
        for digits, cell in sorted(doubtful, key=lambda entry: entry[0] < _LOWEST_ZIP)[:SHOWN]:
            detail = f"'{digits}' was read as a prefix, but in this column it may have been the ZIP code 00{digits}."
            yield cell, warning(f"{detail} If so, format the column as text and restore the zeros.")

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = self._bare(cell, notation)
        if code := postal_code(_with_zeros(text)):
            return code
        if ends := _RANGE.fullmatch(text):
            return self._range(text, *(postal_code(_with_zeros(end)) or "" for end in ends.groups()))
        if text != ANYWHERE and (not text or _NO_NAME.fullmatch(text)):
            raise ValueError(
                f"'{text}' is not a place. Write one postal code (27606), prefix (276), range (270-289), zone, or *."
            )
        return text

    def _ends(self, text: str) -> Iterable[str]:
        if code := postal_code(text):
            return [code]
        ends = _RANGE.fullmatch(text)
        return ends.groups() if ends else [text]

    @staticmethod
    def _range(text: str, first: str, last: str) -> str:
        if len(first) != len(last) or first.isdigit() != last.isdigit():
            raise ValueError(
                f"'{text}' has ends of two kinds. Write both in full (00600-02799) or as prefixes (006-027)."
            )
        if bounds(first) > bounds(last):
            raise ValueError(f"'{text}' runs backwards. Put the lower end first.")
        return f"{first}-{last}"


class ClassWidget(Widget):
    choices = {name: name for name in CLASSES}
    _WRITTEN = re.compile(r"(?:class|cl|c)? ?([0-9]{1,4}(?:[.,][0-9]{1,4})?)")

    def parse(self, cell: Cell, notation: Notation) -> Any:
        found = self._WRITTEN.fullmatch(fold(cell_text(cell)))
        name = CLASS_NAMES.get(Decimal(found[1].replace(",", "."))) if found else None
        if name:
            return name
        raise ValueError(f"{quoted(cell)} {NOT_A_CLASS}")

    def cell(self, value: Any, notation: Notation) -> Decimal:
        return Decimal(value)


class MeasureWidget(NumberWidget):
    """A weight or a length, with or without its unit, to as many decimals as a conversion leaves."""

    def __init__(self, imperial: str, metric: str, *, maximum: int) -> None:
        super().__init__(places=9, maximum=maximum)
        self._imperial, self._metric, self._either = (
            re.compile(rf"(?<=[0-9]) ?(?:{unit})\.?$", re.IGNORECASE)
            for unit in (imperial, metric, f"{imperial}|{metric}")
        )

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return super().parse(self._number(cell, self._metric if notation.metric else self._imperial), notation)

    def marks(self, cells: Collection[Cell]) -> set[str]:
        return super().marks([self._number(cell, self._either) for cell in cells])

    def _number(self, cell: Cell, unit: re.Pattern[str]) -> Cell:
        return unit.sub("", cell.strip()) if isinstance(cell, str) else cell


class WeightBreakWidget(BreakWidget):
    usual_weights = (0, 500, 1000, 2000, 5000, 10000)

    _POUNDS = r"[0-9]{1,3}(?:[,.'][0-9]{3})+|[0-9]{1,10}"
    _LB = r"(?:lbs?\.?|pounds|#)"
    _HEADER = re.compile(
        rf"(?:m|from|>=|≥)?(?P<number>{_POUNDS})(?:\.00?)?(?P<unit>cwt|[cmk])?"
        rf"\+?{_LB}?(?:\+|andup|andover|(?:{_DASH}|to)(?:{_POUNDS}){_LB}?)?"
    )
    _LIGHTEST = re.compile(rf"ltl|lt?5c(?:wt)?|l500|min-499|(?:<|under|lessthan)500{_LB}?")
    _TIMES = {None: 1, "c": 100, "cwt": 100, "m": 1000, "k": 1000}

    def weight_of(self, header: str, notation: Notation = _PLAIN) -> int | None:
        text = re.sub(r"[\s_()\[\]]", "", fold(header))
        if notation.metric:
            if re.search(self._LB, text):
                return None
            text = re.sub(KILOGRAMS, "lb", text)  # The patterns know one unit, and only pass over it.
        if self._LIGHTEST.fullmatch(text):
            return 0
        found = self._HEADER.fullmatch(text)
        if not found:
            return None
        pounds = int(re.sub(r"\D", "", found["number"])) * self._TIMES[found["unit"]]
        return pounds if pounds <= MAX_WEIGHT else None

    def doubt(self, weights: Collection[int], titles: str) -> str | None:
        listed = ", ".join(map(str, sorted(weights)))
        if len([weight for weight in weights if 0 < weight <= _MOST_PALLETS]) > 1 and max(weights) <= _MOST_PALLETS:
            return f"The headers {listed} look like counts of pallets, but are read as weights, with rates by weight."
        says_upper = 0 not in weights and re.search(
            r"\b(up to|max\w*\.? weight|not over)\b(?! \d)", titles, re.IGNORECASE
        )
        if says_upper or any(weight % 50 == 49 for weight in weights):
            return (
                f"The headers {listed} look like each break's highest weight, but are read as its lowest, "
                "so each rate would apply one break late. Map each header to its lowest weight, the first to 0."
            )
        return None

    def label_of(self, weight: int, notation: Notation) -> str:
        return f"{weight:,} {units_of(notation).weight}"


def diesel_widget(zero: str | None = None) -> MoneyWidget:
    return MoneyWidget(places=4, maximum=MAX_DIESEL_PRICE, zero=zero)


class WeeklyPriceWidget(MoneyWidget):
    """Published series mark a week that has no price in several ways."""

    def __init__(self) -> None:
        super().__init__(places=4, maximum=MAX_DIESEL_PRICE, zero="Leave out a week that has no price.")

    def parse(self, cell: Cell, notation: Notation) -> Any:
        is_gap = notation.from_file and cell_text(cell).strip() in (".", "-", "--", "NA", "W")
        return None if is_gap else super().parse(cell, notation)


class FuelBandWidget(MoneyWidget):
    """Reads a band's lowest price, alone or as the start of a range. A band ends where the next one starts."""

    ranged = True
    upper_headers = ("but less than", "less than", "to", "up to", "but not more than", "not over", "through", "max")
    _PRICE = r"[$€£]? ?[0-9.,]+ ?[$€£]?"
    _FORMS = [
        re.compile(form, re.IGNORECASE)
        for form in (
            rf"(?:from |at least )?(?P<low>{_PRICE}) ?(?:{_DASH}|to|thru|through|but less than) ?(?P<high>{_PRICE})",
            rf"(?P<low>{_PRICE}) ?(?:\+|{_DASH}|(?:and|or|&) (?:up|over|above|more|higher))",
            rf"(?:>=|≥|from|at least) ?(?P<low>{_PRICE})",
            rf"(?:<=?|≤|under|below|less than|up to) ?(?P<high>{_PRICE})",
            rf"(?P<high>{_PRICE}) ?(?:and|or|&) (?:under|below|less|lower)",
        )
    ]
    _OPEN_END = re.compile(r"(?:(?:and|or|&) )?(?:up|over|above|more|higher)|[-+]", re.IGNORECASE)

    def __init__(self) -> None:
        super().__init__(places=4, maximum=MAX_DIESEL_PRICE)

    def _ends(self, cell: Cell) -> tuple[Cell, Cell]:
        if isinstance(cell, CellRange):
            return cell.low or "0", "" if self._OPEN_END.fullmatch(cell_text(cell.high).strip()) else cell.high
        for form in self._FORMS if isinstance(cell, str) else ():
            if found := form.fullmatch(tidy(str(cell))):
                return found.groupdict().get("low", "0"), found.groupdict().get("high", "")
        return cell, ""

    def _range(self, cell: Cell, notation: Notation) -> tuple[Decimal, Decimal | None]:
        low, high = self._ends(cell)
        start = super().parse(low, notation)
        end = None if high == "" else super().parse(high, notation)
        if end is not None and end < start:
            raise ValueError(f"{quoted(cell)} runs backwards. Put the lower price first.")
        return start, end

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return self._range(cell, notation)[0]

    def marks(self, cells: Collection[Cell]) -> set[str]:
        return super().marks([end for cell in cells for end in self._ends(cell)])

    def end_of(self, cell: Cell, notation: Notation) -> Decimal | None:
        return self._range(cell, notation)[1]
