"""What only several rows together can show. The version that is being replaced has passed these already."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache

from freight.calculator.places import ZONE, place_key, span_of
from freight.calculator.rates import ANY_CLASS
from freight.calculator.ties import Claim, Ties, can_overlap
from freight.services.load import classes_covered, index_zones
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import SHOWN, Finding, fault, warning
from rating.core.names import fold, split_list
from rating.core.problems import suggest
from rating.tables.table import Row

_PLACE_COLUMNS = {
    "lanes": ("origin", "destination"),
    "zones": ("places",),
    "discounts": ("origin", "destination"),
    "accessorials": ("places",),
}


def check(content: Content, difference: Difference) -> Iterator[Finding]:
    yield from _unknown_zones(content, difference)
    yield from _unlike_breaks(content, difference)
    yield from _ties(content, difference)
    if difference.touches("fak"):
        yield from _fak_overlaps(content, difference)
    if difference.touches("settings", "fuel"):
        yield from _fuel_steps(content)


def _gains_rows(difference: Difference, table: str) -> bool:
    return any(change.before is None for change in difference.of(table).values())


def _unknown_zones(content: Content, difference: Difference) -> Iterator[Finding]:
    zones = content.rows("zones")
    lost_one = difference.removes_from("zones")
    # A search for the nearest name is slow, and only the first faults are shown.
    hints = iter(range(SHOWN))

    @cache
    def complaint(place: str) -> str | None:
        if (key := place_key(place)) in zones or span_of(key).rank != ZONE:
            return None
        hint = suggest(place, (row.zone for row in zones.values())) if next(hints, None) is not None else ""
        return f"'{place}' is no postal code, prefix or range, and zones has no such zone.{hint}"

    for table, columns in _PLACE_COLUMNS.items():
        for row in content.scan(table) if lost_one else difference.written(table):
            for column in columns:
                cell = getattr(row, column)
                for place in split_list(cell) if column == "places" else (cell,):
                    if detail := complaint(place):
                        yield fault(detail, table=table, key=row.key, column=column)


def _unlike_breaks(content: Content, difference: Difference) -> Iterator[Finding]:
    changes = difference.of("lanes")
    if not any(
        c.after and (not c.before or c.before.breaks.weights() != c.after.breaks.weights()) for c in changes.values()
    ):
        return
    lanes: dict[str, list[Row]] = defaultdict(list)
    for row in content.scan("lanes"):
        if row.freight_class:
            lanes[row.key.rpartition("/")[0]].append(row)
    # A lane's own key is that of its row for any class.
    for key, row in content.fetch("lanes", lanes).items():
        lanes[key].insert(0, row)
    for rows in lanes.values():
        model = next((row for row in rows if row.key not in changes), rows[0])
        weights = model.breaks.weights()
        for row in rows:
            if row.key in changes and row.breaks.weights() != weights:
                own, others = (", ".join(map(str, each)) for each in (row.breaks.weights(), weights))
                detail = f"All rows of a lane need the same breaks. This one has {own}, but {model.key} has {others}."
                yield fault(detail, table="lanes", key=row.key, column="breaks")


def _ties(content: Content, difference: Difference) -> Iterator[Finding]:
    tables = [
        table for table in ("lanes", "discounts") if difference.touches("zones") or _gains_rows(difference, table)
    ]
    if not tables:
        return
    ties = Ties(index_zones(content.scan("zones")))
    for table in tables:
        for claims in _rivals(content, table):
            for pair in ties.among(claims):
                # The fault goes to the row that is new, which has a row number if it came in a file.
                other, blamed = sorted(
                    (claim.key for claim in pair), key=lambda key: (key in difference.of(table), key)
                )
                detail = (
                    f"{blamed} and {other} are equally specific, and some shipments fit both. "
                    "Narrow one of them, so that their origins or their destinations no longer overlap."
                )
                yield fault(detail, table=table, key=blamed)


def _rivals(content: Content, table: str) -> Iterable[Iterable[Claim]]:
    """Groups within which no two rows may tie."""
    key_of = cache(place_key)
    is_wide = cache(lambda place: can_overlap(key_of(place)))
    rows = (row for row in content.scan(table) if is_wide(row.origin) or is_wide(row.destination))
    if table == "lanes":
        return [(Claim(key_of(row.origin), key_of(row.destination), row.freight_class, row.key) for row in rows)]
    groups = defaultdict(list)
    for row in rows:
        claim = Claim(key_of(row.origin), key_of(row.destination), ANY_CLASS, row.key)
        groups[fold(row.customer), row.from_weight].append(claim)
    return groups.values()


def _fak_overlaps(content: Content, difference: Difference) -> Iterator[Finding]:
    changes = difference.of("fak")
    covering: dict[tuple[str, str], str] = {}
    for row in sorted(content.scan("fak"), key=lambda row: (row.key in changes, Decimal(row.from_class))):
        holders = {covering.setdefault((fold(row.customer), name), row.key) for name in classes_covered(row)}
        if others := holders - {row.key}:
            detail = f"Classes {row.from_class} to {row.to_class} overlap the same customer's range {min(others)}."
            yield fault(detail, table="fak", key=row.key, column="from_class")


def _fuel_steps(content: Content) -> Iterator[Finding]:
    unset = [name for name in ("fuel_step_price", "fuel_step_percent") if getattr(content.settings, name) is None]
    if len(unset) == 1:
        detail = f"Fuel steps need both fuel_step_price and fuel_step_percent, but {unset[0]} is none."
        yield fault(detail, table="settings", key=unset[0], column="value")
    elif not unset and not content.size("fuel"):
        yield warning(
            "The fuel steps go on from the last fuel band. There is none, so no fuel is charged.", table="fuel"
        )
