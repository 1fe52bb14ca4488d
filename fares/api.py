from django.http import HttpResponse
from django.urls import path
from rest_framework.request import Request

from fares.calculator.types import FaresCalendar, FaresCalendarRequest
from fares.services.calendar import price_calendar
from rating.api.base import ApiView, reply
from rating.api.schema import documented
from rating.core.callers import Scope
from rating.core.codec import decode
from rating.kinds import KINDS


class CalendarView(ApiView):
    scopes = (Scope.QUOTE,)

    @documented("Price the dates around a trip", {200: FaresCalendar}, body=FaresCalendarRequest)
    def post(self, request: Request) -> HttpResponse:
        """Gives a quote's total for every pair of dates, by outbound and then inbound. Nothing is stored."""
        return reply(price_calendar(self.rater(), decode(self.body(), FaresCalendarRequest)))


urlpatterns = [path("calendar/", CalendarView.as_view(kind=KINDS["fares"]))]
