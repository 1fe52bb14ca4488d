from fares.calculator.calendar import calendar
from fares.calculator.types import FaresCalendar, FaresCalendarRequest, FaresPrice
from fares.services.facts import look_up
from rating.quotes.service import Rater


def price_calendar(rater: Rater, request: FaresCalendarRequest) -> FaresCalendar:
    """The rater applies the caller's limits, as for a quote. Nothing is stored."""
    pricer = rater.pricer_for(request)
    timeline, time = pricer.timeline, pricer.time_of(request.at)
    version = timeline.require(time.at)
    tariff = pricer.rates(version)
    prices = [
        FaresPrice(
            cell.outbound.day, cell.inbound.day if cell.inbound else None, cell.ticket.total if cell.ticket else None
        )
        for row in calendar(tariff, request, look_up(tariff, request, time), request.days)
        for cell in row
    ]
    return FaresCalendar(
        book=timeline.book.code, version=version.number, currency=timeline.book.currency, prices=prices
    )
