from collections.abc import Collection
from typing import Any

from fares.calculator.types import MAX_PASSENGERS
from fares.resources import CABIN_HEADERS, DESTINATION_HEADERS, ORIGIN_HEADERS
from fares.widgets import PlaceWidget, RouteWidget
from rating.core.names import fold, split_list
from rating.core.problems import InvalidRequest
from rating.quotes.files.layouts import FileLayout, Values
from rating.sheets.columns import Column
from rating.sheets.widgets import BooleanWidget, IntegerWidget, ListWidget, Notation, TextWidget, WhenWidget, Widget

NONE = "none"  # An empty list, which a blank cell cannot say.
_PASSENGERS = {"adults": "adult", "children": "child", "infants": "infant"}
# Each direction's columns, by the field of the request that they fill.
_DIRECTIONS = {
    direction: {"departs": direction} | {name: prefix + name for name in ("origin", "destination", "via", "fare_bases")}
    for direction, prefix in (("outbound", ""), ("inbound", "inbound_"))
}
_LISTS = ("via", "fare_bases")


def _optional(widget: Widget, note: str, *aliases: str) -> Column:
    return Column(widget, note, default=None, per_request=True, aliases=aliases)


class Trips(FileLayout):
    """A row is a whole trip."""

    request_noun = "trip"
    results = {"total": True, "fare": True, "surcharges": True, "taxes": True} | dict.fromkeys(
        ("outbound_fare_basis", "inbound_fare_basis"), False
    )

    at = Column(
        WhenWidget(),
        "The date or time of sale, which picks the version.",
        per_request=True,
        aliases=["date", "sold", "sale date", "booking date", "issue date"],
    )
    origin = Column(PlaceWidget(), "Where the trip starts.", per_request=True, aliases=ORIGIN_HEADERS)
    destination = Column(PlaceWidget(), "Where the outbound ends.", per_request=True, aliases=DESTINATION_HEADERS)
    outbound = Column(
        WhenWidget(),
        "The date or local time of the outbound.",
        per_request=True,
        aliases=["outbound date", "depart", "departs", "departure", "departure date", "travel date"],
    )
    inbound = _optional(WhenWidget(), "Blank is one way.", "inbound date", "return", "returns", "return date")
    adults = _optional(IntegerWidget(maximum=MAX_PASSENGERS), "How many adults.", "adult", "adt")
    children = _optional(IntegerWidget(maximum=MAX_PASSENGERS), "How many children.", "child", "chd")
    infants = _optional(IntegerWidget(maximum=MAX_PASSENGERS), "How many infants.", "infant", "inf")
    cabin = _optional(TextWidget(), "Blank is economy.", *CABIN_HEADERS)
    refundable = _optional(BooleanWidget(), "Yes for refundable fares only.", "refundable only")
    via = _optional(RouteWidget(), "Where the outbound changes flights.", "outbound via")
    inbound_via = _optional(RouteWidget(), f"Needed if the outbound has a via. '{NONE}' is nonstop.", "return via")
    inbound_origin = _optional(PlaceWidget(), "Blank is the outbound's destination.", "return from")
    inbound_destination = _optional(PlaceWidget(), "Blank is the outbound's origin.", "return to")
    fare_bases = _optional(ListWidget(), "The outbound fares that have seats. Blank is all.")
    inbound_fare_bases = _optional(ListWidget(), "The inbound fares that have seats. Blank is all.")

    def missing(self, present: Collection[str]) -> list[str]:
        return super().missing(present) + ([] if _PASSENGERS.keys() & set(present) else ["adults"])

    def request(self, whole: Values, lines: list[Values], notation: Notation) -> Values:
        request: Values = {name: whole[name] for name in ("cabin", "refundable") if name in whole}
        request["passengers"] = {passenger: whole[name] for name, passenger in _PASSENGERS.items() if name in whole}
        for direction, columns in _DIRECTIONS.items():
            flight = {field: _value(field, whole[name]) for field, name in columns.items() if name in whole}
            if direction in whole:
                request[direction] = flight
            elif any(flight.values()):
                raise InvalidRequest.of(direction, "The return has places or fares, but no date.")
        if "inbound" in request and request["outbound"].get("via") and "via" not in request["inbound"]:
            raise InvalidRequest.of("inbound_via", f"The outbound has a via, so give the return's, or '{NONE}'.")
        return request

    def cells_of(self, request: Values, notation: Notation) -> tuple[Values, list[Values]]:
        counts = request.get("passengers", {})
        cells = {name: str(counts[passenger]) for name, passenger in _PASSENGERS.items() if counts.get(passenger)}
        if request.get("cabin"):
            cells["cabin"] = request["cabin"]
        if request.get("refundable"):
            cells["refundable"] = "yes"
        for direction, columns in _DIRECTIONS.items():
            for field, value in (request.get(direction) or {}).items():
                if value is not None:
                    cells[columns[field]] = (", ".join(value) or NONE) if field in _LISTS else value
        return cells, []


def _value(field: str, text: str) -> Any:
    if field not in _LISTS:
        return text
    return [] if fold(text) in (NONE, "nonstop", "non-stop", "direct", "-") else split_list(text)
