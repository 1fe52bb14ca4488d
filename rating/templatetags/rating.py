from collections.abc import Mapping
from datetime import date, datetime, tzinfo
from typing import Any

from django import template
from django.conf import settings
from django.utils import timezone

from rating.books.models import Book
from rating.core.money import format_money
from rating.core.times import format_day, format_time

register = template.Library()


@register.filter
def when(at: datetime | None, zone: tzinfo | None = None) -> str:
    return format_time(at, zone or timezone.get_current_timezone()) if at else ""


@register.filter
def day(value: date | None) -> str:
    return format_day(value) if value else ""


@register.filter
def amount(total: int | None, book: Book) -> str:
    """Formats a total of that book, in major units or points."""
    return "" if total is None else format_money(total, book.total_digits)


@register.filter
def signed(total: int, book: Book) -> str:
    return f"{'+' if total > 0 else ''}{amount(total, book)}"


@register.filter
def get(mapping: Mapping[Any, Any] | None, key: Any) -> Any:
    return (mapping or {}).get(key)


@register.filter
def as_text(cell: Any) -> str:
    """Gives the text of a CellsForm's field, as it was typed or first shown."""
    return cell.form.text(cell.name)  # type: ignore[no-any-return]


@register.simple_tag
def ways_to_log_in() -> dict[str, bool]:
    return {"provider": bool(settings.RATEBOOK_OIDC_ISSUER), "password": settings.RATEBOOK_PASSWORD_LOGIN}
