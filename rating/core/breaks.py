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
    """Rows are many, but their distinct rates are few."""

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
        """From each weight's rate. One that is None is left out."""
        return cls.joined([cls.part(weight, rates[weight]) for weight in sorted(rates)])

    @staticmethod
    def part(weight: int, rate: Decimal | None) -> str:
        """For `joined`. A sheet makes each distinct part once."""
        return "" if rate is None else f"{weight}:{format_number(rate)}"

    @classmethod
    def joined(cls, parts: Iterable[str]) -> "Breaks":
        """The parts come lightest first."""
        return cls(" ".join(filter(None, parts)))

    @staticmethod
    def by_weight(rows: Iterable["Breaks"], write: Callable[[Decimal], T]) -> Callable[[int], Iterator[T | None]]:
        """For a sheet: gives a weight's column, with None where a row lacks it. Each distinct rate is written once."""
        written = cache(lambda text: text and write(Decimal(text)))
        rates = [dict(zip(numbers := iter(row._numbers()), numbers, strict=True)) for row in rows]
        return lambda weight: map(written, map(methodcaller("get", str(weight)), rates))

    def ascending(self) -> list[Break]:
        return [*map(_read_part, self.split())]

    def parts(self) -> dict[int, str]:
        """By weight, for `joined`. Equal rates have equal parts."""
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
        # For a pass over a whole table, this is quicker than `ascending`, and leaves its known breaks to the quotes.
        return self.replace(":", " ").split()


@lru_cache(maxsize=2**15)
def format_rate(scaled_rate: int, digits: int) -> str:
    return format_number(Decimal(scaled_rate).scaleb(-RATE_DECIMALS), digits)
