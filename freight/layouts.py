from collections.abc import Collection

from freight.calculator.types import MAX_INCHES, MAX_PIECES, MAX_WEIGHT
from freight.headers import CLASS_HEADERS, DESTINATION_HEADERS, NOT_INCHES, NOT_POUNDS, ORIGIN_HEADERS
from freight.widgets import ClassWidget, MeasureWidget, PostalCodeWidget, WeeklyPriceWidget, diesel_widget
from rating.core.names import split_list
from rating.quotes.files.layouts import FileLayout, ReferenceWidget, Values
from rating.sheets.columns import Column, Columns
from rating.sheets.widgets import (
    DateWidget,
    IntegerWidget,
    ListWidget,
    Notation,
    TextWidget,
    WhenWidget,
)

_US_DIESEL = "Weekly U.S. No 2 Diesel Retail Prices"
_POSTAL_CODE = PostalCodeWidget()  # Shared, so that either end can show that the other's codes have lost zeros.


def _inches(*aliases: str) -> Column:
    widget = MeasureWidget('in|inch|inches|"', maximum=MAX_INCHES)
    return Column(widget, "Of one piece, in inches.", default=None, aliases=aliases, other_units=NOT_INCHES)


class Shipments(FileLayout):
    line_noun = "item"
    results = {
        "rated_weight": False,
        **dict.fromkeys(("linehaul", "discount", "net", "accessorials", "fuel", "total"), True),
    }

    reference = Column(
        ReferenceWidget(),
        "Rows that share it are one shipment.",
        default=None,
        per_request=True,
        aliases=["ref"],
        last_resorts=["pro", "pro number", "pro no", "pro nbr", "pro num"],
    )
    at = Column(
        WhenWidget(),
        "The date of pickup, which picks the version.",
        per_request=True,
        aliases=["date"],
        last_resorts=["ship date", "shipment date", "date shipped", "pickup date", "pu date"],
        other_units="utc|gmt",
    )
    origin = Column(_POSTAL_CODE, "A postal code or prefix.", per_request=True, aliases=ORIGIN_HEADERS)
    destination = Column(_POSTAL_CODE, "A postal code or prefix.", per_request=True, aliases=DESTINATION_HEADERS)
    customer = Column(
        TextWidget(),
        "Whose contract applies.",
        default=None,
        per_request=True,
        resembles="customer|account|acct|client",
    )
    accessorials = Column(
        ListWidget(), "Codes, separated by commas.", default=None, per_request=True, resembles="accessorial( codes?)?$"
    )
    diesel_price = Column(diesel_widget(), "Replaces the weekly price.", default=None, per_request=True)
    weight = Column(
        MeasureWidget("lbs?|pounds?|#", maximum=MAX_WEIGHT),
        "Of all the item's pieces, in lb.",
        aliases=["wt", "wgt", "lbs", "pounds", "weight lb", "weight lbs", "total weight", "actual weight"],
        other_units=NOT_POUNDS,
        summed=True,
    )
    freight_class = Column(
        ClassWidget(), "The declared class.", name="class", default=None, aliases=CLASS_HEADERS, resembles="class"
    )
    pieces = Column(
        IntegerWidget(minimum=1, maximum=MAX_PIECES), "How many.", default=None, aliases=["pcs"], summed=True
    )
    length = _inches("len", "length in")
    width = _inches("width in")
    height = _inches("height in")

    def request(self, whole: Values, lines: list[Values], notation: Notation) -> Values:
        request = {name: value for name, value in whole.items() if name not in ("reference", "at", "billed")}
        if "accessorials" in whole:
            request["accessorials"] = split_list(whole["accessorials"])
        items = [{self.columns[name].column_name: value for name, value in line.items()} for line in lines]
        return request | {"items": items}

    def cells_of(self, request: Values, notation: Notation) -> tuple[Values, list[Values]]:
        def texts(given: Values) -> Values:
            values = ((name, given.get(column.column_name)) for name, column in self.columns.items())
            return {name: str(value) for name, value in values if value is not None}

        whole = texts(request) | {"accessorials": ", ".join(request.get("accessorials", []))}
        return whole, [texts(item) for item in request["items"]]


class DieselPrices(Columns):
    slug = "diesel"
    date = Column(
        DateWidget(),
        "The day that the price was published for.",
        aliases=["week", "week of", "day", "observation date", "period"],
    )
    price = Column(
        WeeklyPriceWidget(),
        "In the unit of the fuel tables, usually dollars a gallon.",
        default=None,
        aliases=["diesel", "diesel price", "value", _US_DIESEL, f"{_US_DIESEL} Dollars per Gallon", "GASDESW"],
        last_resorts=["U.S.", "national average", "US Diesel Sales Price"],
    )

    def missing(self, present: Collection[str]) -> list[str]:
        return [name for name in ("date", "price") if name not in present]
