"""The one bound on the rates that a process keeps: loaded versions, and the pages of tables that are read on demand."""

import threading
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import Any

from django.conf import settings

_DRAWN = 3
_tick = count().__next__


@dataclass(eq=False)
class Index:
    """Rows as their calculator wants them. Loaded versions that have the same rows share one."""

    value: Any
    size: int  # In rows.


@dataclass(eq=False, slots=True)
class Kept:
    """An entry of a dictionary, which is deleted when its room is needed."""

    holder: dict[Any, Any]
    key: Any
    size: int
    indexes: Collection[Index] = ()  # An index counts once towards the limit, however many entries share it.
    used: int = field(default_factory=_tick)


class Memory:
    """When it is full, it picks a few entries at random and drops the one that was used longest ago.

    Always dropping the oldest would suit a comparison of carriers badly. That uses their books in turn, so the oldest
    is the very one that it needs next.
    """

    def __init__(self) -> None:
        self.rows = 0
        self._kept: list[Kept] = []
        self._in_use: Kept | None = None
        self._holders = Counter[Index]()
        self._random = Random(0)
        self._lock = threading.RLock()

    def use(self, kept: Kept | None) -> None:
        """Marks the version in use, which is never dropped. If it is too large, its own pages would push it out."""
        self._in_use = kept
        if kept:
            kept.used = _tick()

    def keep(self, kept: Kept, value: Any) -> None:
        """Stores the value, even if it is larger than the whole limit."""
        with self._lock:
            self._count(kept, 1)
            self.make_room(0)
            self._kept.append(kept)
            kept.holder[kept.key] = value

    def make_room(self, rows: int) -> None:
        with self._lock:
            spared, most = self._in_use, settings.RATEBOOK_CACHED_ROWS
            while self.rows + rows > most and self._kept not in ([], [spared]):
                drawn = self._random.choices(range(len(self._kept)), k=_DRAWN)
                place = min(drawn, key=lambda place: self._kept[place].used)
                if self._kept[place] is spared:
                    continue
                dropped = self._kept[place]
                self._kept[place] = self._kept[-1]
                self._kept.pop()
                dropped.holder.pop(dropped.key, None)
                self._count(dropped, -1)

    def _count(self, kept: Kept, sign: int) -> None:
        self.rows += sign * kept.size
        for index in kept.indexes:
            if index not in self._holders:
                self.rows += index.size
            self._holders[index] += sign
            if not self._holders[index]:
                del self._holders[index]
                self.rows -= index.size


MEMORY = Memory()
