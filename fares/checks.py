"""What stops a fares book from being published, or needs a second look."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache, lru_cache

from fares import models
from fares.airports import is_airport, looks_like_airport
from fares.calculator.periods import end_of_stay, stay_in_words
from fares.calculator.rates import PERCENT, code_of
from fares.services.load import rule_of
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import Finding, fault, warning
from rating.core.money import format_number
from rating.core.names import counted, fold, split_list
from rating.core.problems import suggest
from rating.core.times import format_day
from rating.sheets.widgets import MoneyWidget, Notation, PercentWidget

_SHARED_BY_A_TAX_CODE = ("basis", "max_per_direction", "max_per_ticket")
_LONGEST_WINDOW_SEARCHED = 366


def _ends_too_soon(row: models.Surcharge | models.Rule, first: str, last: str) -> Iterator[Finding]:
    start, end = getattr(row, first), getattr(row, last)
    if start and end and end < start:
        yield fault(f"{last} ({format_day(end)}) is before {first} ({format_day(start)}).", column=last)


def surcharge_faults(row: models.Surcharge) -> Iterator[Finding]:
    if (row.amount is None) == (row.percent is None):
        yield fault(f"Give an amount or a percent{'' if row.amount is None else ', not both'}.", column="amount")
    yield from _ends_too_soon(row, "first_day", "last_day")


def tax_faults(row: models.Tax, notation: Notation) -> Iterator[Finding]:
    widget = PercentWidget() if row.basis == PERCENT else MoneyWidget()
    try:
        widget.fit(row.rate, format_number(row.rate), notation)
    except ValueError as error:
        yield fault(f"{error} The basis is {row.basis}.", column="rate")


def rule_faults(row: models.Rule, notation: Notation) -> Iterator[Finding]:
    """Conditions that no trip can meet."""
    yield from _ends_too_soon(row, "first_travel_day", "last_travel_day")
    yield from _ends_too_soon(row, "first_sale_day", "last_sale_day")
    if bool(row.season_from) != bool(row.season_to):
        blank = "season_to" if row.season_from else "season_from"
        yield fault(f"A season needs both ends, but {blank} is blank.", column=blank)
    if row.min_stay and row.max_stay and not _stays_fit(row.min_stay, row.max_stay):
        least, most = map(stay_in_words, (row.min_stay, row.max_stay))
        yield fault(f"min_stay ({least}) is longer than max_stay ({most}).", column="min_stay")
    rule = rule_of(row, notation.digits)
    if (rule.last_travel_day - rule.first_sale_day).days < rule.advance_days:
        ahead = f", and it must be bought {counted(rule.advance_days, 'day')} ahead" if rule.advance_days else ""
        sale, travel = map(format_day, (rule.first_sale_day, rule.last_travel_day))
        yield fault(f"Sales start on {sale}{ahead}, but travel ends on {travel}.", column="last_travel_day")
    window = (rule.last_travel_day - rule.first_travel_day).days + 1
    if 0 < window <= _LONGEST_WINDOW_SEARCHED and all(map(rule.fails_day, _days(rule.first_travel_day, window))):
        detail = "The weekdays and blackouts leave no day between first_travel_day and last_travel_day."
        yield fault(detail, column="blackouts" if row.blackouts else "days")


def _days(first: date, count: int) -> Iterator[date]:
    return (first + timedelta(days=step) for step in range(count))


@lru_cache(maxsize=1024)
def _stays_fit(least: str, most: str) -> bool:
    """Months and weekends vary in length, so try every outbound of a leap year's cycle."""
    return any(end_of_stay(least, day) <= end_of_stay(most, day) for day in _days(date(2024, 1, 1), 4 * 365 + 1))


def check(content: Content, difference: Difference) -> Iterator[Finding]:
    yield from _missing_rules(content, difference)
    yield from _reversed_twice(content, difference)
    if difference.touches("taxes"):
        yield from _tax_conflicts(content, difference)
    yield from _unknown_places(content, difference)


