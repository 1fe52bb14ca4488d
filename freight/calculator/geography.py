"""What a place or a postal code means in one book, which has a country and zones of its own."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from freight.calculator.countries import NORTH_AMERICA, local_code, local_place, split_country
from freight.calculator.places import ANYWHERE, ZoneIndex, is_postal, place_key, postal_code
from rating.core.problems import InvalidRequest


def abroad(country: str | None) -> str:
    """A book's country, or blank for the US and Canada, whose codes cannot be taken for each other's."""
    return "" if not country or country in NORTH_AMERICA else country


def postal_place(place: str, home: str) -> str | None:
    """The key that the place has in every book: 276, DE:80-89 or US:*. None if it can only be a zone's name."""
    country, local = split_country(place)
    if country and local == ANYWHERE:
        return f"{country}:{ANYWHERE}"
    country = country or home
    if abroad(country):
        found = local_place(country, local)
        return found and f"{country}:{found}"
    return local if is_postal(local) and _suits(country, local) else None


def _suits(country: str, code: str) -> bool:
    return not country or code[0].isdigit() == (country == "US")


@dataclass(frozen=True)
class Geography:
    """Books with equal ones read their places alike, and so can share an index."""

    home: str  # See `abroad`.
    shadowing: frozenset[str]  # The keys of the zones whose names are also places.

    @classmethod
    def of(cls, home: str, zone_names: Iterable[str]) -> "Geography":
        return cls(home, frozenset(place_key(name) for name in zone_names if postal_place(name, home)))

    def key(self, place: str) -> str:
        """What a place is indexed under. A zone's name comes first."""
        if len(place) in (3, 5) and place.isdigit() and place.isascii() and not self.home and not self.shadowing:
            return place
        written = place_key(place)
        if written in self.shadowing:
            return f"ZONE {written}"
        return postal_place(place, self.home) or written


class BookZones(ZoneIndex):
    def __init__(self, places: Mapping[str, Callable[[], list[str]]], geography: Geography) -> None:
        super().__init__(places)
        self.geography = geography


def locate(code: str, home: str, field: str) -> str:
    """Spells a request's origin or destination in the way that places are keyed."""
    if not home and len(code) in (5, 3) and code.isdigit():
        return code
    country, local = split_country(code)
    country = country or home
    if abroad(country):
        found = local_code(country, local)
        if found:
            return f"{country}:{found}"
        advice = "Put its country before a code from elsewhere, as in NL:1012 AB."
        raise InvalidRequest.of(field, f"{code!r} is not a postal code of {country}. {advice}")
    found = postal_code(local)
    if found and _suits(country, found):
        return found
    raise not_a_postal_code(code, field)


def not_a_postal_code(text: str, field: str) -> InvalidRequest:
    advice = (
        "Write 27606, M5V 2T6, or the first three characters, and keep leading zeros. "
        "Elsewhere, put the country first, as in DE:80331."
    )
    return InvalidRequest.of(field, f"{text!r} is not a US or Canadian postal code. {advice}")
