"""The liability by month, and closing a period."""

from datetime import date
from typing import Any

from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from msgspec.structs import asdict

from loyalty.admin.frame import chosen_period, find_programme, show_ledger
from loyalty.ledger.balances import DAY
from loyalty.ledger.calls import LoyaltyLiability
from loyalty.ledger.liability import COUNTS, liability_sheet, months_of, redeemed_by_reward, roll_forward
from loyalty.ledger.periods import Period, close_period, day_in
from loyalty.ledger.sql import closed_through
from rating.access.roles import HISTORY, PUBLISH
from rating.admin.shell.charts import Chart
from rating.admin.shell.forms import DayField
from rating.admin.shell.pages import caller_of, cleaned, download_sheet, page
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.money import format_money, to_major
from rating.core.problems import InvalidRequest
from rating.core.times import format_day

MAX_MONTHS = 240


class CloseForm(forms.Form):
    through = DayField(label="Close through")


def _today(book: Book) -> date:
    return day_in(book, timezone.now())


def _by_month(book: Book, period: Period) -> tuple[list[Period], list[LoyaltyLiability], LoyaltyLiability]:
    """The months, their reports, and the whole period's."""
    months = list(months_of(period))
    if len(months) > MAX_MONTHS:
        raise InvalidRequest(f"The report shows at most {MAX_MONTHS} months. Choose a shorter period.")
    if not book.currency:
        raise InvalidRequest(f"'{book.code}' has no published version, and so no ledger yet.")
    *reports, whole = roll_forward(Timeline.of(book), [*months, period])
    return months, reports, whole


def _label(month: Period) -> str:
    """Labels a whole month by its name, and a part of a month by its days."""
    first, last = month.first, month.last
    if first.day == 1 and (last + DAY).day == 1:
        return format_day(first).removeprefix("1 ")
    return format_day(last) if first == last else f"{first.day} to {format_day(last)}"


def _to_close(period: Period, today: date, closed: date | None) -> date | None:
    """Suggests a day to close through: the period's last or, if that is not over, the end of last month."""
    day = period.last if period.last < today else today.replace(day=1) - DAY
    return day if day >= period.first and day > (closed or date.min) else None


def _by_reward(book: Book, period: Period, whole: LoyaltyLiability) -> list[dict[str, Any]]:
    totals = redeemed_by_reward(book, period)
    digits = book.notation.digits
    rows = [asdict(total) | {"value": format_money(total.value, digits)} for total in totals]
    bare = whole.redeemed - sum(total.points for total in totals)
    return [*rows, {"points": bare}] if rows and bare else rows


@page(get=HISTORY)
def liability_page(request: HttpRequest, pk: int) -> HttpResponse:
    book = find_programme(pk)
    today = _today(book)
    period, form = chosen_period(request, today)
    months, reports, whole = _by_month(book, period)
    digits = book.notation.digits
    values = [to_major(report.value, digits) for report in reports]
    *shown, total = (asdict(report) | {"worth": format_money(report.value, digits)} for report in (*reports, whole))
    labels = list(map(_label, months))
    closed = closed_through(book.pk)
    context = {
        "form": form,
        "period": period,
        "columns": COUNTS,
        "whole": total,
        "rows": list(zip(labels, shown, strict=True))[::-1],
        "rewards": _by_reward(book, period, whole),
        "chart": Chart("bar", labels, {"Liability": values}, y_title=book.currency),
        "today": today,
        "closed": closed,
        "close_form": CloseForm(initial={"through": _to_close(period, today, closed)}),
    }
    return show_ledger(request, book, "loyalty-liability", "loyalty/liability.html", context)


@page(get=HISTORY)
def export_liability(request: HttpRequest, pk: int) -> FileResponse:
    book = find_programme(pk)
    period, _ = chosen_period(request, _today(book))
    months, reports, _ = _by_month(book, period)
    stem = f"liability-{book.code}-{period.first}-{period.last}"
    return download_sheet(request, stem, liability_sheet(months, reports, book.notation.digits))


@page(post=PUBLISH)
def close(request: HttpRequest, pk: int) -> HttpResponse:
    through = cleaned(CloseForm(request.POST))["through"]
    close_period(find_programme(pk), through, by=caller_of(request), now=timezone.now())
    messages.success(request, f"Closed through {format_day(through)}.")
    return redirect("loyalty-liability", pk)
