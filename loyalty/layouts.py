"""The columns of the files of orders and balances."""

from collections.abc import Collection
from decimal import ROUND_HALF_UP, Decimal

from loyalty.widgets import LastDayWidget, MemberWidget, RefundIdWidget
from rating.core.money import MAX_AMOUNT, to_major, to_minor
from rating.core.names import split_list
from rating.core.problems import InvalidRequest
from rating.sheets.columns import Column, Columns
from rating.sheets.layouts import FileLayout, IdWidget, Values, Words
from rating.sheets.widgets import DateWidget, IntegerWidget, ListWidget, MoneyWidget, Notation, NumberWidget, TextWidget

_MEMBER_HEADERS = ["member id", "member number", "customer", "customer id"]
_EMAIL_HEADERS = ["email", "email address", "customer email", "member email"]
_ORDER_AMOUNTS = ("tax", "shipping", "discount")


class Orders(FileLayout):
    personal_columns = ("member",)
    results = {"total": False, "tier": False, "eligible": True, "base_points": False, "bonus_points": False}
    by_line = {"tax": None, "shipping": None, "discount": "line_discount"}
    suspect_headers = (
        rf"{FileLayout.suspect_headers}|discounts?|disc|coupons?|rebates?|refund\w*|returned"
        r"|(financial|payment|order) status"
    )

    billed = Column(
        IntegerWidget(maximum=MAX_AMOUNT),
        "The points that were given, to compare with.",
        default=None,
        per_request=True,
        summed=True,
    )
    tier = Column(TextWidget(), "The tier to rate with.", default=None, per_request=True, resembles="tier")
    member = Column(
        IdWidget(),
        "Whose tier to use, if none is given.",
        default=None,
        per_request=True,
        aliases=_MEMBER_HEADERS,
        last_resorts=_EMAIL_HEADERS,
    )
    category = Column(TextWidget(), "The line's category.")
    amount = Column(MoneyWidget(), "The line's total.", default=None, aliases=["line total"], summed=True)
    quantity = Column(
        NumberWidget(), "With a unit price, in place of an amount.", default=None, aliases=["qty"], summed=True
    )
    unit_price = Column(MoneyWidget(places=4), "The price of one.", default=None)
    line_discount = Column(
        MoneyWidget(), "A discount on this line alone.", default=None, aliases=["item discount"], summed=True
    )
    tags = Column(ListWidget(), "What promos may ask for, such as birthday.", default=None, per_request=True)
    tax = Column(MoneyWidget(), "The order's tax, which never earns.", default=None, per_request=True, summed=True)
    shipping = Column(
        MoneyWidget(), "The order's shipping, which never earns.", default=None, per_request=True, summed=True
    )
    discount = Column(MoneyWidget(), "A discount on the whole order.", default=None, per_request=True, summed=True)

    def missing(self, present: Collection[str]) -> list[str]:
        missing = super().missing(present)
        if "tier" not in present and "member" not in {*present, *missing}:
            missing.append("tier or member")
        if "amount" not in present and not ("quantity" in present and "unit_price" in present):
            missing.append("amount (or quantity and unit_price)")
        return missing

    def request(self, whole: Values, lines: list[Values], notation: Notation) -> Values:
        return {
            **{name: whole[name] for name in ("tier", "member") if name in whole},
            **{name: to_minor(whole[name], notation.digits) for name in _ORDER_AMOUNTS if name in whole},
            **({"tags": split_list(whole["tags"])} if "tags" in whole else {}),
            "lines": [_sold(line, notation) for line in lines],
        }

    def cells_of(self, request: Values, notation: Notation) -> tuple[Values, list[Values]]:
        def money(minor: int) -> str:
            return str(to_major(minor, notation.digits))

        whole = {name: request[name] for name in ("tier", "member") if request.get(name)}
        whole |= {name: money(request[name]) for name in _ORDER_AMOUNTS if request.get(name)}
        whole |= {"tags": ", ".join(request["tags"])} if request.get("tags") else {}
        return whole, [
            {"category": line["category"], "amount": money(line["amount"])}
            | ({"line_discount": money(line["discount"])} if line.get("discount") else {})
            for line in request["lines"]
        ]


def _sold(line: Values, notation: Notation) -> Values:
    sold = {"category": line.get("category"), "amount": _line_amount(line, notation)}
    return sold | {"discount": to_minor(line["line_discount"], notation.digits)} if line.get("line_discount") else sold


