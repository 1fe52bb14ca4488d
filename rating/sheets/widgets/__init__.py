"""Strict django-import-export widgets: each reads one cell, from a file or a form, and writes it back.

A value is a str, int, Decimal, bool or date, in one canonical spelling, so that rows compare and hash as they are.
"""

from rating.sheets.widgets.amounts import (
    PERCENT,
    BreakWidget,
    IntegerWidget,
    MoneyOrPercentWidget,
    MoneyWidget,
    NumberWidget,
    PercentWidget,
)
from rating.sheets.widgets.base import Notation, Widget
from rating.sheets.widgets.text import (
    BooleanWidget,
    ChoiceWidget,
    CodeWidget,
    DateWidget,
    ListWidget,
    TextWidget,
    WhenWidget,
)

__all__ = [
    "PERCENT",
    "BooleanWidget",
    "BreakWidget",
    "ChoiceWidget",
    "CodeWidget",
    "DateWidget",
    "IntegerWidget",
    "ListWidget",
    "MoneyOrPercentWidget",
    "MoneyWidget",
    "Notation",
    "NumberWidget",
    "PercentWidget",
    "TextWidget",
    "WhenWidget",
    "Widget",
]
