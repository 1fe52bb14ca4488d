"""A market's prices by outbound and return date, on any version or draft."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from fares.calculator.calendar import Cell, calendar
from fares.calculator.types import MAX_CALENDAR_DAYS, FaresRequest
from fares.services.facts import look_up
from rating.access.roles import VIEW
from rating.admin.quotes.try_it import RequestForm, try_request
from rating.admin.shell.navigation import find_version, show_version
from rating.admin.shell.pages import page, whole_number
from rating.books.cache import loaded_rates
from rating.books.content import Content
from rating.books.models import Version
from rating.core.codec import decode, encode
from rating.core.money import format_money
from rating.core.problems import Problem
from rating.core.quotes import time_facts
from rating.quotes.files.layouts import Values

USUAL_DAYS = 7
_NOT_ASKED = ("inbound_origin", "inbound_destination", "fare_bases", "inbound_fare_bases")


@page(get=VIEW)
def price_calendar(request: HttpRequest, pk: int) -> HttpResponse:
    version = find_version(pk, kind="fares")
    content = Content.of(version)
    days = min(whole_number(request.GET.get("days"), USUAL_DAYS), MAX_CALENDAR_DAYS)
    example = _first_trip(version, content, request.GET.get("fare", ""))
    form = RequestForm(content.kind, request.GET, example, content.notation, hide=_NOT_ASKED)
    context: dict[str, Any] = {"form": form, "days": days, "widths": sorted({3, USUAL_DAYS, MAX_CALENDAR_DAYS, days})}
    try:
        if body := form.body(version.book.code):
            context |= _heat_map(version, content, body, days)
    except Problem as problem:
        context["problem"] = problem
    return show_version(request, version, "fares-calendar", "fares/calendar.html", "Price calendar", context)


def _first_trip(version: Version, content: Content, fare_key: str) -> Values:
    """Two weeks away on that fare's market, or on the book's first, so that the page opens on prices."""
    now = timezone.now()
    day = max(version.effective_at or now, now).astimezone(content.zone).date()
    trip: Values = {
        "at": str(day),
        "passengers": {"adult": 1},
        "outbound": {"departs": str(day + timedelta(weeks=3))},
        "inbound": {"departs": str(day + timedelta(weeks=5))},
    }
    if fare := content.fetch("fares", [fare_key]).get(fare_key):
        trip["cabin"] = fare.cabin
    if fare := fare or next(content.scan("fares"), None):
        trip["outbound"] |= {"origin": fare.origin, "destination": fare.destination}
    return trip


def _heat_map(version: Version, content: Content, body: Values, days: int) -> dict[str, Any]:
    request, tariff = decode(encode(body), FaresRequest), loaded_rates(version)
    facts = look_up(tariff, request, time_facts(request.at, content.zone, timezone.now()))
    rows = calendar(tariff, request, facts, days)
    totals = [cell.ticket.total for row in rows for cell in row if cell.ticket]
    if not totals:
        # The dates that were asked for are among those without a price, and their quote says why.
        return {"problem": try_request(version, body)}
    lowest, highest = min(totals), max(totals)
    asked = content.kind.file_layout.cells_of(body, content.notation)[0] | {"at": body["at"], "lines": 0}
    try_url = reverse("try", args=[version.pk])

    def shown(cell: Cell) -> dict[str, Any]:
        departures = {"outbound": cell.outbound, "inbound": cell.inbound}
        dates = {name: departure.when.isoformat() for name, departure in departures.items() if departure}
        link = {"url": f"{try_url}?{urlencode(asked | dates)}"}
        if not (ticket := cell.ticket):
            return link
        return link | {
            "total": format_money(ticket.total, tariff.digits),
            "fares": " + ".join(offer.option.fare.fare_basis for offer in ticket.offers),
            "heat": 100 * (ticket.total - lowest) // (highest - lowest or 1),
            "is_lowest": ticket.total == lowest,
        }

    return {
        "returns": [cell.inbound.day for cell in rows[0] if cell.inbound],
        "rows": [(row[0].outbound.day, list(map(shown, row))) for row in rows],
        "lowest": format_money(lowest, tariff.digits),
        "highest": format_money(highest, tariff.digits),
        "currency": content.notation.currency,
    }
