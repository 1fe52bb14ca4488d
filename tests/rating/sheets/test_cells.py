from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rating.core.money import format_money, percent_of
from rating.core.problems import InvalidRequest
from rating.core.times import parse_when
from rating.sheets import widgets
from rating.sheets.dates import read_date, read_when
from rating.sheets.numbers import COMMA, POINT, UNDECIDED
from rating.sheets.widgets import MoneyWidget, Notation

MONEY = MoneyWidget()
DAYS = st.dates(date(1900, 1, 1), date(2999, 12, 31))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *((text, "1250.5") for text in ("$1,250.50", "1.250,50", "1 250,50", "1\u00a0250.5", "1'250.50", "USD 1250,5")),
        ("4,20", "4.2"),
        (".5", "0.5"),
        ("0,500", "0.5"),
        ("1,250,000", "1250000"),
        ("1.2E+3", "1200"),
        (36.000000000000004, "36"),
        ("0.0499999999999998", "0.05"),
    ],
)
def test_money_that_shows_its_own_form_is_read_in_any_file(cell, value):
    for marks in (POINT, COMMA, UNDECIDED):
        assert MONEY.parse(cell, Notation(marks=marks)) == Decimal(value)


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("1,250", "two ways"),
        ("1.250", "two ways"),
        ("-4", "negative"),
        ("($4.00)", "negative"),
        ("4.0051", "more than 2 decimals"),
        ("12%", "percentage"),
        ("€4", "not in USD"),
        ("100000000000.01", "limit"),
        *(
            (text, "not a number")
            for text in ("1,2,3", "4 20", "NaN", "1e999999", ".", "٤٢", "12,34.5", "(4", date(2027, 4, 2))
        ),
    ],
)
def test_other_money_is_refused_with_the_cause(cell, words):
    with pytest.raises(ValueError, match=words):
        MONEY.parse(cell, Notation(marks=UNDECIDED))


@given(st.integers(0, 10**13), st.sampled_from([(",", "."), (".", ","), (" ", ","), ("", ","), ("", ".")]))
def test_money_reads_back_however_it_is_grouped(cents, marks):
    text = format_money(cents, 2).translate({ord(","): marks[0], ord("."): marks[1]})
    assert MONEY.parse(text, Notation(marks=UNDECIDED)) * 100 == cents


@given(st.integers(0, 10**13), st.decimals(0, 100, places=4))
def test_a_percentage_rounds_half_up(amount, percent):
    assert percent_of(amount, percent) == (amount * percent / 100).quantize(1, "ROUND_HALF_UP")


@given(DAYS, st.sampled_from(["%Y-%m-%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%Y", "%a, %d %b %Y", "%Y/%m/%d 00:00:00"]))
def test_a_date_that_names_its_parts_needs_no_other(day, form):
    assert read_date(day.strftime(form), None) == day


@given(DAYS)
def test_a_numeric_date_is_read_right_or_refused(day):
    for form, day_first in (("%d/%m/%Y", True), ("%d.%m.%Y", True), ("%m/%d/%Y", False)):
        assert read_date(day.strftime(form), day_first) == day
        if day.day > 12 or day.day == day.month:
            assert read_date(day.strftime(form), None) == day
        else:
            with pytest.raises(ValueError, match="two ways"):
                read_date(day.strftime(form), None)


@pytest.mark.parametrize(
    ("text", "hour"), [("12/25/2027 12:05 AM", 0), ("25.12.2027 8:05", 8), ("2027-12-25T20:05", 20)]
)
def test_a_time_of_day_is_kept(text, hour):
    assert read_when(text, None) == datetime(2027, 12, 25, hour, 5)


@given(st.text() | st.text("0123456789.,-+/: eE%$(TZ") | st.floats() | st.integers() | DAYS | st.datetimes())
def test_any_cell_gives_a_value_that_reads_back_or_a_plain_refusal(cell):
    kinds = (widgets.TextWidget, widgets.ListWidget, widgets.BooleanWidget, widgets.DateWidget)
    numbers = (widgets.WhenWidget, widgets.IntegerWidget, widgets.MoneyWidget, widgets.PercentWidget)
    for widget in (kind() for kind in (*kinds, *numbers)):
        try:
            value = widget.parse(cell, Notation())
        except ValueError:
            continue
        assert widget.parse(widget.text(value, Notation()), Notation()) == value
    with suppress(InvalidRequest):
        assert isinstance(parse_when(str(cell), "at"), date)
