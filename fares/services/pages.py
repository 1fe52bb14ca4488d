"""A large table of fares, read a pair of places at a time as trips ask for them."""

from collections import defaultdict
from collections.abc import Callable

from fares.calculator.places import Market, code_of
from fares.calculator.rates import ByMarket, FareRow
from rating.books.memory import MEMORY, Index, Kept
from rating.books.pages import PAGE_WEIGHT, SealedRows
from rating.tables.table import Row

LOADED_WHOLE = 5_000  # So many rows take less time than the queries for their pages.
IndexFares = Callable[[list[Row], int], ByMarket[FareRow]]


class PagedFares:
    """Loads fares as they are asked for. A page has both directions of a market, as a row may serve either."""

    def __init__(self, rows: SealedRows, index: IndexFares, digits: int) -> None:
        self._rows, self._index, self._digits = rows, index, digits
        self._pages: dict[Market, ByMarket[FareRow]] = {}
        spellings = defaultdict(list)
        for place in rows.distinct("origin") | rows.distinct("destination"):
            spellings[code_of(place)].append(place)
        self.places = dict(spellings)

    def get(self, market: Market, /) -> list[FareRow] | None:
        if market[0] not in self.places or market[1] not in self.places:
            return None
        pair = min(market), max(market)
        page = self._pages.get(pair)
        if page is None:
            places = self.places[pair[0]] + self.places[pair[1]]
            rows = self._rows.holding(origin=places, destination=places)
            page = self._index(rows, self._digits)
            MEMORY.keep(Kept(self._pages, pair, PAGE_WEIGHT + len(rows)), page)
        return page.get(market)


def page_fares(index: IndexFares, rows: SealedRows, digits: int) -> Index | None:
    if rows.size <= LOADED_WHOLE:
        return None
    fares = PagedFares(rows, index, digits)
    return Index(fares, len(fares.places))
