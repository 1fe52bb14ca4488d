"""Rows, trips and tickets in plain words."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from fares import models
from fares.calculator.party import party_in_words
from fares.calculator.periods import (
    WEEKDAYS,
    hours_in_words,
    listed,
    read_hours,
    read_spans,
    read_weekdays,
    weekdays_in_words,
)
from fares.calculator.rates import OUTBOUND, PER_FLIGHT, PERCENT, TICKET, RefundStep
from fares.calculator.rules import terms_in_words
from fares.calculator.types import Direction, FaresExtra, FaresFacts, FaresOutbound, FaresRequest, FaresResult
from fares.services.load import index_refunds, rule_of
from rating.books.content import Content
from rating.core.money import format_money, format_number, to_minor
from rating.core.names import counted, fold, split_list
from rating.core.times import format_day


def rule_in_words(row: models.Rule, content: Content) -> Iterator[str]:
    digits = content.notation.digits
    scale = index_refunds(content.scan("refunds"), digits).get(fold(row.rule), [])
    yield from rule_of(row, digits).in_words(digits, has_scale=bool(scale))
    yield from scale_in_words(scale, digits)


def scale_in_words(steps: Sequence[RefundStep], digits: int) -> Iterator[str]:
    for step in steps:
        hours = "an hour" if step.from_hours == 1 else f"{format_number(step.from_hours)} hours"
        when = f"At least {hours}" if step.from_hours else "At any time"
        fee = f", less {format_money(step.fee, digits)} for each passenger" if step.fee else ""
        yield f"{when} before a direction departs, {format_number(step.percent)}% of its fare comes back{fee}."
    if steps and steps[-1].from_hours:
        yield "Later than that, none of the fare comes back."


def surcharge_in_words(row: models.Surcharge, content: Content) -> Iterator[str]:
    digits = content.notation.digits
    price = _money(row.amount, digits) if row.percent is None else f"{format_number(row.percent)}% of their fare"
    yield f"{_payers(row.passengers)} pays {price} {'on the outbound' if row.round_trip == OUTBOUND else 'each way'}."
    yield from _route(row.origin, row.destination)
    if row.days:
        yield f"It is due only on {weekdays_in_words(read_weekdays(row.days))}."
    if row.times:
        yield f"It is due only {hours_in_words(read_hours(row.times))}."
    yield from _period(row)
    if row.except_dates:
        yield f"It is not due {listed(list(map(str, read_spans(row.except_dates))))}."
    if row.rule:
        yield f"Only fares with the rule {row.rule} pay it."


def tax_in_words(row: models.Tax, content: Content) -> Iterator[str]:
    digits = content.notation.digits
    if row.basis == PERCENT:
        rate = f"{format_number(row.rate)}%"
        base = listed(["fare", "surcharges", *split_list(row.on)])
        if row.included:
            yield f"{_payers(row.passengers)} has {rate} included in {base}. It adds nothing to the total."
        else:
            yield f"{_payers(row.passengers)} pays {rate} of {base} in each direction."
    else:
        unit = "flight" if row.basis == PER_FLIGHT else "direction"
        yield f"{_payers(row.passengers)} pays {_money(row.rate, digits)} for each {unit}."
    if not row.rate:
        yield f"Where this row fits best, it exempts from {row.code}."
    yield from _route(_any_of(row.airports), _any_of(row.destinations))
    if row.cabin:
        yield f"It holds only in the cabin {row.cabin}."
    yield from _period(row)
    if row.judged_by == TICKET:
        yield "The outbound decides: if this row fits it, the inbound pays this row too."
    if row.max_flights:
        flights = "flight" if row.max_flights == 1 else f"{row.max_flights} flights"
        yield f"It is due only on the first {flights} of the outbound and the last {flights} of the inbound."
    for cap, scope in ((row.max_per_direction, "direction"), (row.max_per_ticket, "ticket")):
        if cap is not None:
            yield f"One passenger pays at most {_money(cap, digits)} of {row.code} for a {scope}."
    if not row.included:
        yield _refund(row.refundable)


def extra_in_words(row: models.Extra, content: Content) -> Iterator[str]:
    digits = content.notation.digits
    size = format_number(row.from_size) if row.from_size else "0"
    more = f", plus {_money(row.per_size, digits)} for each unit of size begun above {size}" if row.per_size else ""
    yield f"Each {row.code} costs {_money(row.amount, digits)} in each direction{more}."
    if row.from_size:
        yield f"It holds from a size of {size}, until a row with a higher one takes over."
    if row.from_count and row.from_count > 1:
        yield f"It holds from number {row.from_count} of one traveller or vehicle."
    yield from _route(row.origin, row.destination)
    yield from _period(row)
    yield _refund(row.refundable)


def _money(amount: Decimal | None, digits: int) -> str:
    return format_money(to_minor(amount or Decimal(0), digits), digits)


def _any_of(names: str) -> str:
    return " or ".join(split_list(names))


def _payers(passengers: str) -> str:
    return f"Each {_any_of(passengers) or 'passenger'}"


def _route(origin: str, destination: str) -> Iterator[str]:
    if origin or destination:
        yield f"It holds from {origin or 'anywhere'} to {destination or 'anywhere'}."


def _period(row: models.Surcharge | models.Tax | models.Extra) -> Iterator[str]:
    ends = [f"{word} {format_day(day)}" for word, day in (("from", row.first_day), ("until", row.last_day)) if day]
    if ends:
        yield f"It holds for travel {' '.join(ends)}."


def _refund(refundable: bool) -> str:
    return "A refund gives it back." if refundable else "A refund does not give it back."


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
    unlisted = result.rejected_count - len(result.rejected)
    if unlisted > 0:
        yield f"{counted(unlisted, 'still lower fare')} did not fit either."
