"""The cells that are particular to fares. Each is kept in the one spelling that `calculator.periods` reads."""

import re
from datetime import date
from typing import Any

from fares.airports import looks_like_airport
from fares.calculator.periods import SHORT_WEEKDAYS, SUNDAY, WEEKDAYS, MonthDay
from fares.calculator.rates import ANYWHERE, code_of
from fares.calculator.types import PASSENGER_TYPES
from rating.core.names import fold, split_list, tidy
from rating.sheets.cells import Cell, cell_text
from rating.sheets.dates import named_date, read_date
from rating.sheets.widgets import ChoiceWidget, ListWidget, Notation, PercentWidget, TextWidget, Widget

MAX_LIST_CHARACTERS = 30_000  # A workbook's cell holds little more.
MAX_STAY = {"d": 3_660, "m": 120}
_STAR = "*"
_DASH = "[-\u2010-\u2015]"


def _within_a_cell(text: str) -> str:
    if len(text) > MAX_LIST_CHARACTERS:
        raise ValueError(f"'{text[:30]}…' is longer than {MAX_LIST_CHARACTERS:,} characters.")
    return text


class NameWidget(TextWidget):
    """Spelt as it was typed, and in capitals in a row's key."""

    def key(self, value: Any) -> str:
        return code_of(value)


