"""Places in any country, and the other cells that contracts bring."""

import re
from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import Any

from freight.calculator.countries import DIGITS, NORTH_AMERICA, country_code, local_code, local_place, split_country
from freight.calculator.geography import abroad, postal_place
from freight.calculator.places import ANYWHERE, is_postal
from freight.calculator.units import UNITS
from freight.headers import CENTIMETRES, INCHES, KILOGRAMS, POUNDS
from freight.widgets import PlaceWidget, PostalCodeWidget, units_of
from rating.core.findings import SHOWN, Finding, warning
from rating.core.names import fold
from rating.sheets.cells import Cell, cell_text, quoted
from rating.sheets.widgets import ChoiceWidget, Notation, NumberWidget, TextWidget, Widget

_NUMERIC_RANGE = re.compile(r"([0-9]+) ?(?:[-\u2010-\u2015\u2212]|to|thru|through|\.\.) ?([0-9]+)", re.IGNORECASE)
_CROSSED_OUT = re.compile(r"([0-9]+)[x*]+", re.IGNORECASE)


class WorldPostalCodeWidget(PostalCodeWidget):
    """One end of a shipment, which may name its country."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = self._bare(cell, notation)
        named, local = split_country(text)
        country = named or notation.country
        if not abroad(country):
            code = super().parse(local if named else cell, notation)
            return f"{named}:{code}" if named else code
        code = local_code(country, local)
        if not code:
            raise ValueError(f"'{text}' is not a postal code of {country}.")
        # A text file does not say which of its cells were numbers, but few prefixes are only one digit short.
        short = DIGITS.get(country, 0) - len(code)
        if not named and (short > 0 if not isinstance(cell, str) else short == 1 and notation.from_file):
            advice = f"Write {code.zfill(DIGITS[country])} as text, or {country}:{code} for a prefix."
            raise ValueError(f"'{text}' is too short for {country}, and may have lost a leading zero. {advice}")
        return f"{named}:{code}" if named else code

    def survey(self, cells: Collection[Cell], notation: Notation) -> Iterable[tuple[Cell, Finding]]:
        return () if abroad(notation.country) else super().survey(cells, notation)


class WorldPlaceWidget(PlaceWidget):
    """A place that may name its country, in a book that may have one."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = self._bare(cell, notation)
        home = abroad(notation.country)
        country, local = split_country(text)
        if text == ANYWHERE or not (country or home):
            return super().parse(cell, notation)
        if local == ANYWHERE:
            return f"{country}:{ANYWHERE}"
        if country in NORTH_AMERICA:
            found = postal_place(f"{country}:{super().parse(local, notation)}", home)
            # It keeps its country even at home, because the book may be given another.
            return f"{country}:{found}" if found else text
        if ends := _NUMERIC_RANGE.fullmatch(local):
            local = "-".join(ends.groups())
        if found := local_place(country or home, _CROSSED_OUT.sub(r"\1", local) if local[:1].isdigit() else local):
            return f"{country}:{found}" if country else found
        if not any(map(str.isalpha, local)):
            advice = "Write one postal code or prefix, or a range of prefixes of one length with the lower first."
            raise ValueError(f"'{text}' is not a place in {country or home}. {advice}")
        return text

    def survey(self, cells: Collection[Cell], notation: Notation) -> Iterable[tuple[Cell, Finding]]:
        if not abroad(notation.country):
            yield from super().survey(cells, notation)
            return
        longest = max((len(text) for text in map(cell_text, cells) if text.isdigit()), default=0)
        doubtful = [cell for cell in cells if not isinstance(cell, str) and len(cell_text(cell)) == longest - 1]
        for cell in doubtful[:SHOWN]:
            detail = f"'{cell_text(cell)}' is a number, and shorter than others here, so it may have lost a zero."
            yield cell, warning(f"{detail} If so, format the column as text and restore it.")


class OptionalPlaceWidget(WorldPlaceWidget):
    """Reads a place that may be blank. Anywhere is stored as a blank, which adds nothing to the row's key."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        place = super().parse(cell, notation)
        return "" if place == ANYWHERE else place


class WorldZoneNameWidget(WorldPlaceWidget):
    """Reads a zone's name. Outside the US and Canada most short names are also places, so there any is allowed."""

    ranged = False

    def parse(self, cell: Cell, notation: Notation) -> Any:
        name = super().parse(cell, notation)
        is_abroad = abroad(notation.country) or split_country(name)[0]
        if name == ANYWHERE or (is_postal(name) and not is_abroad):
            raise ValueError(
                f"'{cell_text(cell)}' would be read as the place {name}. Put a word in it, as in 'Zone 1'."
            )
        return name


class DensityWidget(NumberWidget):
    """In kg per cubic metre a density can have a thousands mark. In lb per cubic foot it cannot."""

    _IMPERIAL = NumberWidget(maximum=999)

    def __init__(self) -> None:
        super().__init__(maximum=16_000)

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return super().parse(cell, notation) if notation.metric else self._IMPERIAL.parse(cell, notation)


class CountryWidget(Widget):
    def parse(self, cell: Cell, notation: Notation) -> Any:
        if code := country_code(text := cell_text(cell).strip()):
            return code
        raise ValueError(f"'{text[:60]}' is not a country's two-letter ISO code, such as DE or GB.")


class SeriesWidget(TextWidget):
    """The name of a series of diesel prices, kept in lower case and without spaces."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return fold(super().parse(cell, notation)).replace(" ", "-")[: self.max_length]


class UnitsWidget(ChoiceWidget):
    """Reads a shipment's units. It ignores a count of pieces or the book's own unit, which many files put here."""

    def __init__(self) -> None:
        super().__init__(*UNITS)

    def parse(self, cell: Cell, notation: Notation) -> Any:
        own = f"{KILOGRAMS}|{CENTIMETRES}" if notation.metric else f"{POUNDS}|in|{INCHES}"
        if re.fullmatch(f"[0-9.]+|{own}", cell_text(cell).strip(), re.IGNORECASE):
            return None
        try:
            return super().parse(cell, notation)
        except ValueError:
            meanings = " or ".join(f"{units.name} for {units.weight} and {units.side}" for units in UNITS.values())
            unit = units_of(notation).weight
            raise ValueError(f"{quoted(cell)} names a unit other than the book's {unit}. Write {meanings}.") from None


class FiguresWidget(Widget):
    """Codes, each with a number: 'lumper=149.10; toll=12'."""

    def __init__(self, number: NumberWidget) -> None:
        super().__init__()
        self._number = number

    def _pairs(self, cell: Cell) -> list[tuple[str, str, str]]:
        # A comma before a digit belongs to a number.
        parts = re.split(r"[;\n]|,(?![0-9])", cell_text(cell))
        return [part.strip().rpartition("=") for part in parts if part.strip()]

    def parse(self, cell: Cell, notation: Notation) -> Any:
        pairs = self._pairs(cell)
        if not all(code and figure for code, _, figure in pairs):
            raise ValueError(f"{quoted(cell)} is not a list of codes and numbers, such as code=12; other=3.50.")
        return tuple((code.strip(), self._number.parse(figure, notation)) for code, _, figure in pairs)

    def marks(self, cells: Collection[Cell]) -> set[str]:
        return self._number.marks([figure for cell in cells for _, _, figure in self._pairs(cell)])

    def text(self, value: Iterable[tuple[str, Decimal]], notation: Notation) -> str:
        return "; ".join(f"{code}={self._number.text(figure, notation)}" for code, figure in value)
