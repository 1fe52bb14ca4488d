"""A programme's rules in the words of its printed terms, defaults included."""

from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain
from typing import TypeVar

from django.utils import timezone

from loyalty.calculator.rates import EVERY_CATEGORY, Programme, PromoRule, RewardRule
from loyalty.calculator.standing import earned_tier
from rating.books.cache import loaded_rates
from rating.books.content import Content
from rating.books.models import Version
from rating.core.money import format_money, format_number
from rating.core.names import counted, split_list
from rating.core.times import format_day

RuleT = TypeVar("RuleT", PromoRule, RewardRule)
_MOST_LISTED = 100
_TIER_PERIODS = {
    "rolling": "your eligible spend in the last 12 months",
    "calendar_year": "your eligible spend in a calendar year. A tier lasts for the rest of that year and all the next",
    "lifetime": "all the eligible spend that you have ever had",
}


def terms_of(version: Version) -> dict[str, list[str]]:
    """Returns the terms by section, as of today or of the version's first day if that is later."""
    content = Content.of(version)
    now = timezone.now()
    today = max(version.effective_at or now, now).astimezone(content.zone).date()
    return Terms(content, loaded_rates(version), today).sections()


class Terms:
    """Promos and rewards that ended before `today` are left out."""

    def __init__(self, content: Content, programme: Programme, today: date) -> None:
        self._content, self._programme, self._today = content, programme, today

    def sections(self) -> dict[str, list[str]]:
        sections = {
            "Earning points": self._earning(),
            "Tiers": self._tiers(),
            "Bonus points": self._bonuses(),
            "Spending points": self._spending(),
            "When points expire": self._expiry(),
            "Returns": self._returns(),
        }
        return {title: sentences for title, lazy in sections.items() if (sentences := list(lazy))}

    def _money(self, minor: int) -> str:
        return f"{format_money(minor, self._programme.digits)} {self._content.notation.currency}"

    def _earning(self) -> Iterator[str]:
        programme = self._programme
        yield f"You earn {programme.rate_in_words} {self._content.notation.currency} of eligible spend."
        excluded = split_list(self._content.settings.excluded_categories or "")
        categories = f" Nor do these categories: {', '.join(excluded)}." if excluded else ""
        yield f"Eligible spend is what you pay after discounts. Tax and shipping do not count.{categories}"
        if programme.minimum_spend:
            yield f"An order with less than {self._money(programme.minimum_spend)} of eligible spend earns nothing."
        yield f"Points are rounded {'to the nearest whole point' if programme.rounds_to_nearest else 'down'}."

    def _tiers(self) -> Iterator[str]:
        programme = self._programme
        tiers = sorted(programme.tiers.values(), key=lambda t: (t.qualifying_spend is None, t.qualifying_spend or 0))
        if len(tiers) == 1 and tiers[0].percent == 100:
            return
        if any(threshold for threshold, _ in programme.ladder):
            yield f"Your tier goes by {_TIER_PERIODS[programme.tier_period]}."
        for tier in tiers:
            if tier is earned_tier(programme, 0):
                how = "from the start"
            elif tier.qualifying_spend is not None:
                how = f"from {self._money(tier.qualifying_spend)}"
            else:
                how = "by invitation"
            yield f"{tier.name}, {how}, earns {format_number(tier.percent)}% of the points for that spend."

    def _bonuses(self) -> Iterator[str]:
        programme = self._programme
        rows = self._content.rows("promos")
        promos = sorted(self._current(chain.from_iterable(programme.promos.values())), key=lambda promo: promo.key)
        for promo in promos[:_MOST_LISTED]:
            category = rows[promo.key].category
            goods = "everything eligible" if category == EVERY_CATEGORY else category
            tags = f", on orders marked {' or '.join(split_list(rows[promo.key].tags))}" if promo.tags else ""
            cap = programme.member_caps.get(promo.folded_name)
            limit = "" if cap is None else f" It gives one member at most {counted(cap, 'bonus point')} in all."
            times = f"{format_number(promo.multiplier)} times the points on {goods}"
            yield f"{promo.name}: {times}{tags}{self._conditions(promo)}.{limit}"
        yield from _more(len(promos), "promo")
        if promos:
            several = "they add up" if programme.stacks else "you get the best one"
            yield f"Where several promos fit the same goods, {several}. Your tier does not multiply a bonus."
        if programme.bonus_cap is not None:
            yield f"One order earns at most {counted(programme.bonus_cap, 'bonus point')}."

    def _spending(self) -> Iterator[str]:
        programme, days = self._programme, self._programme.pending_days
        wait = f"after {counted(days, 'day')}" if days else "at once"
        yield f"An order's points can be spent {wait}."
        if programme.rewards_only:
            yield "Points can be spent on rewards only."
        else:
            each = format_number(programme.point_value, programme.digits)
            yield f"A point is worth {each} {self._content.notation.currency}."
        rewards = self._current(programme.rewards.values())
        for reward in rewards[:_MOST_LISTED]:
            worth = "" if reward.value is None else f", worth {self._money(reward.value)}"
            yield f"{reward.name}: {counted(reward.points, 'point')}{worth}{self._conditions(reward)}."
        yield from _more(len(rewards), "reward")

    def _expiry(self) -> Iterator[str]:
        programme = self._programme
        if not programme.expiry_months:
            yield "Points do not expire."
            return
        start = "your latest order or redemption" if programme.activity_renews else "the day that you earn them"
        rounding = programme.expiry_rounding
        until = "" if rounding == "day" else f", and on to the end of that {rounding}"
        yield f"Points last for {counted(programme.expiry_months, 'month')} from {start}{until}."
        if lasting := [tier.name for tier in programme.tiers.values() if not tier.expires]:
            yield f"Points earned as {' or '.join(lasting)} do not expire."
        yield "The points that expire first are spent first. Expired points do not come back."

    def _returns(self) -> Iterator[str]:
        yield "Returned goods lose the points that they earned, and no longer count toward a tier."
        yield "If you have spent those points, your balance goes below zero until new points make it up."

    def _current(self, rules: Iterable[RuleT]) -> list[RuleT]:
        return [rule for rule in rules if rule.last_day >= self._today]

    def _conditions(self, rule: PromoRule | RewardRule) -> str:
        tiers = [tier.name for name, tier in self._programme.tiers.items() if name in rule.tiers]
        parts = [f"for {' and '.join(tiers)} members"] if tiers else []
        days = [f"from {format_day(rule.first_day)}"] if rule.first_day > date.min else []
        days += [f"through {format_day(rule.last_day)}"] if rule.last_day < date.max else []
        return "".join(f", {part}" for part in (*parts, " ".join(days)) if part)


def _more(count: int, noun: str) -> Iterator[str]:
    if count > _MOST_LISTED:
        yield f"Not listed here: {counted(count - _MOST_LISTED, f'more {noun}')}."
