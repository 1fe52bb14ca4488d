"""A version's rules for earning, tiers and expiry, at their plainest and apart from the calculator."""

from calendar import monthrange
from collections import Counter
from dataclasses import asdict, dataclass
from datetime import date
from fractions import Fraction
from math import floor

from rating.core.times import add_months

TIERS = {"base": (100, 0), "silver": (125, 50_000), "gold": (150, 100_000), "staff": (200, None)}
REWARDS = {"mug": (40, 350, None), "lounge": (90, 2_000, "silver")}  # Points, value, and the only tier.
REWARDS_CSV = "reward,points,value,tiers\nmug,40,3.50,\nlounge,90,20,silver\n"


@dataclass
class Rules:
    """The fields up to `readers` are settings."""

    points_per_spend: int = 1
    rounding: str = "down"
    stacking: str = "highest"
    bonus_cap: int = 1_000
    tier_period: str = "rolling"
    pending_days: int = 0
    expiry_months: int | str = "none"
    expiry_from: str = "earning"
    expiry_rounding: str = "day"
    redeem: str = "any"
    readers: int = 3  # The multiplier on books.
    cap: int | None = None  # On the promo App.
    silver_expires: bool = True

    @property
    def promos(self):
        """Name, category, multiplier, tag."""
        return [("readers", "books", self.readers, ""), ("app", "*", 2, "app"), ("app", "books", 4, "app")]

    def publish(self, shop, effective):
        promos = [f"{','.join(map(str, row))},{self.cap or '' if row[0] == 'app' else ''}" for row in self.promos]
        tiers = [
            f"{name},{percent},{'' if spend is None else spend // 100},{name != 'silver' or self.silver_expires}"
            for name, (percent, spend) in TIERS.items()
        ]
        shop.publish(
            tiers="\n".join(["tier,percent,qualifying_spend,expires", *tiers]),
            promos="\n".join(["name,category,multiplier,tags,member_cap", *promos]),
            rewards=REWARDS_CSV,
            effective=effective.isoformat(),
            time_zone="Europe/Berlin",
            **dict(list(asdict(self).items())[:-3]),
        )

    def whole(self, points):
        return floor(points + Fraction(1, 2) * (self.rounding == "nearest"))

    def earn(self, spend, tier, tags, used):
        """The points for each category's spend, and what each promo gave. `used` is what App had given before."""
        if sum(spend.values()) < 500:
            return 0, Counter()
        base = self.whole(Fraction(sum(spend.values()) * self.points_per_spend, 100))
        given = Counter()
        for category in sorted(spend):
            own, offers = self.whole(Fraction(spend[category] * self.points_per_spend, 100)), {}
            for name, fits, multiplier, tag in self.promos:
                if fits in (category, "*") and tag in ("", *tags):
                    bonus = own * (multiplier - 1)
                    if name == "app" and self.cap:
                        bonus = min(bonus, max(self.cap - used, 0) - given[name])
                    offers[name] = max(offers.get(name, (0, 0)), (bonus, multiplier))
            for name in offers if self.stacking == "add" else sorted(offers, key=offers.get)[-1:]:
                given[name] += offers[name][0]
        given["app"] = min(given["app"], self.bonus_cap)
        given["readers"] = min(given["readers"], self.bonus_cap - given["app"])
        return self.whole(Fraction(base * TIERS[tier][0], 100)) + given.total(), given

    def last_day(self, earned_on):
        if self.expiry_months == "none":
            return date.max
        day = add_months(earned_on, self.expiry_months)
        if self.expiry_rounding == "day":
            return day
        ends = {"month": range(1, 13), "quarter": (3, 6, 9, 12), "year": (12,)}[self.expiry_rounding]
        month = min(month for month in ends if month >= day.month)
        return date(day.year, month, monthrange(day.year, month)[1])

    def spend(self, by_day, today):
        """What counts, and the part of it that a new order would add to."""
        if self.tier_period == "calendar_year":
            this, last = (sum(n for day, n in by_day if day.year == year) for year in (today.year, today.year - 1))
            return max(this, last), this
        since = add_months(today, -12) if self.tier_period == "rolling" else date.min
        return (sum(amount for day, amount in by_day if day > since),) * 2
