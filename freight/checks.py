"""What only several rows together can show. The version that is being replaced has passed these already."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from freight.calculator.geography import BookZones, abroad
from freight.calculator.places import ZONE, span_of
from freight.calculator.rates import EVERYONE, NATIONAL
from freight.calculator.types import LOOKS_LIKE_CENTS
from freight.models import DieselPrice
from freight.overlaps import overlaps
from freight.services.indexes import index_zones
from freight.services.load import FUEL_STEPS, fuel_scales
from rating.books.bases import bases_set_by
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import SHOWN, Finding, fault, notice, warning
from rating.core.money import format_number
from rating.core.names import counted, first_few, fold
from rating.core.problems import suggest
from rating.tables.settings import OFF
from rating.tables.table import Row

_SHARED_WITH_A_BASE = ("units", "country", "rate_per")
_US_ZEROS = re.compile(r"0(?:[0-9]{2}|[0-9]{4})(?:-[0-9]+)?")  # What a US book makes of 80, 80-89 or 1010.


def likely_mistakes(content: Content, difference: Difference) -> Iterator[Finding]:
    yield from _fuel_in_cents(content, difference)
    if difference.touches("accessorials"):
        yield from _places_switched_off(content, difference)


def _fuel_in_cents(content: Content, difference: Difference) -> Iterator[Finding]:
    high = [row for row in difference.written("fuel") if row.from_price >= LOOKS_LIKE_CENTS]
    if high and not any(row.from_price >= LOOKS_LIKE_CENTS for row in difference.old.scan("fuel")):
        row = min(high, key=lambda row: row.from_price)
        price = format_number(row.from_price)
        meant = format_number(row.from_price / 100, 2)
        detail = f"The band from {price} looks like cents. Diesel at {meant} would not reach it, nor pay its surcharge."
        yield warning(f"{detail} If so, write {meant}.", table="fuel", key=row.key, column="from_price")


def _places_switched_off(content: Content, difference: Difference) -> Iterator[Finding]:
    changes = difference.of("accessorials")
    rows = content.rows("accessorials").values()
    by_place = {fold(row.code): row for row in rows if row.places and not row.customer}
    for row in rows:
        common = by_place.get(fold(row.code))
        if common and row.customer and not row.places:
            own = changes.get(row.key)
            theirs = changes.get(common.key)
            own_lacks_places_newly = own and (not own.before or own.before.places)
            common_gains_places = theirs and not (theirs.before and theirs.before.places)
            if own_lacks_places_newly or common_gains_places:
                detail = (
                    f"Everyone pays {common.code} unasked at {common.places[:200]}. This row replaces that one and "
                    f"has no places, so {row.customer} would pay only on request. To change just the price, copy them."
                )
                yield warning(detail, table="accessorials", key=row.key, column="places")


def check(content: Content, difference: Difference) -> Iterator[Finding]:
    zones = index_zones(content.scan("zones"), abroad(content.settings.country))
    yield from _unknown_zones(content, difference, zones)
    yield from _unlike_breaks(content, difference)
    yield from overlaps(content, difference, zones)
    yield from likely_mistakes(content, difference)
    yield from _new_meanings(content, difference)
    yield from _zeros_from_before_the_country(content, difference)
    yield from _unfit_bases(content, difference)
    if difference.touches("lanes", "class_factors"):
        yield from _frozen_customers(content)
    if difference.touches("class_factors"):
        yield from _factor_gaps(content)
    if difference.touches("settings", "fuel", "contracts"):
        yield from _fuel_steps(content)
        yield from _contract_fuel_steps(content)
        yield from _unknown_series(difference)


def has_other_rates(content: Content) -> bool:
    return bool(content.size("pallets") or content.base_versions)


def _unknown_zones(content: Content, difference: Difference, zones: BookZones) -> Iterator[Finding]:
    checks_all = difference.removes_from("zones") or "country" in difference.of("settings")
    # A search for the nearest name is slow, and only the first faults are shown.
    hints = iter(range(SHOWN))

    @cache
    def complaint(place: str) -> str | None:
        key = zones.geography.key(place)
        if key in zones.names or span_of(key).rank != ZONE:
            return None
        names = (row.zone for row in content.scan("zones"))
        hint = suggest(place, names) if next(hints, None) is not None else ""
        return f"'{place}' is no postal code, prefix or range, and zones has no such zone.{hint}"

    for table in content.kind.rate_tables:
        rows = content.scan(table.slug) if checks_all else difference.written(table.slug)
        for place, where in table.places_in(rows):
            if detail := complaint(place):
                yield fault(detail, **where)


def _zeros_from_before_the_country(content: Content, difference: Difference) -> Iterator[Finding]:
    """A stored place does not say whether its zeros were typed or added, so the reviewer is asked."""
    country = abroad(content.settings.country)
    if not country or abroad(difference.old.settings.country):
        return
    for table in content.kind.rate_tables:
        # What an import has only just read, it read with the country.
        fresh = difference.of(table.slug) if table.slug in content.unstored else ()
        older = (row for row in content.scan(table.slug) if row.key not in fresh)
        doubtful = {place: where for place, where in table.places_in(older) if _US_ZEROS.fullmatch(place)}
        if doubtful:
            listed = first_few(list(doubtful), 5)
            detail = (
                f"Check the leading zeros of {listed}. A place that was entered before country was {country} was read "
                "as a US one, so 80 became 080 and 1010 became 01010. Correct any such place."
            )
            yield warning(detail, **next(iter(doubtful.values())))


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


def _new_meanings(content: Content, difference: Difference) -> Iterator[Finding]:
    """Warns of changed settings that give the existing rows another meaning."""
    changed = difference.of("settings")
    old = difference.old
    if "rate_per" in changed and old.size("lanes") and not difference.touches("lanes"):
        detail = f"Each lane's rates, which were for a weight of {old.settings.rate_per}, will be for one of"
        yield warning(f"{detail} {content.settings.rate_per}.", table="settings", key="rate_per", column="value")
    if (
        "country" in changed
        and old.size("settings")
        and abroad(old.settings.country) != abroad(content.settings.country)
    ):
        where = abroad(content.settings.country) or "the US and Canada"
        detail = f"Every place and request that names no country will be taken to be in {where}."
        yield warning(detail, table="settings", key="country", column="value")
    starters = content.kind.tables["density"].starters
    kept = [key for key, row in content.rows("density").items() if starters.get(key) == row]
    if content.notation.metric and not content.book.currency and len(kept) > len(starters) / 2:
        detail = "These bands are in lb per cubic foot, but a metric book reads them as kg per cubic metre."
        yield warning(detail, table="density")


def _unfit_bases(content: Content, difference: Difference) -> Iterator[Finding]:
    place = {"table": "settings", "key": "base", "column": "value"}
    count = content.size("lanes") if content.settings.base else 0
    if count:
        detail = f"A book with a base takes its lanes from there, but this one has {counted(count, 'row')} in it."
        yield fault(f"{detail} Remove them, or name the base in a customer's contract.", **place)
    if (
        content.settings.base
        and content.size("class_factors")
        and ("base" in difference.of("settings") or difference.written("class_factors"))
    ):
        yield warning("These factors are not used: a book with a base takes them from there.", table="class_factors")
    named = list(bases_set_by(difference))
    if changed := [name for name in _SHARED_WITH_A_BASE if name in difference.of("settings")]:
        older = content.bases.keys() - {name for name, _ in named}
        named += [(name, place | {"key": changed[0]}) for name in sorted(older)]
    for name, where in named:
        base = content.bases.get(name)
        if base is None:
            continue
        if not base.size("lanes"):
            yield fault(f"The base {name} has no lanes of its own.", **where)
        for setting in _SHARED_WITH_A_BASE:
            theirs, ours = (getattr(each.settings, setting) or OFF for each in (base, content))
            if theirs != ours:
                yield fault(f"The base {name} has {setting} {theirs}, and this book has {ours}.", **where)


def _frozen_customers(content: Content) -> Iterator[Finding]:
    if frozen := sorted({row.customer for row in content.scan("contracts") if row.base}):
        names = ", ".join(frozen[:5]) + (f" and {len(frozen) - 5:,} more" if frozen[5:] else "")
        yield notice(f"These rates do not reach contracts that stand on a base: {names}.", table="contracts")


def _factor_gaps(content: Content) -> Iterator[Finding]:
    lightest = {
        row.freight_class: row for row in sorted(content.scan("class_factors"), key=lambda row: -row.from_weight)
    }
    for name, row in lightest.items():
        if row.from_weight:
            detail = f"Class {name} has no factor below a weight of {row.from_weight:,}, so no rate at lighter breaks."
            yield warning(detail, table="class_factors", key=row.key, column="from_weight")


def _fuel_steps(content: Content) -> Iterator[Finding]:
    unset = [name for name in FUEL_STEPS if getattr(content.settings, name) is None]
    if len(unset) == 1:
        detail = f"Fuel steps need both fuel_step_price and fuel_step_percent, but {unset[0]} is none."
        yield fault(detail, table="settings", key=unset[0], column="value")
    elif not unset and all(row.customer for row in content.scan("fuel")):
        yield warning(
            "The fuel steps go on from the last fuel band. There is none, so no fuel is charged.", table="fuel"
        )


def _contract_fuel_steps(content: Content) -> Iterator[Finding]:
    for customer, scales in fuel_scales(content).items():
        for row, scale in scales if customer != EVERYONE else ():
            unset = [name for name in FUEL_STEPS if row and getattr(row, name) is None]
            if len(unset) == 1 and not scale.step:
                detail = (
                    "Fuel steps need both fuel_step_price and fuel_step_percent, and the book gives this one neither."
                )
                yield fault(detail, table="contracts", key=row.key, column=unset[0])


def _unknown_series(difference: Difference) -> Iterator[Finding]:
    named = {row.diesel_series: ("contracts", row.key, "diesel_series") for row in difference.written("contracts")}
    named |= {
        row.value: ("settings", row.key, "value")
        for row in difference.written("settings")
        if row.key == "diesel_series"
    }
    for series, (table, key, column) in named.items():
        if series not in ("", NATIONAL) and not DieselPrice.objects.filter(series=series).exists():
            hint = suggest(series, DieselPrice.objects.values_list("series", flat=True).distinct())
            yield warning(f"The diesel series '{series}' has no prices yet.{hint}", table=table, key=key, column=column)
