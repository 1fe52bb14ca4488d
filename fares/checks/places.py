"""Whether a book's places are airports or names, and which of them look mistaken."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from fares.airports import airport_zone, countries, is_airport, looks_like_airport
from fares.calculator.places import AIRPORTS, COUNTRY_MARK, NAMES, code_of, is_country
from fares.services.load import index_places
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import Finding, fault, warning
from rating.tables.table import Row, Table


def _places_in(table: Table, rows: Iterable[Row]) -> dict[str, dict[str, Any]]:
    """Returns each place once, with the first cell that names it."""
    found: dict[str, dict[str, Any]] = {}
    for place, where in table.places_in(rows):
        found.setdefault(place, where)
    return found


def _zones(content: Content) -> set[str]:
    return {zone for zones in index_places(content.scan("places")).zones.values() for zone in zones}


def settled_places(content: Content) -> dict[str, str]:
    """Works out the setting `places`, if it is left out and the book's places leave no doubt."""
    if "places" in content.rows("settings"):
        return {}
    reading, _ = _reading(content)
    return {"places": reading} if reading else {}


def _reading(content: Content) -> tuple[str | None, str]:
    """Decides whether the places are airports or names, or else says why that is in doubt."""
    tables = content.kind.rate_tables
    named = {code_of(place) for table in tables for place in _places_in(table, content.scan(table.slug))}
    named -= _zones(content)
    places = sorted(place for place in named if not is_country(place))
    airports = [*filter(is_airport, places)]
    others = [place for place in places if not is_airport(place)]
    if not airports:
        return AIRPORTS if named and not places else NAMES, ""
    example = f"{airports[0]} is the code of an airport in {airport_zone(airports[0])}"
    if others:
        return None, f"{example}, but {others[0]} is no airport."
    # Books that name no zone are in UTC, or in the zone that their first version fixed.
    zone = content.book.time_zone or content.zone.key
    if zone in ("UTC", "Etc/UTC", *map(airport_zone, airports)):
        return AIRPORTS, ""
    return None, f"{example}, and none of the places is an airport in the book's zone, {zone}."


def place_findings(content: Content, difference: Difference) -> Iterator[Finding]:
    reading, doubt = (content.settings.places, "") if content.settings.places else _reading(content)
    if reading is None:
        advice = f"Add the setting places: '{AIRPORTS}' if codes are airports, '{NAMES}' if all are in the book's zone."
        yield fault(f"{doubt} {advice}", table="settings", key="places", column="value")
        return
    zones = _zones(content)
    for row in content.scan("places"):
        if code_of(row.place) in zones:
            detail = f"{row.place} is also the name of a zone. Give the zone another."
            yield fault(detail, table="places", key=row.key, column="place")
    checks_all = reading == NAMES and "places" in difference.of("settings")
    for table in content.kind.rate_tables:
        rows = content.scan(table.slug) if checks_all else difference.written(table.slug)
        for place, where in _places_in(table, rows).items():
            if is_country(place) and reading == NAMES:
                yield fault(f"{place} is a country, which needs the setting places to be {AIRPORTS}.", **where)
            elif is_country(place) and place.removesuffix(COUNTRY_MARK) not in countries():
                yield fault(f"No airport is in {place}. Write the country's two-letter ISO code, as in GB:*.", **where)
    yield from _doubtful_places(content, difference, zones, reading == AIRPORTS)


def _doubtful_places(
    content: Content, difference: Difference, zones: set[str], has_airports: bool
) -> Iterator[Finding]:
    """Reports each doubtful place once. Places are part of a row's key, so only added rows bring new ones."""

    @cache
    def served() -> set[str]:
        return set(map(code_of, _places_in(content.kind.tables["fares"], content.scan("fares"))))

    listed = {code_of(row.place) for row in content.scan("places")}
    seen = zones | listed
    for table in content.kind.rate_tables:
        added = (change.after for change in difference.of(table.slug).values() if not change.before)
        for place, where in _places_in(table, added).items():
            if code_of(place) in seen or is_country(place):
                continue
            seen.add(code_of(place))
            if has_airports and looks_like_airport(place):
                if not is_airport(place):
                    detail = f"{place} is no known airport. Its dates will be those of the book's time zone."
                    yield warning(detail, **where)
            elif table.slug != "fares" and code_of(place) not in served():
                yield warning(f"No fare starts or ends at '{place}'.", **where)
