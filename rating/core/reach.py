"""The books that a key or a role holds for."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Reach:
    """Each name is a kind, with all the books that it has or will have, or "kind/code". None is everything."""

    names: frozenset[str] | None

    @classmethod
    def of(cls, names: Iterable[str] | None) -> "Reach":
        return cls(None if names is None else frozenset(names))

    @property
    def is_everything(self) -> bool:
        return self.names is None

    @property
    def stored(self) -> list[str] | None:
        """For JSON, from which `of` reads it back."""
        return None if self.names is None else sorted(self.names)

    def covers(self, kind: str, code: str | None = None) -> bool:
        """That book or, without a code, the whole kind."""
        return self.names is None or kind in self.names or (code is not None and f"{kind}/{code}" in self.names)

    def touches(self, kind: str | None = None) -> bool:
        """At least one book, of that kind or of any."""
        return self.names is None or any(kind in (None, name.partition("/")[0]) for name in self.names)

    def of_kind(self, kind: str) -> "Reach":
        if self.names is None:
            return Reach.of([kind])
        return Reach.of(name for name in self.names if name.partition("/")[0] == kind)

    def includes(self, other: "Reach") -> bool:
        if other.names is None:
            return self.is_everything
        return all(self.covers(*name.split("/", 1)) for name in other.names)

    def __or__(self, other: "Reach") -> "Reach":
        return EVERYTHING if self.names is None or other.names is None else Reach(self.names | other.names)


EVERYTHING, NOTHING = Reach(None), Reach(frozenset())
