"""Spending points, and undoing that or an adjustment."""

from collections import Counter
from collections.abc import Callable

from loyalty.calculator.rates import RewardRule
from loyalty.ledger import calls
from loyalty.ledger.account import Account
from loyalty.ledger.balances import tier_at
from loyalty.ledger.postings.base import Posting
from loyalty.models import Entry
from rating.core.money import MAX_AMOUNT
from rating.core.names import counted, fold
from rating.core.problems import Duplicate, Refusal, suggest
from rating.core.times import format_day


class Redemption(Posting[calls.LoyaltyRedemption]):
    kind, id_field = Entry.Kind.REDEMPTION, "redemption"

    def apply(self, account: Account) -> None:
        entry, call, balance = self.entry, self.call, account.balance
        reward = self._reward()
        points = reward.points * call.quantity if reward else call.points or 0
        if points > balance.available:
            pending = f", and {balance.pending:,} pending" if balance.pending else ""
            detail = f"The member has {counted(balance.available, 'point')} available{pending}. This needs {points:,}."
            raise Refusal("insufficient_points", detail)
        value = self.programme.value_of(points, reward)
        if value > MAX_AMOUNT:
            raise Refusal("amount_too_large", f"The value is above the limit of {MAX_AMOUNT:,} minor units.")
        entry.points = -points
        entry.parts = list(account.spend(points).items())
        entry.value, entry.version, entry.paid_order = value, self.version, call.order
        self.count_as_activity(account)
        if reward:
            entry.reward, entry.quantity = reward.code, call.quantity
            entry.note = reward.name if call.quantity == 1 else f"{call.quantity:,} x {reward.name}"
        if call.order:
            entry.note = f"{entry.note or 'Spent'} on order {call.order}"

    def _reward(self) -> RewardRule | None:
        programme, asked, day = self.programme, self.call.reward, self.time.day
        if asked is None:
            if programme.rewards_only:
                raise Refusal("reward_required", "This programme's points buy rewards only. Name a reward.")
            return None
        reward = programme.rewards.get(fold(asked))
        if reward is None:
            advice = suggest(asked, (known.code for known in programme.rewards.values()))
            raise Refusal("unknown_reward", f"This programme has no reward '{asked}'.{advice}")
        tier = tier_at(programme, self.entry.member, self.entry.at, day)
        if reward.is_open(day, tier):
            return reward
        if day < reward.first_day:
            why = f"starts on {format_day(reward.first_day)}"
        elif day > reward.last_day:
            why = f"ended on {format_day(reward.last_day)}"
        else:
            why = f"is not for the tier {tier.name}"
        raise Refusal("reward_unavailable", f"The reward '{reward.code}' {why}.")


class Cancellation(Posting[calls.LoyaltyCancellation]):
    kind, id_field = Entry.Kind.CANCELLATION, "cancellation"

    def prepare(self) -> None:
        super().prepare()
        if self.call.adjustment is not None:
            self.undone = self.find_origin(Entry.Kind.ADJUSTMENT, self.call.adjustment)
        else:
            self.undone = self.find_origin(Entry.Kind.REDEMPTION, self.call.redemption or "")

    def apply(self, account: Account) -> None:
        undone, asked = self.undone, self.call.points
        earlier = list(Entry.objects.filter(origin=undone).order_by("id").only("code", "points", "parts"))
        left = -undone.points - sum(cancellation.points for cancellation in earlier)
        if earlier and asked is None and (not left or undone.kind == Entry.Kind.ADJUSTMENT):
            raise Duplicate(f"The {undone.kind} '{undone.code}' was already cancelled, by '{earlier[-1].code}'.")
        if asked and asked > left:
            detail = f"The redemption '{undone.code}' has {counted(left, 'point')} left to return, not {asked:,}."
            raise Refusal("over_refund", detail)
        self.entry.note = f"Of {undone.kind} {undone.code}"
        if undone.kind == Entry.Kind.ADJUSTMENT:
            self._undo_adjustment(account)
        else:
            self._return_points(account, asked or left, earlier)

    def _return_points(self, account: Account, points: int, earlier: list[Entry]) -> None:
        entry, redemption = self.entry, self.undone
        spent = Counter(dict(redemption.parts))
        for cancellation in earlier:
            spent.subtract(dict(cancellation.parts))
        before = -redemption.points - spent.total()
        entry.points = points
        entry.parts = list(account.give_back(+spent, points).items())
        share = _share_of(-redemption.points, before, before + points)
        entry.reward, entry.paid_order = redemption.reward, redemption.paid_order
        entry.quantity = share(redemption.quantity)
        entry.value = share(redemption.value)

    def _undo_adjustment(self, account: Account) -> None:
        entry, adjustment = self.entry, self.undone
        if adjustment.lot_id:
            entry.waived = account.take_back(adjustment.lot_id, adjustment.points)
            entry.points = entry.waived - adjustment.points
            self.note_waived()
            return
        taken = dict(adjustment.parts)
        entry.points = -adjustment.points
        account.give_back(taken, sum(taken.values()))
        if untraced := account.forgive(entry.points - sum(taken.values()), since=adjustment.day):
            entry.lot_id = account.credit(untraced, self.time.day, self.usual_last_day)


def _share_of(points: int, before: int, after: int) -> Callable[[int | None], int | None]:
    """Returns a function that gives a cancellation's share of a redemption's quantity or value, as a negative.

    `before` and `after` are the points returned so far. Once all are returned, the shares add up to the whole.
    """
    return lambda whole: None if whole is None else whole * before // points - whole * after // points
