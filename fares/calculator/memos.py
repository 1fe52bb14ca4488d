"""Work on a book's rows that many requests have in common, kept in one bounded memory."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
ROOM = 500_000  # In items of about 120 bytes, such as a line, or what one type of passenger pays of one fare.
_memos: "list[Memo[Any]]" = []
_used = 0


class Memo(dict[tuple[Any, ...], T]):
    """A function's values by its arguments. Callers share a value, and must not change it.

    All memos have one limit and are emptied together, so that the keys of one keep nothing alive that another has
    dropped. At the limit they stop storing, and after many more misses they are emptied. `lru_cache` would evict at
    each miss, and the garbage collector would then make a book with too many markets slower than with no memo.
    """

    def __init__(self, work: Callable[..., T], size: Callable[[T], int]) -> None:
        self._work, self._size = work, size
        _memos.append(self)

    def __missing__(self, arguments: tuple[Any, ...]) -> T:
        value = self._work(*arguments)
        if _used < ROOM:
            self[arguments] = value
            take_room(self._size(value))
        else:
            take_room(1)
        return value


def memo(size: Callable[[Any], int]) -> Callable[[Callable[..., T]], Memo[T]]:
    return lambda work: Memo(work, size)


def take_room(items: int) -> None:
    """Counts items against the limit. Call it also when a stored value grows."""
    global _used
    _used += items
    if _used > 1.5 * ROOM:
        _used = 0
        for each in _memos:
            each.clear()
