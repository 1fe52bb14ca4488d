"""What each call does to a member's account."""

from abc import ABC, abstractmethod
from collections import Counter
from datetime import date, timedelta
from functools import cached_property
from hashlib import blake2b
from typing import Any, ClassVar, Generic, TypeVar

from msgspec.structs import replace

from loyalty.calculator import calculate, earn
from loyalty.calculator.discounts import amounts_paid
from loyalty.calculator.rates import Programme
from loyalty.calculator.types import LoyaltyRequest
from loyalty.ledger import calls, sql
from loyalty.ledger.account import Account
from loyalty.ledger.balances import DAY, find_member, governing_version
from loyalty.models import NEVER, Entry, Member
from loyalty.services.facts import look_up_member, remember_standing
from rating.core.codec import encode
from rating.core.money import format_money
from rating.core.names import counted
from rating.core.problems import Duplicate, InvalidRequest, NotFound, Refusal
from rating.core.quotes import Request
from rating.core.times import add_months, parse_when, start_of
from rating.quotes.service import Rater

CallT = TypeVar("CallT", bound=calls.Call)


class Posting(ABC, Generic[CallT]):
    """A call on its way to being an entry. `prepare` runs before any lock is taken, and `apply` under the member's."""

    kind: ClassVar[Entry.Kind]
    id_field: ClassVar[str]
    variant = ""  # Tells calls of one kind apart that have the same fields and another effect.

    def __init__(self, rater: Rater, call: CallT) -> None:
        self.rater, self.call = rater, call
        self.timeline, self.time, self.lookup = rater.resolve(Request(book=call.book, at=call.at))
        self.book = self.timeline.book
        at = rater.now if call.at is None else start_of(parse_when(call.at, "at"), self.book.zone)
        if at > rater.now + DAY:
            raise InvalidRequest.of("at", "An entry may be dated at most a day ahead.")
        content = encode([self.variant, replace(call, book="", at=call.at and at.isoformat())])
        self.entry = Entry(
            book=self.book,
            kind=self.kind,
            code=getattr(call, self.id_field),
            fingerprint=blake2b(content, digest_size=16).hexdigest(),
            caller=rater.caller.name,
            created_at=rater.now,
            at=at,
        )

    def earlier(self) -> Entry | None:
        """The entry that this very call has made before."""
        if not sql.has_entry(self.book.pk, self.kind.value, self.entry.code):
            return None
        first = Entry.objects.get(book=self.book, kind=self.kind, code=self.entry.code)
        if first.fingerprint != self.entry.fingerprint:
            noun = self.kind.label.lower()
            raise Duplicate(f"The {noun} '{first.code}' was already posted with other content. Nothing was changed.")
        return first

    def prepare(self) -> None:
        self.version = governing_version(self.timeline, self.time.at)
        self.programme: Programme = self.rater.rates(self.version)
        # For the tier in the reply to a late entry.
        self.rater.rates(governing_version(self.timeline, self.rater.now))

    def member(self) -> Member:
        """Asked inside the transaction, so that a refused call leaves no member behind."""
        if isinstance(self.call, calls.LoyaltyRefund | calls.LoyaltyCancellation):
            assert self.entry.origin
            return self.entry.origin.member
        return find_member(self.book, self.call.member, create=not isinstance(self.call, calls.LoyaltyRedemption))

    @abstractmethod
    def apply(self, account: Account) -> None:
        """Change the account and fill in the entry."""

    def _origin(self, kind: Entry.Kind, code: str) -> Entry:
        if (origin := Entry.objects.filter(book=self.book, kind=kind, code=code).first()) is None:
            raise NotFound(f"The programme '{self.book.code}' has no {kind} '{code}'.")
        self.entry.origin = origin
        # Nothing is undone before it is done.
        self.entry.at = max(self.entry.at, origin.at)
        return origin

    def _change(self, account: Account, points: int, *, pending_days: int = 0, last_day: date | None = None) -> None:
        """Points are pending and expire from the entry's own day, even if it posts later."""
        day, months = self.time.day, self.programme.expiry_months
        self.entry.points, self.entry.version = points, self.version
        if points > 0:
            last_day = last_day or (add_months(day, months) if months else None)
            expires = last_day + DAY if last_day else NEVER
            self.entry.lot_id = account.credit(points, day + timedelta(pending_days), expires)
        else:
            account.debit(-points)


class Order(Posting[calls.LoyaltyOrder]):
    kind, id_field = Entry.Kind.ORDER, "order"

    @cached_property
    def request(self) -> LoyaltyRequest:
        return LoyaltyRequest(**{name: getattr(self.call, name) for name in LoyaltyRequest.__struct_fields__})

    def prepare(self) -> None:
        # With no version at all the rater refuses the order, and keeps it in the history.
        if self.timeline.versions:
            super().prepare()

    def apply(self, account: Account) -> None:
        entry, lines = self.entry, self.call.lines
        remember_standing(self.request, self.time, self.lookup, entry.at)
        points, entry.rated_tier, entry.spend = self._rate()
        self._change(account, points, pending_days=self.programme.pending_days)
        paid = amounts_paid(self.programme, self.call)
        entry.parts = [(line.id, line.category, amount) for line, amount in zip(lines, paid, strict=True)]
        entry.sale_day = self.time.day
        spent = f"{format_money(entry.spend, self.programme.digits)} eligible"
        entry.note = f"{spent}, as {entry.rated_tier}" if entry.calculation_id else f"{spent}, toward the tier only"

    def _rate(self) -> tuple[int, str, int]:
        """The points, the tier and the eligible spend."""
        quote = self.rater.rate(self.request, encode(self.request))
        self.rater.store()
        self.entry.calculation_id = quote.id
        return quote.result.total, quote.result.tier, quote.result.eligible


