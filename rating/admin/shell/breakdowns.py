"""A result as the lines of an invoice, each linked to the row behind it."""

from functools import cache, partial
from typing import Any
from urllib.parse import urlencode

from rating.admin.shell.navigation import table_url
from rating.books.bases import version_behind
from rating.books.content import Content
from rating.books.models import Version
from rating.core.money import format_money
from rating.core.problems import Problem
from rating.core.quotes import Outcome, base_behind


def source_url(version: Version, source: str) -> str | None:
    slug, _, key = source.partition(":")
    table = version.book.get_kind().tables.get(slug)
    if table is None or slug == "settings" or not key:
        return table_url(version, table) if table else None
    return f"{table_url(version, table, 'row')}&{urlencode({'key': key})}"


def breakdown(version: Version | None, outcome: Outcome, follow_up: str | None = None) -> dict[str, Any]:
    """Returns what rating/breakdown.html needs to show a result's lines, or a refusal."""
    if version is None or isinstance(outcome, Problem):
        return {"version": version, "problem": outcome}
    kind = version.book.get_kind()
    notation = Content.of(version).notation
    digits = 0 if kind.unit else notation.digits
    version_of_base = cache(partial(version_behind, version))
    return {
        "version": version,
        "unit": kind.unit or notation.currency,
        "total": format_money(outcome.total, digits),
        "lines": [
            {
                "label": line.label,
                "amount": format_money(line.amount, digits),
                "source": " of ".join(filter(None, (line.source, base_behind(line)))),
                "url": source_url(version_of_base(base_behind(line)), line.source),
            }
            for line in outcome.lines
        ],
        "remarks": kind.operations[follow_up].remarks(outcome, notation.digits),
    }
