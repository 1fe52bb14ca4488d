"""The columns that a file of bills has beside those of its requests, and how far a bill may be off."""

from decimal import Decimal
from functools import cache
from typing import Any

from msgspec import inspect

from rating.books.models import Book
from rating.core.money import MAX_AMOUNT, to_minor
from rating.core.problems import InvalidRequest
from rating.core.quotes import Tolerance
from rating.kinds import AnyKind
from rating.sheets.columns import Column
from rating.sheets.layouts import BILLED_HEADERS, FileLayout, IdWidget
from rating.sheets.widgets import IntegerWidget, MoneyWidget, NumberWidget, TextWidget

_INVOICE_HEADERS = [f"{noun} {word}" for noun in ("invoice", "inv") for word in ("number", "no", "nbr", "num", "id")]
ABOUT = "How far a bill may be off and still be right: an amount, or a percent with %."


def part_column(name: str) -> str:
    return f"billed_{name}"


@cache
def amounts_of(kind: AnyKind) -> dict[str, bool]:
    """Names a result's amounts other than its total, and says whether each is money."""
    result: Any = inspect.type_info(kind.result_type)
    return {
        field.name: kind.file_layout.results.get(field.name, not kind.unit)
        for field in result.fields
        if isinstance(getattr(field.type, "type", field.type), inspect.IntType)
        and field.name not in ("total", *kind.wording)
    }


@cache
def bill_layout(kind: AnyKind) -> FileLayout:
    own = kind.file_layout
    columns = {
        "billed": _amount(
            f"{own.columns['billed'].help_text} A negative one is a credit.", own.results["total"], BILLED_HEADERS
        ),
        "invoice": Column(
            IdWidget(),
            "The bill's number. It tells a second bill from a second line.",
            default=None,
            per_request=True,
            last_resorts=_INVOICE_HEADERS,
        ),
        "book": Column(TextWidget(), "The row's own book, if it is another.", default=None, per_request=True),
        **{
            part_column(name): _amount(f"What the bill has for {name}.", is_money, [])
            for name, is_money in amounts_of(kind).items()
        },
    }
    layout = type(own)()
    for name, column in columns.items():
        column.column_name, layout.fields[name] = name, column
    return layout


def _amount(about: str, is_money: bool, headers: list[str]) -> Column:
    widget = MoneyWidget(minimum=None) if is_money else IntegerWidget(minimum=None, maximum=MAX_AMOUNT)
    return Column(widget, about, default=None, per_request=True, summed=True, last_resorts=headers if is_money else ())


def read_tolerance(text: str | None, book: Book) -> Tolerance:
    """Reads a tolerance as a person types it."""
    text = (text or "").strip() or "0"
    try:
        if text.endswith("%"):
            return Tolerance(percent=NumberWidget(maximum=100).clean(text[:-1].strip() or text, notation=book.notation))
        widget = IntegerWidget(maximum=MAX_AMOUNT) if book.get_kind().unit else MoneyWidget()
        return Tolerance(to_minor(Decimal(widget.clean(text, notation=book.notation)), book.total_digits))
    except ValueError as error:
        raise InvalidRequest.of("tolerance", f"{error} Give an amount, or a percent such as 0.5%.") from None
