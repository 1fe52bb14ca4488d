"""Work on a book's rows that many requests have in common."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
_SIZE = 4_000
_MISSES_TO_START_AFRESH = 10 * _SIZE


class Memo(dict[tuple[Any, ...], T]):
    """A function's values by its arguments. Callers share a value, and must not change it.

    A full one takes no more for a while. Evicting at each miss, as `lru_cache` does, keeps the collector so busy that
    a book with more markets than fit would be slower than with no memo.
    """

    def __init__(self, work: Callable[..., T]) -> None:
        self._work, self._misses = work, 0

    def __missing__(self, arguments: tuple[Any, ...]) -> T:
        value = self._work(*arguments)
        self._misses += 1
        if self._misses > _MISSES_TO_START_AFRESH:
            self._misses = 0
            self.clear()
        if len(self) < _SIZE:
            self[arguments] = value
        return value
