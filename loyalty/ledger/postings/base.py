"""What every call has in common on its way to being an entry."""

from abc import ABC, abstractmethod
from datetime import date, datetime
from hashlib import blake2b
from typing import ClassVar, Generic, TypeVar

from msgspec.structs import replace

from loyalty.calculator.rates import Programme
from loyalty.ledger import calls, sql
from loyalty.ledger.account import Account
from loyalty.ledger.balances import DAY, find_member, governing_version
from loyalty.ledger.clock import FAR_AHEAD
from loyalty.models import Entry, Member
from rating.books.models import Book
from rating.core.codec import encode
from rating.core.names import counted
from rating.core.problems import Duplicate, InvalidRequest, NotFound
from rating.core.times import parse_when, start_of
from rating.quotes.service import Rater

CallT = TypeVar("CallT", bound=calls.Call)


def time_of(call: calls.Call | calls.LoyaltyAssignment, book: Book, now: datetime) -> datetime:
    at = now if call.at is None else start_of(parse_when(call.at, "at"), book.zone)
    if at > now + DAY:
        raise InvalidRequest.of("at", "An entry may be dated at most a day ahead.")
    return at


def fingerprint(call: calls.Call | calls.LoyaltyAssignment, at: datetime | None, variant: str = "") -> str:
    """Hashes a call's content, to tell a repeat from another use of the same id.

    Fingerprints are stored, so a call's fields must keep their order, and a new field needs a default that is left out
    of the JSON.
    """
    content = encode([variant, replace(call, book="", at=at and at.isoformat())])
    return blake2b(content, digest_size=16).hexdigest()


class Posting(ABC, Generic[CallT]):
    """A call on its way to being an entry. `prepare` runs before any lock is taken, and `apply` under the member's."""

    kind: ClassVar[Entry.Kind]
    id_field: ClassVar[str]
    variant = ""  # Tells calls of one kind apart that have the same fields and another effect.

    def __init__(self, rater: Rater, call: CallT) -> None:
        self.rater, self.call = rater, call
        self.pricer = rater.pricer_of(call.book)
        self.timeline, self.book = self.pricer.timeline, self.pricer.book
        self.time = self.pricer.time_of(call.at)
        at = time_of(call, self.book, rater.now)
        self.entry = Entry(
            book=self.book,
            kind=self.kind,
            code=getattr(call, self.id_field),
            fingerprint=fingerprint(call, at if call.at else None, self.variant),
            caller=rater.caller.name,
            created_at=rater.now,
            at=at,
            points=0,
        )

    def earlier(self) -> Entry | None:
        """The entry that this very call has made before."""
        if not sql.has_entry(self.book.pk, self.kind.value, self.entry.code):
            return None
        first = Entry.objects.get(book=self.book, kind=self.kind, code=self.entry.code)
        if not self.is_repeat_of(first):
            noun = self.kind.label.lower()
            raise Duplicate(f"The {noun} '{first.code}' was already posted with other content. Nothing was changed.")
        return first

    def is_repeat_of(self, first: Entry) -> bool:
        return first.fingerprint == self.entry.fingerprint

    def prepare(self) -> None:
        self.version = governing_version(self.timeline, self.time.at)
        self.programme: Programme = self.pricer.rates(self.version)
        # A backdated entry may post under today's version, so load that too before the lock is taken.
        self.pricer.rates(governing_version(self.timeline, self.rater.now))

    def member(self) -> Member:
        """Finds or creates the member. It runs inside the transaction, so a refused call leaves no member behind."""
        if isinstance(self.call, calls.LoyaltyRefund | calls.LoyaltyCancellation):
            assert self.entry.origin
            return self.entry.origin.member
        return find_member(self.book, self.call.member, create=not isinstance(self.call, calls.LoyaltyRedemption))

    @abstractmethod
    def apply(self, account: Account) -> None:
        """Change the account and fill in the entry."""

    @property
    def usual_last_day(self) -> date | None:
        """Points expire from the entry's own day, even if it posts later."""
        return self.programme.last_day(self.time.day)

    def count_as_activity(self, account: Account) -> None:
        if self.programme.activity_renews:
            account.renew(self.usual_last_day)

    def find_origin(self, kind: Entry.Kind, code: str) -> Entry:
        origin = Entry.objects.filter(book=self.book, kind=kind, code=code).first()
        if origin is None:
            raise NotFound(f"The programme '{self.book.code}' has no {kind} '{code}'.")
        self.entry.origin = origin
        # An entry is never dated before the one that it undoes, unless a wrong clock dated that one.
        if origin.at <= self.rater.now + FAR_AHEAD:
            self.entry.at = max(self.entry.at, origin.at)
        return origin

    def note_waived(self) -> None:
        if self.entry.waived:
            self.entry.note += f"; {counted(self.entry.waived, 'point')} had already expired"
