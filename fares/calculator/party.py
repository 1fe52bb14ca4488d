"""Who travels: the three types that every book has, and those that a book adds."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import lru_cache

from msgspec import Struct

from fares.calculator.periods import listed
from rating.core.names import counted, fold
from rating.core.problems import Refusal, suggest

ADULT, CHILD, INFANT = BUILT_IN_TYPES = ("adult", "child", "infant")
_OWN_NAME, _COUNTED_AS, _EVERYONE = range(3)


@lru_cache(maxsize=1024)
def word_of(name: str) -> str:
    """The form in which passenger types and extras are compared: one word, so that they can be listed."""
    return fold(name).replace(" ", "_")


@lru_cache(maxsize=1024)
def type_order(name: str) -> tuple[int, str]:
    return BUILT_IN_TYPES.index(name) if name in BUILT_IN_TYPES else len(BUILT_IN_TYPES), name


class PassengerType(Struct, frozen=True, gc=False, cache_hash=True):
    name: str
    counts_as: str
    percent: Decimal | None = None

    def rank_in(self, payers: frozenset[str]) -> int | None:
        """How closely a row's `passengers` names this type, the lowest best. None if it does not pay."""
        if not payers:
            return _EVERYONE
        if self.name in payers:
            return _OWN_NAME
        return _COUNTED_AS if self.counts_as in payers else None


BUILT_IN = {name: PassengerType(name, name) for name in BUILT_IN_TYPES}
Party = tuple[tuple[PassengerType, int], ...]


@lru_cache(maxsize=1024)
def counts_of(*passengers: tuple[str, int]) -> tuple[tuple[str, int], ...]:
    """Adds up the counts of each type, however it is spelt, in the order of a ticket's lines."""
    counts = dict.fromkeys(sorted([word_of(name) for name, _ in passengers], key=type_order), 0)
    for name, count in passengers:
        counts[word_of(name)] += count
    return tuple(counts.items())


def party_of(counts: Iterable[tuple[str, int]], types: Mapping[str, PassengerType]) -> Party:
    """Finds the book's type for each name, and leaves out the types of which nobody travels."""
    party = []
    for name, count in counts:
        if name not in types:
            detail = f"This book has no passenger type '{name}'. It has {listed(list(types))}.{suggest(name, types)}"
            raise Refusal("unknown_passenger", detail, subject=name)
        if count:
            party.append((types[name], count))
    return tuple(party)


def number_counted_as(built_in: str, party: Party) -> int:
    return sum([count for passenger, count in party if passenger.counts_as == built_in])


@lru_cache(maxsize=1024)
def party_in_words(*counts: tuple[str, int]) -> str:
    return listed([_counted(name, count) for name, count in counts]) if counts else "nobody"


def _counted(name: str, count: int) -> str:
    if name not in BUILT_IN_TYPES:
        return f"{count} x {name}"  # Its plural is unknown.
    return f"{count} children" if name == CHILD and count > 1 else counted(count, name)
