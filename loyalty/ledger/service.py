"""Posting calls to the ledger: one member at a time, each call once."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from django.db import IntegrityError

from loyalty.ledger.account import Account
from loyalty.ledger.balances import carried_forward, governing_version
from loyalty.ledger.calls import Call
from loyalty.ledger.clock import last_entry_of
from loyalty.ledger.entries import begin_entry, save_entry
from loyalty.ledger.postings import POSTINGS
from loyalty.ledger.postings.base import Posting
from loyalty.ledger.sql import lock_member, writing
from loyalty.models import Entry
from rating.core.callers import Caller, Scope
from rating.core.problems import Problem, attempt
from rating.db.bulk import chunked
from rating.kinds import KINDS
from rating.quotes.service import Rater

# Few enough that a checkout does not notice the wait for the lock.
POSTED_AT_ONCE = 25


@dataclass(frozen=True)
class Posted:
    entry: Entry
    repeated: bool = False


class Ledger:
    """Posts for one caller at one moment. `options` are the Rater's."""

    def __init__(self, caller: Caller, **options: Any) -> None:
        # The guard on other dates is for quotes: whoever may post an entry may date it in the past.
        self._rater = Rater(KINDS["loyalty"], replace(caller, scopes=caller.scopes | {Scope.HISTORY}), **options)

    def post(self, call: Call) -> Posted:
        ready = self._prepare(call)
        return ready if isinstance(ready, Posted) else self._commit(ready)

    def post_each(self, calls: Iterable[Call | Problem]) -> Iterator[Posted | Problem]:
        """Posts one book's orders or balances in order, a few to a transaction. A refusal does not stop the rest."""
        for chunk in chunked(calls, POSTED_AT_ONCE):
            prepared = [call if isinstance(call, Problem) else attempt(self._prepare, call) for call in chunk]
            first = next((one for one in prepared if isinstance(one, Posting)), None)
            # The ledger is locked whole, since two batches that locked members in different orders would deadlock.
            with writing(first.book.pk, alone=True) if first else nullcontext():
                outcomes = [attempt(self._commit, one) if isinstance(one, Posting) else one for one in prepared]
            yield from outcomes

    def already_posted(self, call: Call) -> bool:
        """Raises Duplicate if its id was used for other content."""
        return POSTINGS[type(call)](self._rater, call).earlier() is not None

    def _prepare(self, call: Call) -> Posting[Any] | Posted:
        posting = POSTINGS[type(call)](self._rater, call)
        if first := posting.earlier():
            return Posted(first, repeated=True)
        posting.prepare()
        return posting

    def _commit(self, posting: Posting[Any]) -> Posted:
        try:
            with writing(posting.book.pk):
                self._enter(posting)
        except (Problem, IntegrityError):
            self._rater.store()  # A refused order stays in the history.
            # The same id may have been posted, for any member, while this call waited for its lock.
            if first := posting.earlier():
                return Posted(first, repeated=True)
            raise
        return Posted(posting.entry)

    def _enter(self, posting: Posting[Any]) -> None:
        entry = posting.entry
        member = entry.member = posting.member()
        lock_member(member)
        last = last_entry_of(posting.timeline, member, self._rater.now)
        begin_entry(entry, last)
        account = Account(member, entry.day, carried_forward(member, last, entry.day))
        posting.apply(account)
        account.settle(entry)
        save_entry(
            entry, posting.pricer.rates(governing_version(posting.timeline, max(entry.posted_at, posting.time.at)))
        )
