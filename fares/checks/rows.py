"""What can be wrong with one row whose cells are each right."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache

from fares import models
from fares.calculator.party import BUILT_IN_TYPES
from fares.calculator.periods import end_of_stay, stay_in_words
from fares.calculator.places import is_country
from fares.calculator.rates import EXTRAS, PER_FLIGHT, PERCENT, TICKET
from fares.services.load import rule_of
from rating.core.findings import Finding, fault
from rating.core.money import format_number
from rating.core.names import counted, split_list
from rating.core.times import format_day
from rating.sheets.widgets import MoneyWidget, Notation, PercentWidget

_LONGEST_WINDOW_SEARCHED = 366


def surcharge_faults(row: models.Surcharge) -> Iterator[Finding]:
    if (row.amount is None) == (row.percent is None):
        yield fault(f"Give an amount or a percent{'' if row.amount is None else ', not both'}.", column="amount")


def tax_faults(row: models.Tax, notation: Notation) -> Iterator[Finding]:
    widget = PercentWidget() if row.basis == PERCENT else MoneyWidget()
    try:
        widget.fit(row.rate, format_number(row.rate), notation)
    except ValueError as error:
        yield fault(f"{error} The basis is {row.basis}.", column="rate")
    for column in ("on", "included"):
        if getattr(row, column) and row.basis != PERCENT:
            yield fault(f"{column} is only for a percent, and the basis is {row.basis}.", column=column)
    if row.included and row.on not in ("", EXTRAS):
        yield fault("A tax that the prices include cannot be on other taxes.", column="on")
    if row.max_flights and row.basis != PER_FLIGHT:
        yield fault(f"max_flights is only for {PER_FLIGHT}, and the basis is {row.basis}.", column="max_flights")
    if row.judged_by == TICKET and row.basis == PER_FLIGHT:
        yield fault(f"A tax {PER_FLIGHT} is judged by each flight, not by the ticket.", column="judged_by")


def place_faults(row: models.Place) -> Iterator[Finding]:
    for column in ("place", "zones"):
        for country in filter(is_country, split_list(getattr(row, column))):
            yield fault(f"{country} is a country, which its airports are in without a row here.", column=column)


def passenger_faults(row: models.Passenger) -> Iterator[Finding]:
    if row.type in BUILT_IN_TYPES:
        detail = f"Every book has the type {row.type}. Its price comes from the fares and their rules."
        yield fault(detail, column="type")


def rule_faults(row: models.Rule, notation: Notation) -> Iterator[Finding]:
    """Conditions that no trip can meet."""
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
