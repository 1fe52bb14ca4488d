"""What a table may call a place: its own name, a zone that it is in, its country, or nothing."""

from collections.abc import Container, Mapping
from functools import lru_cache
from unicodedata import normalize

from msgspec import Struct

from rating.core.names import fold

ANYWHERE = ""
AIRPORTS, NAMES = "airports", "names"  # The setting `places`.
COUNTRY_MARK = ":*"
_ITSELF, _ZONE, _COUNTRY, _ANY = range(4)

Names = dict[str, int]  # Each name that fits a place, with its rank, the best and lowest first.
Market = tuple[str, str]  # An origin and a destination.
Rank = tuple[int, ...]


@lru_cache(maxsize=4096)
def code_of(name: str) -> str:
    """The form in which places, fare bases and other names are compared: capitals of ordinary width."""
    return fold(normalize("NFKC", name)).upper()


def is_country(name: str) -> bool:
    return name.endswith(COUNTRY_MARK)


class PlaceNames(Struct):
    """The table `places`, by each place's code."""

    zones: dict[str, tuple[str, ...]]
    time_zones: dict[str, str]

    def names_of(self, place: str, countries: Mapping[str, str]) -> Names:
        names = {place: _ITSELF}
        for zone in self.zones.get(place, ()):
            names[zone] = _ZONE
        country = countries.get(place)
        if country:
            names[country + COUNTRY_MARK] = _COUNTRY
        names[ANYWHERE] = _ANY
        return names


def ranked_markets(origin: Names, destination: Names, named: Container[str]) -> list[tuple[Rank, Market]]:
    """Pairs the names of two places, the best first. The origin is compared before the destination.

    A zone, a country or a blank is left out unless it is among the places that the book has `named`.
    """
    markets = []
    for start, start_rank in origin.items():
        if start_rank == _ITSELF or start in named:
            for end, end_rank in destination.items():
                if end_rank == _ITSELF or end in named:
                    markets.append(((start_rank, end_rank), (start, end)))
    return sorted(markets)
