"""Versions that stand on the tables of another: who may name a base, which ones hold, and who depends on one."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q

from rating.books.difference import Difference
from rating.books.models import Version
from rating.core.callers import Caller
from rating.core.findings import Finding, fault
from rating.tables.bases import base_name, code_and_number
from rating.tables.models import SettingRow


def bases_set_by(difference: Difference) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each base that a row newly names, with the row's place for a finding."""
    for slug, table in difference.new.kind.tables.items():
        for change in difference.of(slug).values() if table.base_columns else ():
            if (name := change.after and table.base_of(change.after)) and not (
                change.before and table.base_of(change.before) == name
            ):
                yield name, {"table": slug, "key": change.key, "column": table.base_columns[0]}


def require_readable_bases(difference: Difference, by: Caller) -> None:
    """A base's rates show in every quote that stands on it."""
    for name, _ in bases_set_by(difference):
        by.require_book(difference.new.kind.name, code_and_number(name)[0])


def base_faults(difference: Difference) -> Iterator[Finding]:
    content = difference.new
    for name, place in bases_set_by(difference):
        code, number = code_and_number(name)
        if (version := content.base_versions.get(name)) is None:
            yield fault(f"The base {name} does not exist: no book '{code}' has a published version {number}.", **place)
        elif version.withdrawn_at:
            yield fault(f"The base {name} was withdrawn. Name a version that stands.", **place)
        elif version.book.currency != content.notation.currency:
            currencies = f"{version.book.currency}, and this book in {content.notation.currency}"
            yield fault(f"The base {name} is in {currencies}.", **place)


def standing_on(base: Version) -> list[str]:
    """The names of the published versions that have this one as a base and are not withdrawn."""
    kind, name = base.book.get_kind(), base_name(base.book.code, base.number)
    row_sets: set[int] = set()
    for table in kind.tables.values():
        for column in table.base_columns:
            naming = Q(**{column: name}) & (Q(row_set__kind=kind.name) if table.model is SettingRow else Q())
            row_sets.update(table.model._default_manager.filter(naming).values_list("row_set", flat=True))
    if not row_sets:
        return []
    standing = Version.objects.filter(book__kind=kind.name, number__isnull=False, withdrawn_at=None)
    return [
        base_name(code, number)
        for code, number, sets in standing.order_by("pk").values_list("book__code", "number", "row_sets")
        if not row_sets.isdisjoint(sets.values())
    ]