def _line_amount(line: Values, notation: Notation) -> int:
    if "amount" in line:
        return to_minor(line["amount"], notation.digits)
    if "quantity" not in line or "unit_price" not in line:
        raise InvalidRequest.of("amount", "Give each line an amount, or a quantity and a unit price.")
    return int((line["quantity"] * line["unit_price"]).scaleb(notation.digits).to_integral_value(ROUND_HALF_UP))


class PastOrders(Orders):
    """Orders to post to the ledger, and refunds of them."""

    results = {"total": False, "tier": False, "eligible": True, "status": False}
    words = Words("order", "post")
    identity = ("reference", "refund")

    reference = Column(
        IdWidget(), "The order's id.", per_request=True, aliases=["order", "order id", "order number", "ref"]
    )
    member = Column(
        IdWidget(),
        "Who placed it. A refund needs none.",
        default=None,
        per_request=True,
        aliases=_MEMBER_HEADERS,
        last_resorts=_EMAIL_HEADERS,
    )
    category = Column(TextWidget(), "The line's category. A refund needs none.", default=None)
    amount = Column(
        MoneyWidget(minimum=None),
        "The line's total or, in a refund, the money paid back for it.",
        default=None,
        aliases=["line total"],
        summed=True,
    )
    quantity = Column(
        NumberWidget(minimum=None),
        "With a unit price, in place of an amount.",
        default=None,
        aliases=["qty"],
        summed=True,
    )
    refund = Column(
        RefundIdWidget(),
        "A refund's id. It makes the row a refund of the order in reference.",
        default=None,
        per_request=True,
        aliases=["refund id", "refund number"],
    )
    line = Column(IdWidget(), "The line's id, for refunds. Blank: its position.", default=None, aliases=["line id"])

    def __init__(self) -> None:
        super().__init__()
        del self.fields["billed"]  # An order that is passed over, or earns nothing, has no points to compare.

    def missing(self, present: Collection[str]) -> list[str]:
        if "refund" in present:
            return FileLayout.missing(self, present)
        return [name for name in ("member", "category") if name not in present] + super().missing({*present, "member"})

    def request(self, whole: Values, lines: list[Values], notation: Notation) -> Values:
        if "refund" in whole:
            return _refund(whole, lines, notation)
        _check_order(whole, lines)
        request = super().request(whole, lines, notation)
        for sent, given in zip(request["lines"], lines, strict=True):
            sent["id"] = given.get("line")
        return request | {"order": whole["reference"]}


def _check_order(whole: Values, lines: list[Values]) -> None:
    for name, given in (("member", [whole]), ("category", lines)):
        if any(name not in values for values in given):
            raise InvalidRequest.of(name, "A value is required.")
    for name in ("amount", "quantity"):
        lowest = min(line.get(name, 0) for line in lines)
        if lowest < 0:
            raise InvalidRequest.of(
                name, f"'{lowest}' is negative. If this is a refund, put its id in the column refund."
            )


def _refund(whole: Values, lines: list[Values], notation: Notation) -> Values:
    """Builds a refund. Without lines it is for the rest of the order. Its amounts may have either sign."""
    if whole.get("discount"):
        raise InvalidRequest.of("discount", "A refund has none. Give the money that was paid back as the amount.")
    returned = []
    for line in filter(None, lines):
        amount = None
        if line.keys() & {"amount", "quantity"}:
            amount = abs(_line_amount(line, notation)) - to_minor(line.get("line_discount", Decimal()), notation.digits)
        returned.append({"id": line.get("line"), "category": line.get("category"), "amount": amount})
    owner = {"member": whole["member"]} if "member" in whole else {}
    return {"refund": whole["refund"], "order": whole["reference"], "lines": returned, **owner}


class OpeningBalances(Columns):
    slug = "balances"
    suspect_headers = rf"{Columns.suspect_headers}|pending"
    member = Column(MemberWidget(), "The member's id.", aliases=_MEMBER_HEADERS, last_resorts=_EMAIL_HEADERS)
    points = Column(
        IntegerWidget(minimum=None, maximum=MAX_AMOUNT),
        "The balance. A negative one is a debt.",
        aliases=["balance", "points balance", "opening balance"],
        summed=True,
    )
    last_day = Column(
        LastDayWidget(),
        "The last day on which the points can be spent, or 'never'. Blank: they expire like earned points.",
        default=None,
        aliases=["expires", "expiry", "expiry date"],
        resembles=r"expir\w*|valid",
    )
    tier = Column(TextWidget(), "The member has at least this tier.", default=None, aliases=["tier name"])
    first_day = Column(DateWidget(), "Until this day the points are pending.", default=None, aliases=["available from"])
    tier_last_day = Column(DateWidget(), "After this day, spend alone decides the tier. Blank: no end.", default=None)