class PlaceWidget(NameWidget):
    """An airport's code or any other name."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        place = super().parse(cell, notation)
        if place == _STAR:
            raise ValueError(f"'{_STAR}' cannot stand for anywhere here. Name a place.")
        return code_of(place) if looks_like_airport(place) else place


class OrAnywhere(Widget):
    """For a column in which a blank is anywhere. People write * for that, as in a freight tariff."""

    def __init__(self, places: Widget) -> None:
        super().__init__()
        self._places = places

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return ANYWHERE if cell_text(cell).strip() == _STAR else self._places.parse(cell, notation)

    def key(self, value: Any) -> str:
        return self._places.key(value)


class RouteWidget(Widget):
    """Places in order. Spaces separate codes, but not the words of a name such as Friday Harbor or Del Mar."""

    place = PlaceWidget()

    def places(self, cell: Cell, notation: Notation) -> list[str]:
        names = []
        for part in split_list(_within_a_cell(cell_text(cell))):
            are_codes = all(map(looks_like_airport, part.split())) and not part.istitle()
            names += part.split() if are_codes else [part]
        if not names:
            raise ValueError(f"'{cell_text(cell)[:60]}' lists nothing.")
        return [self.place.parse(name, notation) for name in names]

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return ", ".join(self.places(cell, notation))


class PlacesWidget(RouteWidget):
    """Places in no order."""

    def places(self, cell: Cell, notation: Notation) -> list[str]:
        distinct = {code_of(place): place for place in super().places(cell, notation)}
        return [distinct[code] for code in sorted(distinct)]

    def key(self, value: Any) -> str:
        return ",".join(map(code_of, split_list(value)))


class PassengersWidget(ListWidget):
    def __init__(self) -> None:
        aliases = {"adults": "adult", "ADT": "adult", "children": "child", "CHD": "child", "CNN": "child"}
        aliases |= {"infants": "infant", "INF": "infant"}
        super().__init__(ChoiceWidget(*PASSENGER_TYPES, aliases=aliases), spaces=True)


class SurchargePercentWidget(PercentWidget):
    """May exceed 100, but so seldom that 1.5 is taken for 1.5%."""

    def limit(self, notation: Notation) -> int:
        return 999


class DaysWidget(Widget):
    choices = {name: name for name in SHORT_WEEKDAYS}
    multiple = True

    _RANGE = re.compile(rf" ?(?:{_DASH}|\.\.|\bto\b|\bthrough\b|\bthru\b) ?")
    # A timetable's seven places, such as 1.3.5.. or ----567.
    _TIMETABLE = re.compile("".join(f"[{day}._-]" for day in range(1, 8)))
    _NAMES = {
        f"{name.lower()}s"[:length]: weekday for weekday, name in enumerate(WEEKDAYS) for length in range(2, 11)
    } | {"weds": 2}

    def parse(self, cell: Cell, notation: Notation) -> Any:
        if isinstance(cell, date) or re.fullmatch(r"\d\d?/\d\d?/\d{2,4}", cell_text(cell).strip()):
            raise ValueError(f"'{cell}' is a date, which a spreadsheet makes of days like 1-5. Write Mon-Fri or 12345.")
        text = fold(_within_a_cell(cell_text(cell)))
        if text in ("daily", "all", "every day"):
            text = "1234567"
        elif self._TIMETABLE.fullmatch(text):
            text = re.sub(r"\D", "", text)
        parts = re.split(r"[,;/&+ ]|\band\b", self._RANGE.sub("-", text))
        found = [self._weekdays(part) for part in parts if part]
        if not found or not all(found):
            raise ValueError(
                f"'{cell_text(cell)[:60]}' is not days of the week. Write Fri Sat Sun, Fri-Sun or 567 (Monday is 1)."
            )
        return ", ".join(SHORT_WEEKDAYS[weekday] for weekday in sorted(set().union(*found)))

    def _weekdays(self, part: str) -> set[int]:
        if re.fullmatch("[1-7]{1,7}", part):
            return {int(digit) - 1 for digit in part}
        ends = [self._weekday(end) for end in part.split("-")]
        first, last = ends[0], ends[-1]
        # Mon-Mon could be one day or eight, and Mon-Wed-Fri three days or five.
        if first is None or last is None or len(ends) > 2 or len(set(ends)) < len(ends):
            return set()
        return {(first + step) % 7 for step in range((last - first) % 7 + 1)}

    def _weekday(self, word: str) -> int | None:
        return int(word) - 1 if re.fullmatch("[1-7]", word) else self._NAMES.get(word.removesuffix("."))


class DatesWidget(Widget):
    """Dates and ranges of dates."""

    _COMMA_BEFORE_YEAR = re.compile(r", ?(?=\d{4}(?![-/.]?\d))")
    _RANGE = re.compile(rf" ?(?:\.{{2,3}}|…|[\u2013\u2014]) ?| (?:{_DASH}|to|through) ", re.IGNORECASE)

    def parse(self, cell: Cell, notation: Notation) -> Any:
        parts = split_list(self._COMMA_BEFORE_YEAR.sub(" ", _within_a_cell(cell_text(cell))))
        if not parts:
            raise ValueError(f"'{cell_text(cell)[:60]}' lists nothing.")
        return _within_a_cell(", ".join(sorted({self._span(part, notation) for part in parts})))

    def _span(self, text: str, notation: Notation) -> str:
        ends = self._RANGE.split(text)
        if len(ends) > 2 or not all(ends):
            raise ValueError(f"'{text[:60]}' is not a range of dates. Write it as 2027-12-20..2027-12-31.")
        first, last = (read_date(end, notation.day_first) for end in (ends[0], ends[-1]))
        if last < first:
            raise ValueError(f"'{text}' ends before it starts.")
        return str(first) if first == last else f"{first}..{last}"


class MonthDayWidget(Widget):
    """A day of every year. Spreadsheets add a year to one as it is typed, so a year is passed over."""

    _NUMERIC = re.compile(r"(\d\d?)[-/.](\d\d?)\.?", re.ASCII)
    _LEAP_YEAR = 2000

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = tidy(cell_text(cell))[:60]
        advice = f"'{text}' is not a day of the year. Write it as Oct 1."
        if named := named_date(text):
            _, month, day = named
        elif isinstance(cell, str) and (numeric := self._NUMERIC.fullmatch(text)):
            month, day = sorted(map(int, numeric.groups()))
            if 0 < month < day <= 12:
                raise ValueError(
                    f"'{text}' can be read two ways. Write {MonthDay(month, day)} or {MonthDay(day, month)}."
                )
        elif len(re.findall(r"\d+", text)) >= 3:
            year, month, day = read_date(cell, notation.day_first).timetuple()[:3]
            if day == 1 and year in (1930, 1931):
                # What a day-first spreadsheet makes of 'Apr 30'.
                raise ValueError(f"'{text}' may have been typed as {MonthDay(month, year % 100)}. Write the day first.")
        else:
            raise ValueError(advice)
        try:
            date(self._LEAP_YEAR, month, day)
        except ValueError:
            raise ValueError(advice) from None
        return str(MonthDay(month, day))


class StayWidget(Widget):
    _LENGTH = re.compile(r"(\d{1,9})(?:\.0+)? ?(?:d|days?|nights?|(m|mos?|months?))?", re.ASCII)

    def __init__(self, *, sunday: bool) -> None:
        super().__init__()
        self.sunday = sunday

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text, shown = fold(cell_text(cell)), cell_text(cell).strip()[:60]
        if self.sunday and text in (SUNDAY, "sun", "su", "saturday night", "sat night"):
            return SUNDAY
        if not (length := self._LENGTH.fullmatch(text)):
            examples = "3d, 1m or sunday" if self.sunday else "30d or 3m"
            raise ValueError(f"'{shown}' is not a length of stay. Write it as {examples}.")
        count, unit = int(length[1]), "m" if length[2] else "d"
        if count > MAX_STAY[unit]:
            raise ValueError(f"'{shown}' is above the limit of {MAX_STAY[unit]}{unit}.")
        return f"{count}{unit}"
