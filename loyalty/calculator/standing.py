"""The tier that a member's spend and assignment give, and the way to the next."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from loyalty.calculator.rates import Programme, TierRule
from rating.core.names import fold
from rating.core.times import add_months

_QUALIFYING_MONTHS = 12


class Standing(NamedTuple):
    """Spend is in minor units."""

    current_spend: int = 0  # Of the period that a new order adds to.
    last_years_spend: int = 0  # Only where tiers go by calendar year.
    assigned: str | None = None
    at_least: bool = False  # Whether spend can lift the member above the assigned tier.
    assigned_through: date | None = None

    @property
    def spend(self) -> int:
        return max(self.current_spend, self.last_years_spend)


def spend_periods(programme: Programme, day: date) -> tuple[date, date]:
    """Gives the day before last year's period starts, and the day before the current period starts.

    They are the same day unless tiers go by calendar year, since only then does last year's spend count.
    """
    if programme.tier_period == "calendar_year":
        return date(day.year - 2, 12, 31), date(day.year - 1, 12, 31)
    eve = date.min if programme.tier_period == "lifetime" else add_months(day, -_QUALIFYING_MONTHS)
    return eve, eve


def earned_tier(programme: Programme, spend: int) -> TierRule:
    return next((tier for threshold, tier in reversed(programme.ladder) if threshold <= spend), programme.lowest_tier)


def earned_through(programme: Programme, tier: TierRule, latest_first: Iterable[tuple[date, int]]) -> date | None:
    """Finds the last day on which past spend still reaches the tier, or None if the tier has no end.

    `latest_first` is the member's spend on each day.
    """
    if programme.tier_period == "lifetime" or tier is earned_tier(programme, 0):
        return None
    by_year = programme.tier_period == "calendar_year"
    totals: Counter[int] = Counter()
    for day, spend in latest_first:
        period = day.year if by_year else 0  # Rolling spend is all one period.
        totals[period] += spend
        if totals[period] >= (tier.qualifying_spend or 0):
            # The tier lasts for as long as this day's spend counts.
            last = date(day.year + 1, 12, 31) if by_year else add_months(day, _QUALIFYING_MONTHS)
            counts_after, _ = spend_periods(programme, last)
            return last if day > counts_after else last - timedelta(days=1)
    return None


def tier_of(programme: Programme, standing: Standing) -> TierRule:
    """An assigned tier that this version lacks gives way to the earned one, so that the member can still shop."""
    earned = earned_tier(programme, standing.spend)
    assigned = programme.tiers.get(fold(standing.assigned or ""))
    if assigned is None:
        return earned
    spend_reaches_it = assigned.qualifying_spend is not None and assigned.qualifying_spend <= standing.spend
    return earned if standing.at_least and spend_reaches_it else assigned


def next_tier(programme: Programme, standing: Standing) -> tuple[TierRule, int] | None:
    """The tier that more spend would bring, and how much more. An assignment that overrides spend leaves none."""
    present = tier_of(programme, standing)
    for threshold, _ in programme.ladder:
        if threshold > standing.spend:
            reached = tier_of(programme, standing._replace(current_spend=threshold))
            if reached is not present:
                return reached, threshold - standing.current_spend
    return None
