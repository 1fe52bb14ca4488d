"""Earning points, and taking them back for goods that are returned."""

from collections import Counter
from datetime import timedelta
from functools import cached_property

from loyalty.calculator import calculate, earn, occasion_of
from loyalty.calculator.bonus import bonuses_kept
from loyalty.calculator.discounts import amounts_paid
from loyalty.calculator.rates import Programme
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest, LoyaltyResult
from loyalty.ledger import calls
from loyalty.ledger.account import Account
from loyalty.ledger.postings.base import Posting
from loyalty.models import Entry, Redating
from rating.core.codec import decode, encode
from rating.core.money import format_money
from rating.core.problems import InvalidRequest, Refusal


class OrderPosting(Posting[calls.LoyaltyOrder]):
    kind, id_field = Entry.Kind.ORDER, "order"

    @cached_property
    def request(self) -> LoyaltyRequest:
        return LoyaltyRequest(**{name: getattr(self.call, name) for name in LoyaltyRequest.__struct_fields__})

    def prepare(self) -> None:
        # With no version at all the rater refuses the order, and keeps it in the history.
        if self.timeline.versions:
            super().prepare()

    def apply(self, account: Account) -> None:
        entry, lines, day = self.entry, self.call.lines, self.time.day
        self.pricer.begin_posting(entry.at)
        result = self._rate()
        programme = self.programme
        entry.rated_tier = result.tier
        entry.spend = result.eligible
        entry.sale_day = day
        entry.version = self.version
        paid = amounts_paid(programme, self.call)
        entry.parts = [(line.id, line.category, amount) for line, amount in zip(lines, paid, strict=True)]
        spent = f"{format_money(entry.spend, programme.digits)} eligible"
        entry.note = f"{spent}, as {entry.rated_tier}" if entry.calculation_id else f"{spent}, toward the tier only"
        self.count_as_activity(account)
        if entry.calculation_id and result.total:
            last_day = self.usual_last_day if programme.tier_named(result.tier).expires else None
            entry.lot_id = account.credit(result.total, day + timedelta(programme.pending_days), last_day)
            entry.points = result.total
            entry.bonuses = bonuses_kept(programme, result.lines) if result.bonus_points else None

    def _rate(self) -> LoyaltyResult:
        quote = self.rater.rate(self.request, encode(self.request))
        self.rater.store()
        self.entry.calculation_id = quote.id
        result: LoyaltyResult = quote.result
        return result


class SpendOnlyPosting(OrderPosting):
    """An order that only counts toward tiers. It stores no calculation, and may be older than the first version."""

    variant = "spend only"

    def prepare(self) -> None:
        Posting.prepare(self)

    def _rate(self) -> LoyaltyResult:
        return self.pricer.work_out(calculate, self.request, self.version).result()


class RefundPosting(Posting[calls.LoyaltyRefund]):
    kind, id_field = Entry.Kind.REFUND, "refund"

    def prepare(self) -> None:
        super().prepare()
        self.sale = self.find_origin(Entry.Kind.ORDER, self.call.order)
        assert self.sale.version
        self.rules: Programme = self.pricer.rates(self.sale.version)

    def apply(self, account: Account) -> None:
        entry, sale, rules = self.entry, self.sale, self.rules
        kept = {line: amount for line, _, amount in sale.parts}
        worth = sale.points
        bonuses = Counter(sale.bonuses)
        for earlier in Entry.objects.filter(origin=sale).only("parts", "points", "waived", "bonuses"):
            worth += earlier.points - earlier.waived
            bonuses.update(earlier.bonuses)
            for line, amount in earlier.parts:
                kept[line] -= amount
        returned = self._take_from(kept)
        entry.parts = list(returned.items())
        entry.version_id, entry.calculation_id = sale.version_id, sale.calculation_id
        entry.spend = -sum(returned[line] for line, category, _ in sale.parts if rules.earns(category))
        entry.sale_day = sale.sale_day
        redating = Redating.objects.filter(entry=sale).first() if sale.at > entry.at else None
        if redating:
            entry.sale_day = redating.day
        entry.note = f"{format_money(returned.total(), rules.digits)} returned on order {sale.code}"
        if not sale.lot_id:
            return
        result = self._earn_again(kept)
        lost_points = worth - result.total
        # Fewer goods can fit two capped promos better, but a refund never adds points.
        if lost_points >= 0:
            entry.waived = account.take_back(sale.lot_id, lost_points)
            entry.points = entry.waived - lost_points
            self.note_waived()
            if sale.bonuses:
                now = bonuses_kept(rules, result.lines)
                entry.bonuses = {name: now[name] - bonuses[name] for name in {*now, *bonuses}}

    def _earn_again(self, kept: dict[str, int]) -> LoyaltyResult:
        stored = self.sale.calculation
        assert stored
        occasion = occasion_of(self.rules, decode(stored.request, LoyaltyRequest), decode(stored.facts, LoyaltyFacts))
        return earn(self.rules, occasion, ((category, kept[line]) for line, category, _ in self.sale.parts))

    def _take_from(self, kept: dict[str, int]) -> Counter[str]:
        returned: Counter[str] = Counter()
        for index, line in enumerate(self.call.lines or [calls.LoyaltyRefundLine(id=line) for line in kept]):
            left = kept.get(line.id)
            if left is None:
                raise InvalidRequest.of(f"lines[{index}].id", f"The order '{self.sale.code}' has no line '{line.id}'.")
            amount = left if line.amount is None else line.amount
            if amount > left:
                left_text, asked = (format_money(minor, self.rules.digits) for minor in (left, amount))
                raise Refusal("over_refund", f"Line '{line.id}' has {left_text} left to refund, not {asked}.")
            kept[line.id] -= amount
            returned[line.id] += amount
        return +returned
