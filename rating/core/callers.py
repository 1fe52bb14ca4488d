"""Who is asking, be it an API key, a user of the admin or a command, and which books they have."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from rating.core.problems import Forbidden


@dataclass(frozen=True, slots=True)
class BookSet:
    """A set of books. Each name is "kind/code", or a kind alone for all its books. None stands for every book."""

    names: frozenset[str] | None

    @classmethod
    def of(cls, names: Iterable[str] | None) -> "BookSet":
        return cls(None if names is None else frozenset(names))

    @property
    def is_everything(self) -> bool:
        return self.names is None

    @property
    def stored(self) -> list[str] | None:
        """The names in a form for JSON, which `of` reads back."""
        return None if self.names is None else sorted(self.names)

    def covers(self, kind: str, code: str | None = None) -> bool:
        """Whether the set has that book or, if no code is given, the whole kind."""
        return self.names is None or kind in self.names or (code is not None and f"{kind}/{code}" in self.names)

    def touches(self, kind: str | None = None) -> bool:
        """Whether the set has at least one book of that kind or, if no kind is given, of any."""
        return self.names is None or any(kind in (None, name.partition("/")[0]) for name in self.names)

    def of_kind(self, kind: str) -> "BookSet":
        if self.names is None:
            return BookSet.of([kind])
        return BookSet.of(name for name in self.names if name.partition("/")[0] == kind)

    def includes(self, other: "BookSet") -> bool:
        if other.names is None:
            return self.is_everything
        return all(self.covers(*name.split("/", 1)) for name in other.names)

    def __or__(self, other: "BookSet") -> "BookSet":
        return EVERYTHING if self.names is None or other.names is None else BookSet(self.names | other.names)


EVERYTHING = BookSet(None)
NOTHING = BookSet(frozenset())


class Scope(StrEnum):
    QUOTE = "quote"
    HISTORY = "history"
    RATES = "rates"
    LEDGER = "ledger"


@dataclass(frozen=True, slots=True)
class Caller:
    name: str  # As history and the change log show it.
    scopes: frozenset[str] = frozenset(Scope)
    books: BookSet = EVERYTHING
    # The customers that the caller is limited to, with their names folded. If it is empty, there is no limit.
    customers: frozenset[str] = frozenset()
    key_id: int | None = None
    user_id: int | None = None
    requests_per_minute: int | None = None

    # What DRF's own permission and throttle classes ask of a request's user.
    is_authenticated = is_active = True
    is_staff = is_anonymous = False

    @property
    def pk(self) -> int | None:
        return self.key_id

    @classmethod
    def of_user(cls, user: Any, books: BookSet = NOTHING) -> "Caller":
        """Returns a caller that can sign a change. To read rates, use `access.grants.caller_for`, which adds books."""
        return cls(name=user.get_username(), books=books, user_id=user.pk)

    @property
    def identity(self) -> str:
        """Identifies a user by id and not by name, so that a renamed editor does not count as a second person."""
        return f"user:{self.user_id}" if self.user_id else self.name

    def has(self, *scopes: Scope) -> bool:
        return not self.scopes.isdisjoint(scopes)

    def may_use(self, kind: str, code: str) -> bool:
        return self.books.covers(kind, code)

    def require_book(self, kind: str, code: str) -> None:
        # The same answer whether or not the book exists.
        if not self.may_use(kind, code):
            who = "You are" if self.user_id else "This key is"
            raise Forbidden(f"{who} limited to these books: {', '.join(sorted(self.books.names or ()))}.")


COMMAND_LINE = Caller(name="command line")
