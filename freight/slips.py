"""Rows that are valid, but seldom what was meant."""

from collections.abc import Iterator

from freight.calculator.types import LOOKS_LIKE_CENTS
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import Finding, warning
from rating.core.money import format_number
from rating.core.names import fold


def slips(content: Content, difference: Difference) -> Iterator[Finding]:
    yield from _fuel_in_cents(content, difference)
    if difference.touches("accessorials"):
        yield from _places_switched_off(content, difference)


def _fuel_in_cents(content: Content, difference: Difference) -> Iterator[Finding]:
    high = [row for row in difference.written("fuel") if row.from_price >= LOOKS_LIKE_CENTS]
    if high and not any(row.from_price >= LOOKS_LIKE_CENTS for row in difference.old.scan("fuel")):
        row = min(high, key=lambda row: row.from_price)
        price, meant = format_number(row.from_price), format_number(row.from_price / 100, 2)
        detail = f"The band from {price} looks like cents. Diesel at {meant} would not reach it, nor pay its surcharge."
        yield warning(f"{detail} If so, write {meant}.", table="fuel", key=row.key, column="from_price")


def _places_switched_off(content: Content, difference: Difference) -> Iterator[Finding]:
    changes, rows = difference.of("accessorials"), content.rows("accessorials").values()
    by_place = {fold(row.code): row for row in rows if row.places and not row.customer}
    for row in rows:
        if row.customer and not row.places and (common := by_place.get(fold(row.code))):
            own, theirs = changes.get(row.key), changes.get(common.key)
            if (own and (not own.before or own.before.places)) or (
                theirs and not (theirs.before and theirs.before.places)
            ):
                detail = (
                    f"Everyone pays {common.code} unasked at {common.places[:200]}. This row replaces that one and "
                    f"has no places, so {row.customer} would pay only on request. To change just the price, copy them."
                )
                yield warning(detail, table="accessorials", key=row.key, column="places")
