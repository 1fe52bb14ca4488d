from collections.abc import Collection
from decimal import Decimal
from typing import Any

from fares.calculator.party import BUILT_IN_TYPES, word_of
from fares.calculator.types import MAX_PASSENGERS
from fares.resources import CABIN_HEADERS, DESTINATION_HEADERS, ORIGIN_HEADERS
from fares.widgets import CountedWidget, PlaceWidget, RouteWidget
from rating.core.names import fold, split_list
from rating.core.problems import InvalidRequest
from rating.sheets.columns import Column
from rating.sheets.layouts import FileLayout, Values, Words
from rating.sheets.widgets import BooleanWidget, IntegerWidget, ListWidget, Notation, TextWidget, WhenWidget, Widget

NONE = "none"  # An empty list, which a blank cell cannot say.
_PASSENGERS = {"adults": "adult", "children": "child", "infants": "infant"}
_LISTS = ("via", "fare_bases", "extras")
_TYPES = CountedWidget("2 senior, 1 youth")
_EXTRAS = CountedWidget("car 18.5, 2 x bag")
# A column with such a header would change the price, so it is not passed over unasked.
_LIKE_TYPES, _LIKE_EXTRAS = "seniors?|youths?|students?|concessions?", "bags?|baggage|vehicles?|cars?|bicycles?|bikes?"
# Each direction's columns, by the field of the request that they fill.
_DIRECTIONS = {
    direction: {"departs": direction} | {name: prefix + name for name in ("origin", "destination", *_LISTS)}
    for direction, prefix in (("outbound", ""), ("inbound", "inbound_"))
}


def _optional(widget: Widget, note: str, *aliases: str, resembles: str = "") -> Column:
    return Column(widget, note, default=None, per_request=True, aliases=aliases, resembles=resembles)


class Trips(FileLayout):
    """A row is a whole trip."""

    form_fields = {"outbound.departs": "outbound", "inbound.departs": "inbound", "passengers": "adults"}
    words = Words("trip")
    results = {"total": True, "fare": True, "surcharges": True, "taxes": True}
    results |= {"outbound_fare_basis": False, "inbound_fare_basis": False, "extras": True, "included_taxes": True}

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
    other_passengers = _optional(
        _TYPES, "The book's own types, such as 2 senior, 1 youth.", "passenger types", resembles=_LIKE_TYPES
    )
    extras = _optional(
        _EXTRAS, "Each with its size or number, such as car 18, 2 x bag.", "outbound extras", resembles=_LIKE_EXTRAS
    )
    inbound_extras = _optional(_EXTRAS, f"Blank is the outbound's. '{NONE}' is none.", "return extras")
    cabin = _optional(TextWidget(), "Blank is economy.", *CABIN_HEADERS)
    refundable = _optional(BooleanWidget(), "Yes for refundable fares only.", "refundable only")
    via = _optional(RouteWidget(), "Where the outbound changes flights.", "outbound via")
    inbound_via = _optional(RouteWidget(), f"Needed if the outbound has a via. '{NONE}' is nonstop.", "return via")
    inbound_origin = _optional(PlaceWidget(), "Blank is the outbound's destination.", "return from")
    inbound_destination = _optional(PlaceWidget(), "Blank is the outbound's origin.", "return to")
    fare_bases = _optional(ListWidget(), "The outbound fares that have seats. Blank is all.")
    inbound_fare_bases = _optional(ListWidget(), "The inbound fares that have seats. Blank is all.")

    def missing(self, present: Collection[str]) -> list[str]:
        carries_nothing = {*_PASSENGERS, "other_passengers", "extras"}.isdisjoint(present)
        return super().missing(present) + (["adults"] if carries_nothing else [])

    def request(self, whole: Values, lines: list[Values], notation: Notation) -> Values:
        request: Values = {name: whole[name] for name in ("cabin", "refundable") if name in whole}
        request["passengers"] = counts = {kind: whole[name] for name, kind in _PASSENGERS.items() if name in whole}
        for name, before, after in _TYPES.items(whole.get("other_passengers", "")):
            if after and (before or not after.isdecimal() or len(after) > 3):
                raise InvalidRequest.of("other_passengers", f"Give '{name}' one whole number, as in 2 {name}.")
            counts[name] = counts.get(name, 0) + int(before or after or 1)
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
        counts = {word_of(name): count for name, count in request.get("passengers", {}).items()}
        cells = {name: str(counts[passenger]) for name, passenger in _PASSENGERS.items() if counts.get(passenger)}
        if others := [f"{count} {name}" for name, count in counts.items() if count and name not in BUILT_IN_TYPES]:
            cells["other_passengers"] = ", ".join(others)
        if request.get("cabin"):
            cells["cabin"] = request["cabin"]
        if request.get("refundable"):
            cells["refundable"] = "yes"
        for direction, columns in _DIRECTIONS.items():
            for field, value in (request.get(direction) or {}).items():
                if value is not None:
                    cells[columns[field]] = _text(field, value)
        return cells, []


def _value(field: str, text: str) -> Any:
    if field not in _LISTS:
        return text
    if fold(text) in (NONE, "nonstop", "non-stop", "direct", "-"):
        return []
    if field != "extras":
        return split_list(text)
    return [{"code": code, "size": size, "quantity": int(count or 1)} for code, count, size in _EXTRAS.items(text)]


def _text(field: str, value: Any) -> Any:
    if field not in _LISTS:
        return value
    return ", ".join(map(_extra_as_text, value) if field == "extras" else value) or NONE


def _extra_as_text(extra: Values) -> str:
    quantity = extra.get("quantity", 1)
    size = extra.get("size")
    counted = f"{quantity} x {word_of(extra['code'])}" if quantity > 1 else word_of(extra["code"])
    return counted if size is None else f"{counted} {Decimal(size):f}"
