"""A reply is given only once its calculations are committed, and once for each idempotency key."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction

from rating.core.codec import encode
from rating.core.problems import Duplicate, IdempotencyConflict, Refusal, VersionConflict
from rating.quotes.models import FirstReply
from rating.quotes.service import Rater


class Reply(NamedTuple):
    body: bytes
    status: int
    is_repeat: bool = False


class Idempotency(NamedTuple):
    key_id: int  # Of the API key.
    token: str
    fingerprint: str  # Of the request.

    def earlier_reply(self) -> Reply | None:
        first = FirstReply.objects.filter(key_id=self.key_id, token=self.token).first()
        if first and first.fingerprint != self.fingerprint:
            raise IdempotencyConflict("This Idempotency-Key was already used for another request.")
        return Reply(first.body.encode(), first.status, is_repeat=True) if first else None

    def keep(self, reply: Reply) -> None:
        """Raises IntegrityError if the same key has just been answered elsewhere."""
        FirstReply.objects.create(**self._asdict(), status=reply.status, body=reply.body.decode())

    def first_reply(self, work: Callable[[Callable[[Reply], None]], Reply]) -> Reply:
        """Returns this key's earlier reply, or else does the work, which must call `keep` in its transaction."""
        if earlier := self.earlier_reply():
            return earlier
        try:
            return work(self.keep)
        except (IntegrityError, Duplicate, VersionConflict):
            # The same request may have been answered elsewhere just now.
            if earlier := self.earlier_reply():
                return earlier
            raise


def committed_reply(rater: Rater, rate: Callable[[], Any], status: int, once: Idempotency | None) -> Reply:
    """Calls `rate`, commits its calculations, and only then returns the reply."""

    def work(keep: Callable[[Reply], None] | None) -> Reply:
        try:
            reply = Reply(encode(rate()), status)
        except Refusal:
            rater.store()
            raise
        if keep is None:
            rater.store()
            return reply
        with transaction.atomic():
            keep(reply)
            rater.store()
        return reply

    return once.first_reply(work) if once else work(None)