def _missing_rules(content: Content, difference: Difference) -> Iterator[Finding]:
    names = [row.rule for row in content.rows("rules").values()]
    known = {"", *map(fold, names)}
    any_removed = difference.removes_from("rules")

    @cache
    def complaint(name: str) -> str | None:
        return None if fold(name) in known else f"There is no rule '{name}'.{suggest(name, names)}"

    for table in ("fares", "surcharges"):
        for row in content.scan(table) if any_removed else difference.written(table):
            if detail := complaint(row.rule):
                yield fault(detail, table=table, key=row.key, column="rule")


def _reversed_twice(content: Content, difference: Difference) -> Iterator[Finding]:
    changed = {row.key: row for row in difference.written("fares")}
    reverses = {key: "{0}/{2}/{1}".format(*key.split("/")) for key in changed}
    # When every row is among the changes, there is no other to fetch.
    others = reverses.values() - changed.keys() if len(changed) < content.size("fares") else ()
    rows = changed | content.fetch("fares", others)
    for key, row in changed.items():
        reverse = rows.get(reverses[key])
        if reverse is None or reverse is row:
            continue
        if row.both_ways or (reverse.both_ways and reverse.key not in changed):
            both, other = (row, reverse) if row.both_ways else (reverse, row)
            detail = (
                f"{both.fare_basis} from {both.origin} to {both.destination} holds both ways, but it also has a row "
                f"from {other.origin} to {other.destination}. Remove that row, or set both_ways to no."
            )
            yield fault(detail, table="fares", key=key, column="both_ways")


def _tax_conflicts(content: Content, difference: Difference) -> Iterator[Finding]:
    rows, changes = content.rows("taxes"), difference.of("taxes")
    firsts: dict[str, str] = {}
    holders: dict[tuple[str, str], str] = {}
    # Changed rows come last, so that a conflict is reported at one of them.
    for key, row in sorted(rows.items(), key=lambda item: item[0] in changes):
        code, place = code_of(row.code), {"table": "taxes", "key": key}
        first = firsts.setdefault(code, key)
        for column in _SHARED_BY_A_TAX_CODE:
            if getattr(row, column) != getattr(rows[first], column):
                detail = f"All rows of the tax {row.code} must have the same {column}, but {first} has another."
                yield fault(detail, column=column, **place)
        for airport in split_list(row.airports):
            if (holder := holders.setdefault((code, code_of(airport)), key)) != key:
                detail = f"{airport} is also in the row {holder}. A tax may list an airport once."
                yield fault(detail, column="airports", **place)


def _unknown_places(content: Content, difference: Difference) -> Iterator[Finding]:
    """Each place is mentioned once, at the first added row that has it."""

    @cache
    def served() -> set[str]:
        return set(map(code_of, {place for row in content.scan("fares") for place in (row.origin, row.destination)}))

    seen = {""}
    for table, column, key, place in _added_places(difference):
        if place in seen:
            continue
        seen.add(place)
        if looks_like_airport(place):
            if not is_airport(place):
                detail = f"{place} is no known airport. Its dates will be those of the book's time zone."
                yield warning(detail, table=table, key=key, column=column)
        elif table != "fares" and code_of(place) not in served():
            yield warning(f"No fare starts or ends at '{place}'.", table=table, key=key, column=column)


def _added_places(difference: Difference) -> Iterator[tuple[str, str, str, str]]:
    """Places are part of a row's key, so only an added row brings new ones."""
    for table in ("fares", "surcharges", "taxes"):
        for key, change in difference.of(table).items():
            if change.before or not (row := change.after):
                continue
            if table == "taxes":
                yield from ((table, "airports", key, place) for place in split_list(row.airports))
            else:
                yield table, "origin", key, row.origin
                yield table, "destination", key, row.destination
