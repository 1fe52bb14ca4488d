"""The cells that are particular to fares. Each is kept in the one spelling that `calculator.periods` reads."""

import re
from contextlib import suppress
from datetime import date, time
from typing import Any

from fares.airports import looks_like_airport
from fares.calculator.party import ADULT, CHILD, INFANT, type_order, word_of
from fares.calculator.periods import SHORT_WEEKDAYS, SUNDAY, WEEKDAYS, Hours, MonthDay
from fares.calculator.places import ANYWHERE, code_of, is_country
from fares.calculator.rates import EXTRAS
from rating.core.names import fold, split_list, tidy
from rating.sheets.cells import Cell, cell_text
from rating.sheets.dates import named_date, read_date
from rating.sheets.widgets import ListWidget, Notation, PercentWidget, TextWidget, Widget

MAX_LIST_CHARACTERS = 30_000  # A workbook's cell holds little more.
MAX_STAY = {"d": 3_660, "m": 120}
_STAR = "*"
_DASH = "[-\u2010-\u2015]"


def _within_a_cell(text: str) -> str:
    if len(text) > MAX_LIST_CHARACTERS:
        raise ValueError(f"'{text[:30]}…' is longer than {MAX_LIST_CHARACTERS:,} characters.")
    return text


class NameWidget(TextWidget):
    """Reads a name. It is stored as it was typed, and put in capitals in a row's key."""

    def key(self, value: Any) -> str:
        return code_of(value)


class PlaceWidget(NameWidget):
    """An airport's code, a country as GB:*, or any other name."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        place = super().parse(cell, notation)
        if place == _STAR:
            raise ValueError(f"'{_STAR}' cannot stand for anywhere here. Name a place.")
        return code_of(place) if looks_like_airport(place) or is_country(place) else place


class OrAnywhere(Widget):
    """Reads a column in which a blank means anywhere. It takes * for that too, as freight tariffs do."""

    def __init__(self, places: Widget) -> None:
        super().__init__()
        self._places, self.is_list = places, places.is_list

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return ANYWHERE if cell_text(cell).strip() == _STAR else self._places.parse(cell, notation)

    def key(self, value: Any) -> str:
        return self._places.key(value)


def _is_a_code(word: str) -> bool:
    """Tells whether a word looks like a code, such as MIA, GB:* or Z1."""
    return looks_like_airport(word) or is_country(word) or bool(re.fullmatch(r"[A-Z]\d{1,2}", word))


class RouteWidget(Widget):
    """Places in order. Spaces separate codes, but not the words of a name such as Friday Harbor or Del Mar."""

    place = PlaceWidget()
    is_list = True

    def places(self, cell: Cell, notation: Notation) -> list[str]:
        names = []
        for part in split_list(_within_a_cell(cell_text(cell))):
            are_codes = all(map(_is_a_code, part.split())) and not (part.istitle() and part.replace(" ", "").isalpha())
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


class WordWidget(TextWidget):
    """A name that requests and lists use, kept as one word in lower case."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        word = word_of(super().parse(cell, notation))
        if re.search("[,;]", word):
            raise ValueError(f"'{cell_text(cell).strip()[:60]}' is a list. Give each its own row.")
        return word


class PassengerTypeWidget(WordWidget):
    _BUILT_IN = {"adults": ADULT, "adt": ADULT, "infants": INFANT, "inf": INFANT} | dict.fromkeys(
        ("children", "chd", "cnn"), CHILD
    )

    def parse(self, cell: Cell, notation: Notation) -> Any:
        word = super().parse(cell, notation)
        return self._BUILT_IN.get(word, word)