class SpendOnlyOrder(Order):
    """It may be older than the first version, and there is no calculation, since nothing is earned."""

    variant = "spend only"

    def prepare(self) -> None:
        Posting.prepare(self)

    def _rate(self) -> tuple[int, str, int]:
        facts = look_up_member(self.programme, self.request, self.time, self.lookup)
        result = calculate(self.programme, self.request, facts)
        return 0, result.tier, result.eligible


class Refund(Posting[calls.LoyaltyRefund]):
    kind, id_field = Entry.Kind.REFUND, "refund"

    def prepare(self) -> None:
        super().prepare()
        self.sale = self._origin(Entry.Kind.ORDER, self.call.order)
        assert self.sale.version
        self.rules: Programme = self.rater.rates(self.sale.version)

    def apply(self, account: Account) -> None:
        entry, sale, rules = self.entry, self.sale, self.rules
        kept = {line: amount for line, _, amount in sale.parts}
        worth = sale.points
        for parts, points, waived in Entry.objects.filter(origin=sale).values_list("parts", "points", "waived"):
            worth += points - waived
            for line, amount in parts:
                kept[line] -= amount
        returned = self._take_from(kept)
        assert sale.sale_day
        difference = 0
        if sale.lot_id:
            paid = ((category, kept[line]) for line, category, _ in sale.parts)
            difference = worth - earn(rules, rules.tier_named(sale.rated_tier), sale.sale_day, paid).total
            entry.waived = account.take_back(sale.lot_id, difference)
        entry.points, entry.parts = entry.waived - difference, list(returned.items())
        entry.spend = -sum(returned[line] for line, category, _ in sale.parts if rules.earns(category))
        entry.sale_day, entry.version_id, entry.calculation_id = sale.sale_day, sale.version_id, sale.calculation_id
        entry.note = f"{format_money(returned.total(), rules.digits)} returned on order {sale.code}"
        if entry.waived:
            entry.note += f"; {counted(entry.waived, 'point')} had already expired"

    def _take_from(self, kept: dict[str, int]) -> Counter[str]:
        returned: Counter[str] = Counter()
        for index, line in enumerate(self.call.lines or [calls.LoyaltyRefundLine(id=line) for line in kept]):
            if (left := kept.get(line.id)) is None:
                raise InvalidRequest.of(f"lines[{index}].id", f"The order '{self.sale.code}' has no line '{line.id}'.")
            amount = left if line.amount is None else line.amount
            if amount > left:
                left_text, asked = (format_money(minor, self.rules.digits) for minor in (left, amount))
                raise Refusal("over_refund", f"Line '{line.id}' has {left_text} left to refund, not {asked}.")
            kept[line.id] -= amount
            returned[line.id] += amount
        return +returned


class Redemption(Posting[calls.LoyaltyRedemption]):
    kind, id_field = Entry.Kind.REDEMPTION, "redemption"

    def apply(self, account: Account) -> None:
        points, balance = self.call.points, account.balance
        if points > balance.available:
            pending = f", and {balance.pending:,} pending" if balance.pending else ""
            detail = f"The member has {counted(balance.available, 'point')} available{pending}. This needs {points:,}."
            raise Refusal("insufficient_points", detail)
        self.entry.points, self.entry.parts = -points, list(account.spend(points).items())


class Cancellation(Posting[calls.LoyaltyCancellation]):
    kind, id_field = Entry.Kind.CANCELLATION, "cancellation"

    def prepare(self) -> None:
        super().prepare()
        self.redemption = self._origin(Entry.Kind.REDEMPTION, self.call.redemption)

    def apply(self, account: Account) -> None:
        redemption = self.redemption
        if first := Entry.objects.filter(origin=redemption).first():
            raise Duplicate(f"The redemption '{redemption.code}' was already cancelled, by '{first.code}'.")
        account.give_back(dict(redemption.parts))
        self.entry.points, self.entry.note = -redemption.points, f"Of redemption {redemption.code}"


class Adjustment(Posting[calls.LoyaltyAdjustment]):
    kind, id_field = Entry.Kind.ADJUSTMENT, "adjustment"

    def apply(self, account: Account) -> None:
        self._change(account, self.call.points)
        self.entry.note = self.call.reason


class Opening(Posting[calls.OpeningBalance]):
    kind, id_field = Entry.Kind.OPENING, "member"

    def apply(self, account: Account) -> None:
        self._change(account, self.call.points, last_day=self.call.last_day)


POSTINGS: dict[type[calls.Call], type[Posting[Any]]] = {
    calls.LoyaltyOrder: Order,
    calls.SpendOnlyOrder: SpendOnlyOrder,
    calls.LoyaltyRefund: Refund,
    calls.LoyaltyRedemption: Redemption,
    calls.LoyaltyCancellation: Cancellation,
    calls.LoyaltyAdjustment: Adjustment,
    calls.OpeningBalance: Opening,
}
