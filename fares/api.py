from functools import partial

from django.http import HttpResponse
from django.urls import path
from rest_framework.request import Request

from fares.calculator.calendar import calendar
from fares.calculator.types import FaresCalendar, FaresCalendarRequest, FaresPrice
from rating.api.base import ApiView, reply
from rating.api.schema import documented
from rating.core.callers import Scope
from rating.core.codec import decode
from rating.kinds import KINDS
from rating.quotes.service import Rater


def price_calendar(rater: Rater, request: FaresCalendarRequest) -> FaresCalendar:
    """The rater applies the caller's limits, as for a quote. Nothing is stored."""
    pricer = rater.pricer_for(request)
    priced = pricer.work_out(partial(calendar, days=request.days), request)
    prices = [
        FaresPrice(
            cell.outbound.day, cell.inbound.day if cell.inbound else None, cell.ticket.total if cell.ticket else None
        )
        for row in priced.result()
        for cell in row
    ]
    assert priced.version
    book = pricer.book
    return FaresCalendar(book=book.code, version=priced.version.number, currency=book.currency, prices=prices)


class CalendarView(ApiView):
    scopes = (Scope.QUOTE,)

    @documented("Price the dates around a trip", {200: FaresCalendar}, body=FaresCalendarRequest)
    def post(self, request: Request) -> HttpResponse:
        """Gives a quote's total for every pair of dates, by outbound and then inbound. Nothing is stored."""
        return reply(price_calendar(self.rater(), decode(self.body(), FaresCalendarRequest)))


urlpatterns = [path("calendar/", CalendarView.as_view(kind=KINDS["fares"]))]
