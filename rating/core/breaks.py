"""Weight breaks: the rates of one row, each from a lowest weight."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from functools import cache, lru_cache
from operator import methodcaller
from typing import TypeVar

from msgspec import Struct

from rating.core.money import format_number

T = TypeVar("T")
RATE_DECIMALS = 4
_BREAKS_KEPT = 80_000  # About 25 MB.


class Break(Struct, frozen=True, gc=False):
    weight: int
    rate: Decimal
    scaled_rate: int  # In ten-thousandths, for whole-number arithmetic.


class _KnownBreaks(dict[str, Break]):
    """A cache of parsed breaks. It pays because a tariff has many rows but few distinct rates."""

    def __missing__(self, part: str) -> Break:
        if len(self) >= _BREAKS_KEPT:
            self.clear()
        weight, _, text = part.partition(":")
        rate = Decimal(text)
        found = self[part] = Break(int(weight), rate, int(rate.scaleb(RATE_DECIMALS)))
        return found


_read_part = _KnownBreaks().__getitem__


class Breaks(str):
    """A tariff holds a million of these, so each stays the text that is stored and hashed: '0:42 500:36.05'.

    Only this class reads or writes that text.
    """

    __slots__ = ()

    @classmethod
    def of(cls, rates: Mapping[int, Decimal | None]) -> "Breaks":
        """Builds the breaks from each weight's rate, leaving out a rate that is None."""
        return cls.joined([cls.part(weight, rates[weight]) for weight in sorted(rates)])

    @staticmethod
    def part(weight: int, rate: Decimal | None) -> str:
        """Writes one break as text for `joined`. The sheet reader calls it once for each distinct break."""
        return "" if rate is None else f"{weight}:{format_number(rate)}"

    @classmethod
    def joined(cls, parts: Iterable[str]) -> "Breaks":
        """Joins parts, which must come lightest first, and skips the blank ones."""
        return cls(" ".join(filter(None, parts)))

    @staticmethod
    def by_weight(rows: Iterable["Breaks"], write: Callable[[Decimal], T]) -> Callable[[int], Iterator[T | None]]:
        """Returns a function that gives a sheet's column for a weight, with None where a row lacks that break.

        `write` is called once for each distinct rate.
        """
        written = cache(lambda text: text and write(Decimal(text)))
        rates = [dict(zip(numbers := iter(row._numbers()), numbers, strict=True)) for row in rows]
        return lambda weight: map(written, map(methodcaller("get", str(weight)), rates))

    def ascending(self) -> list[Break]:
        return [*map(_read_part, self.split())]

    def parts(self) -> dict[int, str]:
        """Returns each break's text by weight, as `joined` takes it. Equal rates have equal texts."""
        return dict(zip(self.weights(), self.split(), strict=True))

    def rates(self) -> dict[int, Decimal]:
        return dict(zip(self.weights(), self.amounts(), strict=True))

    def weights(self) -> list[int]:
        return [*map(int, self._numbers()[::2])]

    def amounts(self) -> list[Decimal]:
        """The rates alone, from the lightest break on."""
        return [*map(Decimal, self._numbers()[1::2])]

    def has_weights_of(self, other: "Breaks") -> bool:
        return self._numbers()[::2] == other._numbers()[::2]

    def _numbers(self) -> list[str]:
        # Over a whole table this is quicker than `ascending`, and it does not evict the breaks that quotes have cached.
        return self.replace(":", " ").split()


@lru_cache(maxsize=2**15)
def format_rate(scaled_rate: int, digits: int) -> str:
    return format_number(Decimal(scaled_rate).scaleb(-RATE_DECIMALS), digits)
