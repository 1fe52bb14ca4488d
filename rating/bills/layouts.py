"""The columns that a file of bills has beside those of its kind's requests."""

from functools import cache
from typing import Any

from msgspec import inspect

from rating.core.money import MAX_AMOUNT
from rating.kinds import AnyKind
from rating.sheets.columns import Column
from rating.sheets.layouts import BILLED_HEADERS, FileLayout, IdWidget
from rating.sheets.widgets import IntegerWidget, MoneyWidget, TextWidget

_INVOICE_HEADERS = [f"{noun} {word}" for noun in ("invoice", "inv") for word in ("number", "no", "nbr", "num", "id")]


def part_column(name: str) -> str:
    return f"billed_{name}"


@cache
def amounts_of(kind: AnyKind) -> dict[str, bool]:
    """Those of a result but for its total, and whether each is money."""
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
