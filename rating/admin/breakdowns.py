"""A result as the lines of an invoice, each linked to the row behind it."""

from typing import Any
from urllib.parse import urlencode

from rating.admin.navigation import table_url
from rating.books.content import Content
from rating.books.models import Version
from rating.history.replay import Outcome
from rating.money import format_money
from rating.problems import Problem


def source_url(version: Version, source: str) -> str | None:
    slug, _, key = source.partition(":")
    table = version.book.rules.tables.get(slug)
    if table is None or slug == "settings" or not key:
        return table_url(version, table) if table else None
    return f"{table_url(version, table, 'row')}&{urlencode({'key': key})}"


def breakdown(version: Version | None, outcome: Outcome) -> dict[str, Any]:
    """For the template rating/breakdown.html, as `breakdown`."""
    if version is None or isinstance(outcome, Problem):
        return {"version": version, "problem": outcome}
    kind, context = version.book.rules, Content.of(version).context
    digits = 0 if kind.unit else context.digits
    return {
        "version": version,
        "unit": kind.unit or context.currency,
        "total": format_money(outcome.total, digits),
        "lines": [
            {
                "label": line.label,
                "amount": format_money(line.amount, digits),
                "source": line.source,
                "url": source_url(version, line.source),
            }
            for line in outcome.lines
        ],
        "remarks": kind.remarks(outcome, context.digits),
    }
