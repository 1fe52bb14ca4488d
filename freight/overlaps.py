"""Rows that some shipment could fit equally well, so that nothing would say which applies."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from decimal import Decimal
from functools import cache

from freight.calculator.geography import BookZones, Geography, postal_place
from freight.calculator.places import ANYWHERE, place_key
from freight.calculator.rates import ANY_CLASS
from freight.calculator.ties import Claim, Ties, can_overlap
from freight.services.indexes import classes_covered
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import Finding, fault
from rating.core.names import fold
from rating.tables.table import Row, Table

_ROUTE = ("origin", "destination")
Rivals = Callable[[Row], Hashable]  # Equal for the rows between which their places alone decide.


def overlaps(content: Content, difference: Difference, zones: BookZones) -> Iterator[Finding]:
    places_moved = _moves_places(difference, zones.geography)
    ties = Ties(zones)
    for table, rivals in _routed_tables(content).items():
        if not places_moved and not _gains_rows(difference, table):
            continue
        groups, places = _claims(content, table, rivals, zones.geography)
        changes = difference.of(table)
        doubtful = (claims for claims in groups if places_moved or any(claim.key in changes for claim in claims))
        for pair in (pair for claims in doubtful for pair in ties.among(claims)):
            other, blamed = _by_blame(difference, table, [claim.key for claim in pair])
            detail = (
                f"{blamed} and {other} are equally specific, and some shipments fit both. "
                "Narrow one of them, so that their origins or their destinations no longer overlap."
            )
            yield fault(detail, table=table, key=blamed)
        may_repeat = zones.geography.home or any(":" in place for place in places)
        for keys in _written_twice(content, table, rivals, zones.geography) if may_repeat else ():
            other, blamed = _by_blame(difference, table, keys)
            detail = f"{blamed} and {other} have the same places, with and without the country. Write them alike."
            yield fault(detail, table=table, key=blamed)
    if difference.touches("fak"):
        yield from _fak_overlaps(content, difference)


def _routed_tables(content: Content) -> dict[str, Rivals]:
    """Returns the tables whose rows are chosen by origin and destination."""
    return {table.slug: _rivals_in(table) for table in content.kind.rate_tables if set(_ROUTE) <= {*table.key_columns}}


def _rivals_in(table: Table) -> Rivals:
    """Rows are rivals if the rest of their keys is the same. Classes are left to `Ties`, as a blank one fits any."""
    others = [name for name in table.key_columns if name not in (*_ROUTE, "freight_class")]

    def rest_of_key(row: Row) -> Hashable:
        values = (getattr(row, name) for name in others)
        return tuple(fold(value) if isinstance(value, str) else value for value in values)

    return rest_of_key


def _moves_places(difference: Difference, geography: Geography) -> bool:
    """Tells whether a changed zone may give an unchanged row other postal codes."""
    redrawn = any(change.before for change in difference.of("zones").values())
    shadows = any(postal_place(row.zone, geography.home) for row in difference.written("zones"))
    return redrawn or shadows or "country" in difference.of("settings")


def _gains_rows(difference: Difference, table: str) -> bool:
    return any(change.before is None for change in difference.of(table).values())


def _by_blame(difference: Difference, table: str, keys: Iterable[str]) -> list[str]:
    """Sorts new rows last. The fault is reported on a new row, which has a row number if it came in a file."""
    return sorted(keys, key=lambda key: (key in difference.of(table), key))


def _claims(
    content: Content, table: str, rivals: Rivals, geography: Geography
) -> tuple[Iterable[Iterable[Claim]], set[str]]:
    """Returns the groups within which no two rows may tie, and every place that the table names."""
    places = set()

    @cache
    def key_of(place: str) -> str:
        places.add(place)
        return geography.key(place or ANYWHERE)

    is_wide = cache(lambda place: can_overlap(key_of(place)))
    groups = defaultdict(list)
    for row in content.scan(table):
        if is_wide(row.origin) or is_wide(row.destination):
            freight_class = getattr(row, "freight_class", ANY_CLASS)
            groups[rivals(row)].append(Claim(key_of(row.origin), key_of(row.destination), freight_class, row.key))
    return groups.values(), places


def _written_twice(content: Content, table: str, rivals: Rivals, geography: Geography) -> Iterator[list[str]]:
    """Finds rows that spell one route in two ways, as 80 and DE:80 do in a German book."""
    key_of = cache(lambda place: geography.key(place or ANYWHERE))
    first: dict[Hashable, Row] = {}
    for row in content.scan(table):
        other: Row = first.setdefault((rivals(row), key_of(row.origin), key_of(row.destination)), row)
        if other is not row and _spelling(other) != _spelling(row):
            yield [other.key, row.key]


def _spelling(row: Row) -> tuple[str, str]:
    return place_key(row.origin), place_key(row.destination)


def _fak_overlaps(content: Content, difference: Difference) -> Iterator[Finding]:
    changes = difference.of("fak")
    covering: dict[Hashable, str] = {}
    for row in sorted(content.scan("fak"), key=lambda row: (row.key in changes, Decimal(row.from_class))):
        owner = fold(row.customer), row.first_day
        holders = {covering.setdefault((owner, name), row.key) for name in classes_covered(row)}
        if others := holders - {row.key}:
            detail = f"Classes {row.from_class} to {row.to_class} overlap the same customer's range {min(others)}."
            yield fault(detail, table="fak", key=row.key, column="from_class")
