from freight.calculator.types import MAX_INCHES, MAX_PIECES, MAX_QUANTITY, MAX_WEIGHT
from freight.contract_widgets import FiguresWidget, UnitsWidget, WorldPostalCodeWidget
from freight.headers import (
    CENTIMETRES,
    CLASS_HEADERS,
    DESTINATION_HEADERS,
    FEET,
    INCHES,
    KILOGRAMS,
    METRES,
    ORIGIN_HEADERS,
    POUNDS,
    other_lengths,
    other_sides,
    other_weights,
)
from freight.widgets import ClassWidget, MeasureWidget, diesel_widget
from rating.core.money import to_major, to_minor
from rating.core.names import fold, split_list
from rating.sheets.columns import Column
from rating.sheets.layouts import FileLayout, ReferenceWidget, Values
from rating.sheets.widgets import (
    BooleanWidget,
    IntegerWidget,
    ListWidget,
    MoneyWidget,
    Notation,
    NumberWidget,
    TextWidget,
    WhenWidget,
)

_POSTAL_CODE = WorldPostalCodeWidget()  # Shared, so that either end can show that the other's codes have lost zeros.
_FIGURES = ("given_quantities", "given_amounts")


def _side(*aliases: str) -> Column:
    widget = MeasureWidget(f"in|{INCHES}", CENTIMETRES, maximum=MAX_INCHES)
    return Column(
        widget, "Of one piece, in inches or, if metric, cm.", default=None, aliases=aliases, other_units=other_sides
    )


class Shipments(FileLayout):
    line_noun = "item"
    deductions = ("discount",)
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
    given_quantities = Column(
        FiguresWidget(NumberWidget(maximum=MAX_QUANTITY)),
        "Accessorials by the unit, such as detention=80.",
        default=None,
        per_request=True,
    )
    given_amounts = Column(
        FiguresWidget(MoneyWidget(minimum=None)),
        "Accessorials whose amount is given, such as lumper=149.10.",
        default=None,
        per_request=True,
    )
    linear_length = Column(
        MeasureWidget(FEET, METRES, maximum=MAX_INCHES),
        "Of trailer taken, in feet or, if metric, metres.",
        default=None,
        per_request=True,
        aliases=["linear feet", "linear ft", "ldm", "loading metres", "loading meters"],
        other_units=other_lengths,
    )
    units = Column(UnitsWidget(), "Of the weights and sizes. Blank is the book's.", default=None, per_request=True)
    diesel_price = Column(diesel_widget(), "Replaces the weekly price.", default=None, per_request=True)
    weight = Column(
        MeasureWidget(POUNDS, KILOGRAMS, maximum=MAX_WEIGHT),
        "Of all the item's pieces, in lb or, if metric, kg.",
        aliases=["wt", "wgt", "lbs", "pounds", "kg", "kgs", "total weight", "actual weight"],
        other_units=other_weights,
        summed=True,
    )
    freight_class = Column(
        ClassWidget(), "The declared class.", name="class", default=None, aliases=CLASS_HEADERS, resembles="class"
    )
    pieces = Column(
        IntegerWidget(minimum=1, maximum=MAX_PIECES), "How many.", default=None, aliases=["pcs"], summed=True
    )
    length = _side("len", "length in")
    width = _side("width in")
    height = _side("height in")
    stackable = Column(BooleanWidget(), "Whether other freight can go on top. Blank is yes.", default=None)
    packaging = Column(TextWidget(), "Write pallet to get pallet rates.", default=None, aliases=["package type"])

    def request(self, whole: Values, lines: list[Values], notation: Notation) -> Values:
        request = {name: value for name, value in whole.items() if name not in ("reference", "at", "billed", *_FIGURES)}
        entries: list[Values] = [{"code": code, "quantity": each} for code, each in whole.get("given_quantities", ())]
        for code, amount in whole.get("given_amounts", ()):
            entries.append({"code": code, "amount": to_minor(amount, notation.digits)})
        if "accessorials" in whole or entries:
            with_figures = {fold(entry["code"]) for entry in entries}
            plain = [code for code in split_list(whole.get("accessorials", "")) if fold(code) not in with_figures]
            request["accessorials"] = [*plain, *entries]
        items = [{self.columns[name].column_name: value for name, value in line.items()} for line in lines]
        return request | {"items": items}

    def cells_of(self, request: Values, notation: Notation) -> tuple[Values, list[Values]]:
        def texts(given: Values) -> Values:
            values = ((name, given.get(column.column_name)) for name, column in self.columns.items())
            return {name: str(value) for name, value in values if value is not None}

        entries: list[Values] = [
            {"code": each} if isinstance(each, str) else each for each in request.get("accessorials", [])
        ]
        figures = {
            "given_quantities": [(e["code"], e["quantity"]) for e in entries if e.get("quantity") is not None],
            "given_amounts": [
                (e["code"], to_major(e["amount"], notation.digits)) for e in entries if e.get("amount") is not None
            ],
        }
        whole = texts(request) | {"accessorials": ", ".join(entry["code"] for entry in entries)}
        whole |= {name: self.columns[name].show(pairs, notation) for name, pairs in figures.items() if pairs}
        return whole, [texts(item) for item in request["items"]]
