"""What stops a fares book from being published, or needs a second look, across its rows and tables."""

from collections.abc import Iterator
from functools import cache
from graphlib import CycleError

from fares import models
from fares.calculator.party import BUILT_IN_TYPES
from fares.calculator.places import code_of
from fares.calculator.types import ECONOMY
from fares.checks.places import place_findings
from fares.checks.ties import RowTies
from fares.services.load import order_of_codes, tax_of
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import Finding, fault, notice, warning
from rating.core.names import fold, split_list
from rating.core.problems import suggest
from rating.tables.table import Row


def check(content: Content, difference: Difference) -> Iterator[Finding]:
    yield from _missing_rules(content, difference)
    yield from _unused_rules(content, difference)
    yield from _missing_passenger_types(content, difference)
    yield from _reversed_twice(content, difference)
    yield from _fares_of_types(content, difference)
    if difference.touches("taxes"):
        yield from _tax_disagreements(content, difference)
        yield from _tax_bases(content)
    yield from RowTies(content, difference).faults()
    yield from _added_beside_kept_rows(content, difference)
    yield from place_findings(content, difference)


def _missing_rules(content: Content, difference: Difference) -> Iterator[Finding]:
    names = [row.rule for row in content.rows("rules").values()]
    known = {"", *map(fold, names)}
    any_removed = difference.removes_from("rules")

    @cache
    def complaint(name: str) -> str | None:
        return None if fold(name) in known else f"There is no rule '{name}'.{suggest(name, names)}"

    for table in ("fares", "surcharges", "refunds"):
        for row in content.scan(table) if any_removed else difference.written(table):
            if detail := complaint(row.rule):
                yield fault(detail, table=table, key=row.key, column="rule")


def used_rules(content: Content) -> set[str]:
    """Returns the folded names of the rules that fares use."""
    return set(map(fold, {row.rule for row in content.scan("fares")}))


def _edited_fares(difference: Difference) -> Iterator[tuple[Row, Row | None]]:
    """Yields each fare that was changed or removed, as it was and as it now is."""
    return ((change.before, change.after) for change in difference.of("fares").values() if change.before)


def _unused_rules(content: Content, difference: Difference) -> Iterator[Finding]:
    """Finds unused rules among those that are edited, or that lose their last fare."""
    left = {was.rule for was, now in _edited_fares(difference) if not now or now.rule != was.rule}
    suspects = {fold(row.rule) for row in difference.written("rules")} | set(map(fold, left))
    if not suspects:
        return
    unused = suspects - used_rules(content)
    for key, row in content.rows("rules").items():
        if fold(row.rule) in unused:
            yield notice(f"No fare has the rule '{row.rule}', so it changes no price.", table="rules", key=key)


def _missing_passenger_types(content: Content, difference: Difference) -> Iterator[Finding]:
    known = [*BUILT_IN_TYPES, *(row.type for row in content.scan("passengers"))]
    any_removed = difference.removes_from("passengers")
    for table, column in (("fares", "passenger"), ("surcharges", "passengers"), ("taxes", "passengers")):
        for row in content.scan(table) if any_removed else difference.written(table):
            for name in split_list(getattr(row, column) or ""):
                if name not in known:
                    advice = suggest(name, known) or " Add it to the passengers table."
                    yield fault(
                        f"There is no passenger type '{name}'.{advice}", table=table, key=row.key, column=column
                    )


def _reverse_key(key: str) -> str:
    basis, origin, destination, *passenger = key.split("/")
    return "/".join([basis, destination, origin, *passenger])


def _reversed_twice(content: Content, difference: Difference) -> Iterator[Finding]:
    changed = {row.key: row for row in difference.written("fares")}
    reverses = {key: _reverse_key(key) for key in changed}
    # When every row is among the changes, there is no other to fetch.
    others = reverses.values() - changed.keys() if len(changed) < content.size("fares") else ()
    rows = changed | content.fetch("fares", others)
    for key, row in changed.items():
        reverse = rows.get(reverses[key])
        if reverse is None or reverse is row:
            continue
        if row.both_ways or (reverse.both_ways and reverse.key not in changed):
            both, other = (row, reverse) if row.both_ways else (reverse, row)
            detail = (
                f"{both.fare_basis} from {both.origin} to {both.destination} holds both ways, but it also has a row "
                f"from {other.origin} to {other.destination}. Remove that row, or set both_ways to no."
            )
            yield fault(detail, table="fares", key=key, column="both_ways")