class FarePassengerWidget(PassengerTypeWidget):
    """Reads a fare's type of passenger. An adult is stored as a blank."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        word = super().parse(cell, notation)
        return "" if word == ADULT else word


class PassengersWidget(ListWidget):
    def __init__(self) -> None:
        super().__init__(PassengerTypeWidget(), spaces=True)

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return ", ".join(sorted(split_list(super().parse(cell, notation)), key=type_order))


class CountedWidget(Widget):
    """Reads a list with counts and perhaps sizes, such as '2 senior, youth' or 'car 18, 2 x bag'."""

    _ITEM = re.compile(r"(?:(\d{1,3}) ?[x\u00d7*]? )?(.+?)(?: ?[ :=(] ?(\d+(?:\.\d+)?)\)?)?", re.ASCII)

    def __init__(self, example: str) -> None:
        super().__init__()
        self._example = example

    def items(self, text: str) -> list[tuple[str, str | None, str | None]]:
        """Splits the list into names, each with the number before it and the number after it."""
        items = []
        for part in split_list(_within_a_cell(text)):
            item = self._ITEM.fullmatch(part)
            # A number by itself may be the rest of a decimal comma.
            if not item or not any(map(str.isalpha, item[2])):
                raise ValueError(f"'{text[:60]}' cannot be read. Write it as {self._example}.")
            items.append((item[2], item[1], item[3]))
        return items

    def parse(self, cell: Cell, notation: Notation) -> Any:
        self.items(text := cell_text(cell))
        return ", ".join(split_list(text))


class TaxBaseWidget(Widget):
    """Tax codes, and the word extras. Spaces separate short codes, but not the words of a name such as City tax."""

    _SHORT = re.compile(rf"[A-Z\d]{{1,4}}|(?i:{EXTRAS})")

    def parse(self, cell: Cell, notation: Notation) -> Any:
        names = []
        for part in split_list(_within_a_cell(cell_text(cell)).replace(" + ", ",")):
            names += part.split() if all(map(self._SHORT.fullmatch, part.split())) else [part]
        if not names:
            raise ValueError(f"'{cell_text(cell)[:60]}' lists nothing.")
        codes = {code_of(NameWidget().parse(name, notation)): name for name in names}
        return ", ".join(EXTRAS if fold(code) == EXTRAS else codes[code] for code in sorted(codes))


class HoursWidget(Widget):
    _RANGE = re.compile(rf" ?(?:{_DASH}|\.\.|\bto\b) ?")
    _TIME = re.compile(r"(\d\d?)(?:[:.h]?([0-5]\d))? ?(am|pm)?", re.ASCII)

    def parse(self, cell: Cell, notation: Notation) -> Any:
        parts = split_list(fold(_within_a_cell(cell_text(cell)).replace("\n", ",")))
        if not parts:
            raise ValueError(f"'{cell_text(cell)[:60]}' lists nothing.")
        return ", ".join(map(str, sorted(set(map(self._hours, parts)))))

    def _hours(self, text: str) -> Hours:
        ends = [self._TIME.fullmatch(end) for end in self._RANGE.split(text)]
        # A bare 7-9 could be morning or evening, and so could the 7:00 of 7:00-9pm.
        clear = [end for end in ends if end and (end[2] or end[3])]
        if len(ends) == len(clear) == 2 and bool(clear[0][3]) == bool(clear[1][3]):
            with suppress(ValueError):
                return Hours(self._time(clear[0], is_last=False), self._time(clear[1], is_last=True))
        raise ValueError(f"'{text[:60]}' is not a range of times. Write it as 10:00-15:59.")

    def _time(self, written: re.Match[str], *, is_last: bool) -> time:
        hour = int(written[1])
        minute = int(written[2] or 0)
        if written[3] and hour <= 12:
            hour %= 12
            if written[3] == "pm":
                hour += 12
        return time(23, 59) if is_last and (hour, minute) == (24, 0) else time(hour, minute)


class SurchargePercentWidget(PercentWidget):
    """Reads a surcharge's percent. It may exceed 100, but does so rarely, so 1.5 is read as 1.5%."""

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
        text = fold(cell_text(cell))
        shown = cell_text(cell).strip()[:60]
        if self.sunday and text in (SUNDAY, "sun", "su", "saturday night", "sat night"):
            return SUNDAY
        length = self._LENGTH.fullmatch(text)
        if not length:
            examples = "3d, 1m or sunday" if self.sunday else "30d or 3m"
            raise ValueError(f"'{shown}' is not a length of stay. Write it as {examples}.")
        count = int(length[1])
        unit = "m" if length[2] else "d"
        if count > MAX_STAY[unit]:
            raise ValueError(f"'{shown}' is above the limit of {MAX_STAY[unit]}{unit}.")
        return f"{count}{unit}"
