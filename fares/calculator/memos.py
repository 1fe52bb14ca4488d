"""Work on a book's rows that many requests have in common, kept in one bounded memory."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
ROOM = 500_000  # In items of about 120 bytes, such as a line, or what one type of passenger pays of one fare.
_memos: "list[Memo[Any]]" = []
_used = 0


class Memo(dict[tuple[Any, ...], T]):
    """A function's values by its arguments. Callers share a value, and must not change it.

    All memos fill up and start afresh together, so none holds by its keys what another has let go. Full ones take no
    more for a while. Evicting at each miss, as `lru_cache` does, keeps the collector so busy that a book with more
    markets than fit would be slower than with no memo.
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
    """Also for a value that grows after it was kept."""
    global _used
    _used += items
    if _used > 1.5 * ROOM:
        _used = 0
        for each in _memos:
            each.clear()