def _fares_of_types(content: Content, difference: Difference) -> Iterator[Finding]:
    """A passenger type's row gives only an amount. All else is its adult row's."""
    # An adult row that is removed, or changed in more than its amount, can affect any other row.
    adults_changed = any(
        not was.passenger and (not now or now._replace(amount=was.amount) != was)
        for was, now in _edited_fares(difference)
    )
    rows = [row for row in (content.scan("fares") if adults_changed else difference.written("fares")) if row.passenger]
    adult_keys = {row.key: row.key.rpartition("/")[0] for row in rows}
    adults = content.fetch("fares", {*adult_keys.values(), *map(_reverse_key, adult_keys.values())})
    for row in rows:
        reverse = adults.get(_reverse_key(adult_keys[row.key]))
        adult = adults.get(adult_keys[row.key]) or (reverse if reverse and reverse.both_ways else None)
        if adult is None:
            detail = (
                f"{row.fare_basis} from {row.origin} to {row.destination} has no adult row for this one to go with."
            )
            yield fault(detail, table="fares", key=row.key, column="passenger")
            continue
        for column, blank in (("cabin", ECONOMY), ("rule", "")):
            if fold(getattr(row, column)) not in (blank, fold(getattr(adult, column))):
                detail = (
                    f"Its {column} must be that of its adult row, {adult.key}. "
                    "Leave it blank, or use another fare basis."
                )
                yield fault(detail, table="fares", key=row.key, column=column)


def _tax_disagreements(content: Content, difference: Difference) -> Iterator[Finding]:
    """A code has one basis. Its caps may change with the date, and an exemption need not state them."""
    changes = difference.of("taxes")
    firsts: dict[tuple[object, ...], models.Tax] = {}
    # Changed rows come last, so that a disagreement is reported at one of them.
    for row in sorted(content.rows("taxes").values(), key=lambda row: row.key in changes):
        for column in ("basis", "max_per_direction", "max_per_ticket"):
            if not row.rate and getattr(row, column) is None:
                continue
            start = None if column == "basis" else row.first_day
            first = firsts.setdefault((code_of(row.code), column, start), row)
            if getattr(row, column) != getattr(first, column):
                which = f"of the tax {row.code}{' with one first_day' if start else ''}"
                detail = f"All rows {which} must have the same {column}, but {first.key} has another."
                yield fault(detail, table="taxes", key=row.key, column=column)


def _tax_bases(content: Content) -> Iterator[Finding]:
    taxes = {row.key: tax_of(row, content.notation.digits) for row in content.scan("taxes")}
    codes = {tax.code for tax in taxes.values()}
    for key, tax in taxes.items():
        for code in sorted(tax.on_codes - codes):
            yield fault(f"There is no tax {code}.{suggest(code, codes)}", table="taxes", key=key, column="on")
    try:
        order_of_codes(taxes.values())
    except CycleError as error:
        circle = error.args[1][::-1]
        key = next(key for key, tax in taxes.items() if tax.code == circle[0] and circle[1] in tax.on_codes)
        detail = f"These taxes are on each other in a circle: {' on '.join(circle)}."
        yield fault(detail, table="taxes", key=key, column="on")


def _added_beside_kept_rows(content: Content, difference: Difference) -> Iterator[Finding]:
    """Warns of a row that differs from a kept one only in `passengers`. It may be meant to replace that one."""
    for slug in ("surcharges", "taxes"):
        table = content.kind.tables[slug]
        changes = difference.of(slug)
        added = {key for key, change in changes.items() if not change.before}
        if not added:
            continue
        rows = content.rows(slug)
        rest = {key: table.row(**row._asdict() | {"passengers": ""}).key for key, row in rows.items()}
        kept = {rest[key]: key for key in rows if key not in added}
        for key in sorted(added):
            if other := kept.get(rest[key]):
                detail = (
                    f"This row is added beside {other}, which is for other passengers. "
                    "If this row should replace it, remove that one."
                )
                yield warning(detail, table=slug, key=key, column="passengers")
