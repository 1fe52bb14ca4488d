"""A market's prices by outbound and return date, on any version or draft."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from fares.calculator.calendar import Cell, calendar
from fares.calculator.types import MAX_CALENDAR_DAYS, FaresRequest
from rating.access.roles import VIEW
from rating.admin.shell.navigation import find_version, show_version
from rating.admin.shell.pages import page, whole_number
from rating.admin.versions.try_it import RequestForm, try_request
from rating.books.content import Content
from rating.books.models import Version
from rating.books.timeline import Timeline
from rating.core.codec import decode, encode
from rating.core.money import format_money
from rating.core.problems import Problem, Refusal
from rating.core.quotes import time_facts
from rating.pricing.pricer import Pricer, When
from rating.sheets.layouts import Values

USUAL_DAYS = 7
_NOT_ASKED = ("inbound_origin", "inbound_destination", "fare_bases", "inbound_fare_bases", "inbound_extras")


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
        context["problem"] = form.in_own_words(problem)
    return show_version(request, version, "fares-calendar", "fares/calendar.html", "Price calendar", context)


def _first_trip(version: Version, content: Content, fare_key: str) -> Values:
    """Makes a trip some weeks away, in that fare's market or the book's first, so the page opens on prices."""
    sold = _time_in_force(version, content)
    day = time_facts(sold, content.zone, timezone.now()).day
    goes_by_time = any(row.times for table in ("rules", "surcharges") for row in content.scan(table))
    clock = "T12:00" if goes_by_time else ""
    trip: Values = {
        "at": sold,
        "passengers": {"adult": 1},
        "outbound": {"departs": f"{day + timedelta(weeks=3)}{clock}"},
        "inbound": {"departs": f"{day + timedelta(weeks=5)}{clock}"},
    }
    if fare := content.fetch("fares", [fare_key]).get(fare_key):
        trip["cabin"] = fare.cabin
    if fare := fare or next(content.scan("fares"), None):
        trip["outbound"] |= {"origin": fare.origin, "destination": fare.destination}
    return trip


def _time_in_force(version: Version, content: Content) -> str:
    """Picks a sale time at which the version is in force: today, or else its first day or first moment."""
    now = timezone.now()
    start = (version.effective_at or now).astimezone(content.zone)
    for day in (max(start, now).astimezone(content.zone).date(), start.date()):
        with suppress(Refusal):
            if _version_at(version, time_facts(str(day), content.zone, now).at, now) == version:
                return str(day)
    return start.isoformat()


def _version_at(version: Version, at: datetime, now: datetime) -> Version:
    """Returns the version that a quote would use then. A draft counts as published for its own time."""
    timeline = Timeline.of(version.book)
    start = version.effective_at or now
    if version.is_draft and at >= start:
        successors = timeline.after(start)
        if not successors or timeline.latest_by(at) not in successors:
            return version
    return timeline.require(at)


def _heat_map(opened: Version, content: Content, body: Values, days: int) -> dict[str, Any]:
    request = decode(encode(body), FaresRequest)
    now = timezone.now()
    pricer = Pricer(Timeline.of(opened.book), When.AS_MADE, now, content.zone)
    version = _version_at(opened, pricer.time_of(request.at).at, now)
    rows = pricer.work_out(partial(calendar, days=days), request, version).result()
    digits = pricer.rates(version).digits
    totals = [cell.ticket.total for row in rows for cell in row if cell.ticket]
    if not totals:
        # The dates that were asked for are among those without a price, and their quote says why.
        return {"problem": try_request(version, body)}
    lowest = min(totals)
    highest = max(totals)
    asked = content.kind.file_layout.cells_of(body, content.notation)[0] | {"at": body["at"], "lines": 0}
    try_url = reverse("try", args=[version.pk])

    def shown(cell: Cell) -> dict[str, Any]:
        departures = {"outbound": cell.outbound, "inbound": cell.inbound}
        dates = {name: departure.when.isoformat() for name, departure in departures.items() if departure}
        link = {"url": f"{try_url}?{urlencode(asked | dates)}"}
        ticket = cell.ticket
        if not ticket:
            return link
        return link | {
            "total": format_money(ticket.total, digits),
            "fares": " + ".join(offer.option.fare.fare_basis for offer in ticket.offers),
            "heat": 100 * (ticket.total - lowest) // (highest - lowest or 1),
            "is_lowest": ticket.total == lowest,
        }

    return {
        "used": version,
        "returns": [cell.inbound.day for cell in rows[0] if cell.inbound],
        "rows": [(row[0].outbound.day, list(map(shown, row))) for row in rows],
        "lowest": format_money(lowest, digits),
        "highest": format_money(highest, digits),
        "currency": content.notation.currency,
    }
