"""The columns of a programme's tables, and of the files of orders and balances."""

from collections.abc import Collection, Iterator
from decimal import ROUND_HALF_UP

from loyalty.models import Promo, Tier
from loyalty.widgets import CategoryWidget, MemberWidget, MultiplierWidget, names_a_total
from rating.books.settings import OFF, BookSettings, Setting
from rating.books.tables import Row, RowChange, Table
from rating.files.layouts import FileLayout, IdWidget, Values
from rating.findings import Finding, fault, warning
from rating.money import MAX_AMOUNT, to_major, to_minor
from rating.problems import InvalidRequest
from rating.sheets.columns import Column, Columns
from rating.sheets.widgets import (
    Context,
    DateWidget,
    IntegerWidget,
    ListWidget,
    MoneyWidget,
    NumberWidget,
    PercentWidget,
    TextWidget,
)
from rating.times import format_day

_MEMBER_HEADERS = ["member id", "member number", "customer", "customer id"]
_ORDER_AMOUNTS = ("tax", "shipping", "discount")


class Tiers(Table):
    slug, noun, about = "tiers", "tier", "How much of the base points each tier earns, and the spend that reaches it."
    tier = Column(TextWidget(), "The tier's name.", key=True, aliases=["name", "tier name", "level"])
    percent = Column(
        PercentWidget(maximum=10_000),
        "What it earns, as a percentage of the base points: 125 is a quarter more.",
        rate=True,
        aliases=["percentage", "pct", "earn rate", "%"],
    )
    qualifying_spend = Column(
        MoneyWidget(),
        "The eligible spend in 12 months that reaches it. Blank: it is only assigned by hand.",
        blank=None,
        aliases=["threshold", "spend threshold", "annual spend"],
    )

    class Meta:
        model = Tier

    def warnings(self, change: RowChange, context: Context) -> Iterator[Finding]:
        if change.after and not change.before and names_a_total(change.after.tier):
            yield warning(f"'{change.after.tier}' looks like the sum of the other rows, not a tier.", column="tier")


class Promos(Table):
    slug, noun, about = "promos", "promo", "Bonus points by category. Of those in force, only the highest applies."
    name = Column(TextWidget(), "The promo's name.", key=True, aliases=["promo", "promotion", "campaign"])
    category = Column(CategoryWidget(), "The category that it is for, or * for every earning one.", key=True)
    multiplier = Column(MultiplierWidget(), "2 doubles the category's base points.", rate=True, aliases=["factor"])
    first_day = Column(
        DateWidget(), "Its first day. Blank: from the start.", blank=None, aliases=["start", "start date", "from"]
    )
    last_day = Column(
        DateWidget(), "Its last day. Blank: no end.", blank=None, ends=True, aliases=["end", "end date", "to", "until"]
    )
    tiers = Column(ListWidget(), "The tiers that it is for. Blank: all.", blank="", aliases=["tier"])

    class Meta:
        model = Promo

    def faults(self, row: Row, context: Context) -> Iterator[Finding]:
        if row.first_day and row.last_day and row.last_day < row.first_day:
            detail = f"{format_day(row.last_day)} is before the first day, {format_day(row.first_day)}."
            yield fault(detail, column="last_day")


class LoyaltySettings(BookSettings):
    spend_per_point = Setting(
        MoneyWidget(zero="A point must cost something."), "The eligible spend that earns one base point.", default="1"
    )
    minimum_spend = Setting(
        MoneyWidget(), "An order with less eligible spend earns nothing.", default="5", optional=True
    )
    bonus_cap = Setting(
        IntegerWidget(maximum=MAX_AMOUNT), "The most bonus points that one order earns.", default="1000", optional=True
    )
    excluded_categories = Setting(
        ListWidget(CategoryWidget()),
        "Categories that never earn.",
        default="giftcard, giftcards, shipping, postage, tax",
        optional=True,
    )
    pending_days = Setting(
        IntegerWidget(maximum=3_650), "Days until an order's points can be spent.", default="0", optional=True
    )
    expiry_months = Setting(
        IntegerWidget(maximum=1_200, zero=f"Write '{OFF}' if points never expire."),
        "Months after which points expire.",
        default=OFF,
    )
    point_value = Setting(
        MoneyWidget(places=6, maximum=10**6), "What a point is worth in the liability report.", default="0.01"
    )


