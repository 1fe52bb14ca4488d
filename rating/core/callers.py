"""Who is asking: an API key, a user of the admin, or a command."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from rating.core.problems import Forbidden
from rating.core.reach import EVERYTHING, NOTHING, Reach


class Scope(StrEnum):
    QUOTE = "quote"
    HISTORY = "history"
    RATES = "rates"
    LEDGER = "ledger"


@dataclass(frozen=True, slots=True)
class Caller:
    name: str  # As history and the change log show it.
    scopes: frozenset[str] = frozenset(Scope)
    books: Reach = EVERYTHING
    customers: frozenset[str] = frozenset()  # Folded. None listed is all.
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
    def of_user(cls, user: Any, books: Reach = NOTHING) -> "Caller":
        """Enough to sign a change. One who reads rates comes from `access.grants.caller_for`."""
        return cls(name=user.get_username(), books=books, user_id=user.pk)

    @property
    def identity(self) -> str:
        """Survives a change of name, so that renaming an editor does not make a second person."""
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
