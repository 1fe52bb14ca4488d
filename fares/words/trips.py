"""A trip and its price in plain words, for the page of a calculation."""

from collections.abc import Iterator, Sequence

from fares.calculator.party import party_in_words
from fares.calculator.periods import WEEKDAYS
from fares.calculator.rules import terms_in_words
from fares.calculator.types import Direction, FaresExtra, FaresFacts, FaresOutbound, FaresRequest, FaresResult
from rating.core.money import format_money, format_number
from rating.core.names import counted
from rating.core.times import format_day


def trip_in_words(request: FaresRequest, facts: FaresFacts | None) -> list[tuple[str, str]]:
    return [
        *((name.title(), flight_in_words(name, flight, facts)) for name, flight in request.flights().items()),
        ("Passengers", party_in_words(*(counts for counts in request.counts() if counts[1]))),
        ("Cabin", request.cabin + (", refundable fares only" if request.refundable else "")),
        *([("Day of sale", format_day(facts.sale_day))] if facts else []),
    ]


def flight_in_words(direction: Direction, flight: FaresOutbound, facts: FaresFacts | None) -> str:
    when = flight.departs
    if facts:
        departure, zone = facts.departures[direction], facts.zones[direction]
        clock = "" if departure.clock is None else f" at {departure.clock:%H:%M}"
        when = f"{WEEKDAYS[departure.day.weekday()]} {format_day(departure.day)}{clock} ({zone})"
    via = f" via {', '.join(flight.via)}" if flight.via else ""
    seats = "" if flight.fare_bases is None else f"; seats in {', '.join(flight.fare_bases) or 'no fare'}"
    extras = f"; with {_extras_in_words(flight.extras)}" if flight.extras else ""
    return f"{flight.origin} to {flight.destination}{via}, {when}{seats}{extras}"


def _extras_in_words(extras: Sequence[FaresExtra]) -> str:
    return ", ".join(
        f"{extra.quantity} x {extra.code}" + ("" if extra.size is None else f" of size {format_number(extra.size)}")
        for extra in extras
    )


def ticket_remarks(result: FaresResult, digits: int) -> Iterator[str]:
    if result.included_taxes:
        yield f"The total includes {format_money(result.included_taxes, digits)} of taxes that the prices hold."
    yield f"The ticket {terms_in_words(result.refundable, result.change_fee, digits)}."
    for rejection in result.rejected:
        yield f"The lower {rejection.direction} fare {rejection.fare_basis} {rejection.detail}."
    if (unlisted := result.rejected_count - len(result.rejected)) > 0:
        yield f"{counted(unlisted, 'still lower fare')} did not fit either."
