"""What can be asked about a ticket once it is priced."""

from collections.abc import Iterable

from fares.calculator.after_sale import (
    ChangeFacts,
    FaresChange,
    FaresChangeRequest,
    FaresRefund,
    FaresRefundRequest,
    RefundFacts,
    change,
)
from fares.calculator.rates import Tariff
from fares.calculator.refunds import refund
from fares.services.after_sale import change_facts, changed_trip, refund_facts, ticket_of
from fares.words.rows import flight_in_words, ticket_remarks, trip_in_words
from rating.core.money import format_money
from rating.core.quotes import Facts
from rating.kinds import AnyRated, FollowUp


class Refund(FollowUp[Tariff, FaresRefundRequest, RefundFacts]):
    name = "refund"
    label = "Refund"
    path = "refunds/"
    summary = "Quote what comes back of a ticket"
    request_type, facts_type, result_type = FaresRefundRequest, RefundFacts, FaresRefund

    def look_up(self, rates: Tariff, request: FaresRefundRequest, time: Facts, original: AnyRated) -> RefundFacts:
        return refund_facts(time, original)

    def calculate(self, rates: Tariff, request: FaresRefundRequest, facts: RefundFacts) -> FaresRefund:
        return refund(rates, facts)

    def describe(self, request: FaresRefundRequest, facts: RefundFacts | None, digits: int) -> list[tuple[str, str]]:
        trip = trip_in_words(facts.ticket.trip, facts.ticket.facts) if facts else []
        return [("Refund of", str(request.calculation)), *trip]

    def remarks(self, result: FaresRefund, digits: int) -> Iterable[str]:
        yield f"This comes back of the ticket's {format_money(result.paid, digits)}."
        for direction in result.departed:
            yield f"The {direction} has departed, so nothing of it comes back."


class Change(FollowUp[Tariff, FaresChangeRequest, ChangeFacts]):
    name = "change"
    label = "Change"
    path = "changes/"
    summary = "Quote a change to a ticket"
    request_type, facts_type, result_type = FaresChangeRequest, ChangeFacts, FaresChange

    def is_priced_anew(self, request: FaresChangeRequest, original: AnyRated) -> bool:
        return "outbound" in changed_trip(ticket_of(original)[0], request)[1]

    def look_up(self, rates: Tariff, request: FaresChangeRequest, time: Facts, original: AnyRated) -> ChangeFacts:
        return change_facts(rates, request, time, original)

    def calculate(self, rates: Tariff, request: FaresChangeRequest, facts: ChangeFacts) -> FaresChange:
        return change(rates, facts)

    def describe(self, request: FaresChangeRequest, facts: ChangeFacts | None, digits: int) -> list[tuple[str, str]]:
        described = [("Change of", str(request.calculation))]
        if facts:
            described += [
                (f"Former {name}", flight_in_words(name, flight, facts.old.facts))
                for name, flight in facts.old.trip.flights().items()
                if name in facts.changed
            ]
            described += trip_in_words(facts.new.trip, facts.new.facts)
        return described

    def remarks(self, result: FaresChange, digits: int) -> Iterable[str]:
        for line in result.ticket.lines:
            yield f"In the new price, {format_money(line.amount, digits)}: {line.label}."
        yield from ticket_remarks(result.ticket, digits)
