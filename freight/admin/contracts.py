"""A version's customers, and one customer's terms from all its tables in plain words."""

from datetime import date
from typing import Any, cast

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from freight.calculator.terms import period
from freight.services.contracts import covers, customers, rows_of
from freight.wording import rates_in_words
from rating.access.roles import VIEW
from rating.admin.shell.breakdowns import source_url
from rating.admin.shell.navigation import find_version, show_version, table_url, version_url
from rating.admin.shell.pages import page
from rating.books.content import Content, find_base
from rating.books.models import Version
from rating.core.names import counted, fold, natural
from rating.core.problems import NotFound
from rating.imports.resources import TableResource
from rating.tables.table import Row

_TAB = "freight-contract"
_CUSTOMERS_SHOWN = 50
_ROWS_SHOWN = 100


@page(get=VIEW)
def contract(request: HttpRequest, pk: int) -> HttpResponse:
    version = find_version(pk, kind="freight")
    content = Content.of(version)
    now = timezone.now()
    # A scheduled version is read as of the day on which it starts.
    day = max(version.effective_at or now, now).astimezone(content.zone).date()
    if name := request.GET.get("customer", "").strip():
        context = _terms(version, content, name, day)
        return show_version(request, version, _TAB, "freight/contract.html", context["customer"], context)
    search = request.GET.get("q", "")
    found = [each for each in customers(content) if fold(search) in fold(each.name)]
    shown = Paginator(found, _CUSTOMERS_SHOWN).get_page(request.GET.get("page"))
    tables = content.kind.tables
    listed = [
        {
            "name": each.name,
            "terms": ", ".join(counted(size, tables[t].noun) for t, size in each.sizes.items() if t != "contracts"),
            **_standing(each.contracts, day),
        }
        for each in shown
    ]
    context = {"customers": listed, "page": shown, "search": search, "book_base": content.settings.base}
    return show_version(request, version, _TAB, "freight/customers.html", "Customers", context)


def _standing(contracts: list[Row], day: date) -> dict[str, Any]:
    """Describes the contract that holds on the day, or else the next one, or else the last."""
    if not contracts:
        return {"days": "", "state": None, "base": ""}
    in_order = sorted(contracts, key=lambda row: row.first_day or date.min)
    current = [row for row in in_order if covers(row, day)]
    coming = [row for row in in_order if row.first_day and row.first_day > day]
    row = (current[-1:] or coming or in_order[-1:])[0]
    return {
        "days": period(row.first_day, row.last_day),
        "state": _state(row, day) or ("In force", "good"),
        "base": row.base,
    }


def _state(row: Row, day: date) -> tuple[str, str] | None:
    """Returns a badge's words and tone for a row that does not hold on the day."""
    if covers(row, day):
        return None
    return ("Not yet", "info") if row.first_day and row.first_day > day else ("Ended", "bad")


def _terms(version: Version, content: Content, name: str, day: date) -> dict[str, Any]:
    rows = rows_of(content, name)
    if not any(rows.values()):
        raise NotFound(f"No table of {version} names the customer '{name[:100]}'.")
    sections = []
    for slug in rows:
        table = cast(TableResource, content.kind.tables[slug])
        own = sorted(rows[slug], key=lambda row: natural(row.key))
        if slug == "fuel":
            own.sort(key=lambda row: row.from_price)
        replaced = _replaced(own, table.key_columns, day) if "first_day" in table.key_columns else set()
        terms = [
            {"text": " ".join(table.describe(row, content)) or row.key, "url": source_url(version, f"{slug}:{row.key}")}
            | ({"days": period(row.first_day, row.last_day), "state": _state(row, day)} if table.periods else {})
            | ({"state": ("Replaced", "plain")} if row.key in replaced else {})
            for row in own[:_ROWS_SHOWN]
        ]
        if terms:
            more = len(own[_ROWS_SHOWN:])
            sections.append({"title": table.title, "terms": terms, "more": more, "url": table_url(version, table)})
    standing = _standing(rows["contracts"], day)
    base_name = standing["base"] or content.settings.base
    base = find_base("freight", base_name) if base_name else None
    return {
        "customer": next(own[0].customer for own in rows.values() if own),
        "day": day,
        "standing": standing,
        "rates": rates_in_words(standing["base"], content),
        "base": base,
        "base_url": base and version_url(base),
        "sections": sections,
    }


def _replaced(rows: list[Row], key_columns: list[str], day: date) -> set[str]:
    """Returns the keys of rows that still cover the day, but whose renewal has begun."""
    latest: dict[tuple[str, ...], str] = {}
    current = sorted((row for row in rows if covers(row, day)), key=lambda row: row.first_day or date.min)
    for row in current:
        # A renewal that covers fewer classes or pallets leaves the rest to the old row.
        same = [name for name in (*key_columns, "to_class", "to_pallets") if name != "first_day"]
        latest[tuple(fold(str(getattr(row, name, ""))) for name in same)] = row.key
    return {row.key for row in current} - set(latest.values())