class Orders(FileLayout):
    results = {"total": False, "tier": False, "eligible": True, "base_points": False, "bonus_points": False}

    billed = Column(
        IntegerWidget(maximum=MAX_AMOUNT), "The points that were given, to compare with.", blank=None, per_request=True
    )
    tier = Column(TextWidget(), "The tier to rate with.", blank=None, per_request=True)
    member = Column(
        IdWidget(), "Whose tier to use, if none is given.", blank=None, per_request=True, aliases=_MEMBER_HEADERS
    )
    category = Column(TextWidget(), "The line's category.")
    amount = Column(MoneyWidget(), "The line's total.", blank=None, aliases=["line total"])
    quantity = Column(NumberWidget(), "With a unit price, in place of an amount.", blank=None, aliases=["qty"])
    unit_price = Column(MoneyWidget(places=4), "The price of one.", blank=None)
    tax = Column(MoneyWidget(), "The order's tax, which never earns.", blank=None, per_request=True)
    shipping = Column(MoneyWidget(), "The order's shipping, which never earns.", blank=None, per_request=True)
    discount = Column(MoneyWidget(), "A discount on the whole order.", blank=None, per_request=True)

    def missing(self, present: Collection[str]) -> list[str]:
        missing = super().missing(present)
        if "tier" not in present and "member" not in {*present, *missing}:
            missing.append("tier or member")
        if "amount" not in present and not ("quantity" in present and "unit_price" in present):
            missing.append("amount (or quantity and unit_price)")
        return missing

    def request(self, whole: Values, lines: list[Values], context: Context) -> Values:
        return {
            **{name: whole[name] for name in ("tier", "member") if name in whole},
            **{name: to_minor(whole[name], context.digits) for name in _ORDER_AMOUNTS if name in whole},
            "lines": [{"category": line.get("category"), "amount": _line_amount(line, context)} for line in lines],
        }

    def cells_of(self, request: Values, context: Context) -> tuple[Values, list[Values]]:
        def money(minor: int) -> str:
            return str(to_major(minor, context.digits))

        whole = {name: request[name] for name in ("tier", "member") if request.get(name)}
        whole |= {name: money(request[name]) for name in _ORDER_AMOUNTS if request.get(name)}
        return whole, [{"category": line["category"], "amount": money(line["amount"])} for line in request["lines"]]


def _line_amount(line: Values, context: Context) -> int:
    if "amount" in line:
        return to_minor(line["amount"], context.digits)
    if "quantity" not in line or "unit_price" not in line:
        raise InvalidRequest.of("amount", "Give each line an amount, or a quantity and a unit price.")
    return int((line["quantity"] * line["unit_price"]).scaleb(context.digits).to_integral_value(ROUND_HALF_UP))


class PastOrders(Orders):
    """Orders to post to the ledger."""

    results = {"total": False, "tier": False, "eligible": True, "status": False}
    request_noun, verb, past_verb = "order", "post", "Posted"
    in_time_order = True

    reference = Column(
        IdWidget(), "The order's id.", per_request=True, aliases=["order", "order id", "order number", "ref"]
    )
    member = Column(IdWidget(), "Who placed it.", per_request=True, aliases=_MEMBER_HEADERS)
    line = Column(IdWidget(), "The line's id, for refunds. Blank: its position.", blank=None, aliases=["line id"])

    def __init__(self) -> None:
        super().__init__()
        del self.fields["billed"]  # An order that is passed over, or earns nothing, has no points to compare.

    def request(self, whole: Values, lines: list[Values], context: Context) -> Values:
        request = super().request(whole, lines, context)
        for sent, given in zip(request["lines"], lines, strict=True):
            sent["id"] = given.get("line")
        return request | {"order": whole["reference"]}


class OpeningBalances(Columns):
    slug = "balances"
    member = Column(MemberWidget(), "The member's id.", aliases=_MEMBER_HEADERS)
    points = Column(
        IntegerWidget(minimum=None, maximum=MAX_AMOUNT),
        "The balance. A negative one is a debt.",
        aliases=["balance", "points balance", "opening balance"],
    )
    last_day = Column(
        DateWidget(),
        "The last day on which the points can be spent. Blank: they expire like earned points.",
        blank=None,
        aliases=["expires", "expiry", "expiry date"],
    )
