"""The facts of a refund or a change, which hold all that they need of the ticket."""

from typing import Any

from msgspec.structs import asdict, replace

from fares.calculator import price_ticket
from fares.calculator.after_sale import (
    ChangeFacts,
    ChangeFee,
    FaresChange,
    FaresChangeRequest,
    FaresDirectionChange,
    RefundFacts,
    Sale,
)
from fares.calculator.departures import Departure, zone_named
from fares.calculator.party import INFANT, word_of
from fares.calculator.places import code_of
from fares.calculator.rates import Tariff
from fares.calculator.types import Direction, FaresFacts, FaresInbound, FaresOutbound, FaresRequest, FaresResult
from fares.services.facts import look_up
from rating.core.problems import InvalidRequest
from rating.core.quotes import Facts, Request
from rating.kinds import AnyRated

_TRIP_FIELDS = [name for name in FaresRequest.__struct_fields__ if name not in Request.__struct_fields__]


class NothingChanges(InvalidRequest):
    """A change that only repeats what the ticket has."""


def ticket_of(original: AnyRated) -> tuple[Sale, FaresResult]:
    """Returns the ticket that a calculation sold. For a change, that is the new trip at the new price."""
    request, facts, result = original.request, original.facts, original.result
    if isinstance(facts, ChangeFacts) and isinstance(result, FaresChange):
        return facts.new, result.ticket
    if isinstance(request, FaresRequest) and isinstance(facts, FaresFacts) and isinstance(result, FaresResult):
        # Only the trip: the request may also hold a reference or a bill.
        trip = FaresRequest(book=request.book, **{name: getattr(request, name) for name in _TRIP_FIELDS})
        return Sale(trip, facts), result
    raise InvalidRequest.of("calculation", "That is a refund. Give the ticket's quote, or its latest change.")


def refund_facts(time: Facts, original: AnyRated) -> RefundFacts:
    return RefundFacts(**asdict(time), ticket=ticket_of(original)[0])


def change_facts(tariff: Tariff, request: FaresChangeRequest, time: Facts, original: AnyRated) -> ChangeFacts:
    old, paid = ticket_of(original)
    trip, changed = changed_trip(old, request)
    # A departed direction cannot be changed. The order of dates is then not checked, so that this is the reason given.
    too_late = any(name in changed and departure.at <= time.at for name, departure in old.facts.departures.items())
    if "outbound" in changed:
        facts = look_up(tariff, trip, time, in_any_order=too_late)
    else:
        # The sale and the outbound stay as they were stored, whatever has become of zones and airports since.
        fresh = look_up(tariff, trip, old.facts, in_any_order=too_late)
        facts = replace(
            old.facts,
            zones=old.facts.zones | {"inbound": fresh.zones["inbound"]},
            departures=old.facts.departures | {"inbound": fresh.departures["inbound"]},
            countries=fresh.countries | old.facts.countries,
        )
    fee = _change_fee(original.rates, old, paid.change_fee)
    return ChangeFacts(**asdict(time), old=old, old_price=paid.total, fee=fee, changed=changed, new=Sale(trip, facts))


def _change_fee(sold_with: Tariff, sale: Sale, per_passenger: int) -> ChangeFee:
    pricer, ticket = price_ticket(sold_with, sale.trip, sale.facts)
    payers = {passenger.name: count for passenger, count in pricer.party if passenger.counts_as != INFANT}
    source = next(
        (offer.option.rule.source for offer in ticket.offers if offer.option.rule.change_fee == per_passenger), ""
    )
    return ChangeFee(per_passenger, payers, sold_with.change_fee_per, source)


def changed_trip(ticket: Sale, request: FaresChangeRequest) -> tuple[FaresRequest, list[Direction]]:
    """The new trip, and the directions that the request makes different. Repeating what the ticket has is no change."""
    there, back = ticket.trip.outbound, ticket.trip.inbound
    outbound = replace(there, **_given(request.outbound))
    if back:
        # A return that was nonstop stays so when the outbound gains a stop.
        back = replace(back, **{"via": back.via or [], **_given(request.inbound)})
    elif request.inbound:
        if request.inbound.departs is None:
            raise InvalidRequest.of("inbound.departs", "The ticket is one way, so a return needs its date.")
        back = FaresInbound(**_given(request.inbound))
    # Built anew, so that it is checked as a request is.
    fields: dict[str, Any] = asdict(ticket.trip) | {"outbound": outbound, "inbound": back}
    trip = FaresRequest(**fields)
    before = ticket.trip.flights()
    zones = ticket.facts.zones
    changed = [
        name
        for name, flight in trip.flights().items()
        if _given(getattr(request, name))
        and (name not in before or _normalised(flight, zones[name]) != _normalised(before[name], zones[name]))
    ]
    if not changed:
        raise NothingChanges.of("outbound" if request.outbound else "inbound", "The ticket already has all of this.")
    return trip, changed


def _given(change: FaresDirectionChange | None) -> dict[str, Any]:
    return {name: value for name, value in asdict(change).items() if value is not None} if change else {}


def _normalised(flight: FaresOutbound, zone: str) -> tuple[object, ...]:
    """Gives equal values for two spellings of the same direction."""
    return (
        list(map(code_of, flight.stops())),
        Departure.of(flight.departs, zone_named(zone)).as_fact(),
        flight.fare_bases and set(map(code_of, flight.fare_bases)),
        [(word_of(extra.code), extra.size, extra.quantity) for extra in flight.extras or ()],
    )
