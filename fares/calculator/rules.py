"""A fare's conditions: whether a trip meets them, and how to say so."""

from collections.abc import Callable
from datetime import date, time
from decimal import Decimal
from functools import lru_cache

from msgspec import Struct

from fares.calculator.periods import (
    WEEKDAYS,
    Hours,
    MonthDay,
    Span,
    end_of_stay,
    hours_in_words,
    is_within,
    listed,
    read_weekdays,
    span_holding,
    stay_in_words,
    weekdays_in_words,
)
from rating.core.money import format_money, format_number
from rating.core.names import counted
from rating.core.times import format_day


class Trip(Struct, gc=False):
    """Local dates. That of the sale is the one at the outbound's origin."""

    sold: date
    outbound: date
    inbound: date | None


class FareRule(Struct, kw_only=True, frozen=True, eq=False):
    """The defaults restrict nothing."""

    source: str = ""
    days: frozenset[int] = read_weekdays("")
    times: tuple[Hours, ...] = ()
    first_travel_day: date = date.min
    last_travel_day: date = date.max
    blackouts: tuple[Span, ...] = ()
    season: tuple[MonthDay, MonthDay] | None = None
    first_sale_day: date = date.min
    last_sale_day: date = date.max
    advance_days: int = 0
    round_trip_only: bool = False
    min_stay: str = ""
    max_stay: str = ""
    percents: dict[str, Decimal] = {}  # By type of passenger. The others pay as adults.
    change_fee: int = 0
    refundable: bool = False

    def fails_day(self, day: date, clock: time | None = None) -> str | None:
        """The column that rules out leaving on this day, and at this time if there is one."""
        if day.weekday() not in self.days:
            return "days"
        if day < self.first_travel_day:
            return "first_travel_day"
        if day > self.last_travel_day:
            return "last_travel_day"
        if self.blackouts and span_holding(day, self.blackouts):
            return "blackouts"
        if self.times and clock is not None and not is_within(clock, self.times):
            return "times"
        return None

    def fails_trip(self, trip: Trip) -> str | None:
        """The column that rules out the whole trip."""
        outbound, inbound = trip.outbound, trip.inbound
        if self.season:
            start, end = self.season
            day = (outbound.month, outbound.day)
            crosses_new_year = end < start
            is_in_season = (day >= start or day <= end) if crosses_new_year else start <= day <= end
            if not is_in_season:
                return "season_from" if day < start else "season_to"
        if trip.sold > self.last_sale_day:
            return "last_sale_day"
        if trip.sold < self.first_sale_day:
            return "first_sale_day"
        if self.advance_days and (outbound - trip.sold).days < self.advance_days:
            return "advance_days"
        if inbound is None:
            return "round_trip_only" if self.round_trip_only else None
        if self.min_stay and inbound < end_of_stay(self.min_stay, outbound):
            return "min_stay"
        if self.max_stay and inbound > end_of_stay(self.max_stay, outbound):
            return "max_stay"
        return None

    def demand(self, column: str) -> str:
        """What that column asks, in words that follow 'This fare'."""
        return _demand(self, column)

    def why_not(self, column: str, day: date, clock: time | None, trip: Trip) -> str:
        """The demand and how the trip misses it, for an agent to read to a customer."""
        match column:
            case "blackouts":
                return f"is not valid {span_holding(day, self.blackouts)}; this departure is on {format_day(day)}"
            case "fare_bases":
                return "has no seats left"
            case "times":
                miss = f"this departure is at {clock:%H:%M}"
            case "days":
                miss = f"this departure is on a {WEEKDAYS[day.weekday()]}"
            case "first_travel_day" | "last_travel_day":
                miss = f"this departure is on {format_day(day)}"
            case "season_from" | "season_to":
                miss = f"this trip starts on {format_day(trip.outbound)}"
            case "last_sale_day":
                miss = f"this sale is on {format_day(trip.sold)}"
            case "advance_days":
                away = (trip.outbound - trip.sold).days
                miss = f"this trip is {counted(away, 'day')} away" if away else "this trip starts on the day of sale"
            case "round_trip_only":
                miss = "this trip is one way"
            case "min_stay":
                miss = f"the return must be on or after {format_day(end_of_stay(self.min_stay, trip.outbound))}"
            case "max_stay":
                miss = f"the return must be on or before {format_day(end_of_stay(self.max_stay, trip.outbound))}"
            case _:
                miss = "only refundable fares were asked for"
        return f"{self.demand(column)}; {miss}"

    def in_words(self, digits: int, *, has_scale: bool = False) -> list[str]:
        """The whole rule, as sentences. A scale of refunds says more than `refundable` does."""
        columns = [column for column in _DEMANDS if self._restricts(column)]
        sentences = [f"The fare {self.demand(column)}." for column in columns] or ["The fare is valid for any trip."]
        for passenger, one in (("child", "A child"), ("infant", "An infant")):
            percent = self.percents.get(passenger)
            if percent is None:
                sentences.append(f"{one} pays the adult fare.")
            elif percent:
                sentences.append(f"{one} pays {format_number(percent)}% of the adult fare.")
            else:
                sentences.append(f"{one} pays no fare.")
        return [*sentences, f"The fare {terms_in_words(self.refundable, self.change_fee, digits, has_scale)}."]

    def _restricts(self, column: str) -> bool:
        if column == "season_from":
            return self.season is not None
        return column not in ("season_to", "refundable") and getattr(self, column) != getattr(NO_RULE, column)


def terms_in_words(refundable: bool, change_fee: int, digits: int, has_scale: bool = False) -> str:
    changes = (
        f"a change costs {format_money(change_fee, digits)} for each passenger" if change_fee else "changes are free"
    )
    return f"is {'' if refundable else 'not '}{'sold as ' if has_scale else ''}refundable, and {changes}"


@lru_cache(maxsize=1024)
def _demand(rule: FareRule, column: str) -> str:
    return _DEMANDS[column](rule)


def _season(rule: FareRule) -> str:
    return f"is for trips that start from {' to '.join(map(str, rule.season or ()))}"


NO_RULE = FareRule()
_DEMANDS: dict[str, Callable[[FareRule], str]] = {
    "days": lambda rule: f"is valid only on {weekdays_in_words(rule.days)}",
    "times": lambda rule: f"is valid only {hours_in_words(rule.times)}",
    "first_travel_day": lambda rule: f"is valid for travel from {format_day(rule.first_travel_day)}",
    "last_travel_day": lambda rule: f"is valid for travel until {format_day(rule.last_travel_day)}",
    "blackouts": lambda rule: f"is not valid {listed(list(map(str, rule.blackouts)))}",
    "season_from": _season,
    "season_to": _season,
    "first_sale_day": lambda rule: f"goes on sale on {format_day(rule.first_sale_day)}",
    "last_sale_day": lambda rule: f"must be bought by {format_day(rule.last_sale_day)}",
    "advance_days": lambda rule: f"must be bought {counted(rule.advance_days, 'day')} ahead",
    "round_trip_only": lambda rule: "is for round trips only",
    "min_stay": lambda rule: f"needs a stay of at least {stay_in_words(rule.min_stay)}",
    "max_stay": lambda rule: f"allows a stay of at most {stay_in_words(rule.max_stay)}",
    "refundable": lambda rule: "is not refundable",
}
