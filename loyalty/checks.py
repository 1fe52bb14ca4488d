"""What can be wrong between a programme's rows and tables."""

from collections.abc import Iterator
from itertools import pairwise

from loyalty.calculator.rates import category_key
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import Finding, fault, notice, warning
from rating.core.money import format_number
from rating.core.names import fold, split_list
from rating.core.problems import suggest

_SHORTEST_MONTH = 28
_EXPIRY_SETTINGS = ("expiry_months", "expiry_from", "expiry_rounding")


def check(content: Content, difference: Difference) -> Iterator[Finding]:
    yield from _unknown_tiers(content, difference)
    yield from _unequal_caps(content, difference)
    yield from _idle_promos(content, difference)
    yield from _falling_tiers(content, difference)
    yield from _tiers_as_bonuses(content, difference)
    yield from _points_never_usable(content, difference)
    yield from _idle_settings(content, difference)
    if content.book.currency:  # It has been published, so it may have members.
        yield from _effects_on_points(difference)
        yield from _effects_on_tiers(difference)
        yield from _effects_of_caps(difference)


def _unknown_tiers(content: Content, difference: Difference) -> Iterator[Finding]:
    """A promo or reward for a tier that does not exist would silently never apply."""
    names = {fold(row.tier): row.tier for row in content.rows("tiers").values()}
    for table in ("promos", "rewards"):
        rows = content.scan(table) if difference.removes_from("tiers") else difference.written(table)
        for row in rows:
            for tier in split_list(row.tiers):
                if fold(tier) not in names:
                    detail = f"There is no tier '{tier}'.{suggest(tier, names.values())}"
                    yield fault(detail, table=table, key=row.key, column="tiers")


def _unequal_caps(content: Content, difference: Difference) -> Iterator[Finding]:
    if not difference.touches("promos"):
        return
    caps: dict[str, int] = {}
    for promo in content.scan("promos"):
        if promo.member_cap is not None and caps.setdefault(fold(promo.name), promo.member_cap) != promo.member_cap:
            detail = f"The rows of '{promo.name}' share one cap, and another has {caps[fold(promo.name)]:,}."
            yield fault(detail, table="promos", key=promo.key, column="member_cap")


def _idle_promos(content: Content, difference: Difference) -> Iterator[Finding]:
    excluded = set(map(category_key, split_list(content.settings.excluded_categories or "")))
    for change in difference.of("promos").values():
        if change.after and not change.before and category_key(change.after.category) in excluded:
            detail = f"'{change.after.category}' is an excluded category, so this promo earns nothing."
            yield warning(detail, table="promos", key=change.key, column="category")


def _tiers_as_bonuses(content: Content, difference: Difference) -> Iterator[Finding]:
    def look_like_bonuses(tiers: Content) -> bool:
        percents = sorted(row.percent for row in tiers.scan("tiers"))
        return bool(percents) and (percents[-1] < 100 or (percents[0] == 0 and 0 < percents[1] < 100))

    if difference.touches("tiers") and look_like_bonuses(content) and not look_like_bonuses(difference.old):
        row = max((row for row in content.scan("tiers") if row.percent < 100), key=lambda row: row.percent)
        detail = (
            f"{row.tier} would earn only {format_number(row.percent)}% of the base points. "
            f"If these are bonuses, add 100 to each: write {format_number(row.percent + 100)}."
        )
        yield warning(detail, table="tiers", key=row.key, column="percent")


def _falling_tiers(content: Content, difference: Difference) -> Iterator[Finding]:
    changed = difference.of("tiers")
    earned = [row for row in content.rows("tiers").values() if row.qualifying_spend is not None]
    for lower, higher in pairwise(sorted(earned, key=lambda row: (row.qualifying_spend, row.percent))):
        if higher.percent < lower.percent and (lower.key in changed or higher.key in changed):
            detail = (
                f"{higher.tier} takes more spend than {lower.tier} but earns less: "
                f"{format_number(higher.percent)}% against {format_number(lower.percent)}%."
            )
            yield warning(detail, table="tiers", key=higher.key, column="percent")


def _points_never_usable(content: Content, difference: Difference) -> Iterator[Finding]:
    days = content.settings.pending_days or 0
    months = content.settings.expiry_months
    changed = difference.of("settings").keys() & {"pending_days", "expiry_months"}
    if changed and months and days > months * _SHORTEST_MONTH:
        detail = f"Points are pending for {days:,} days, which leaves little or no time to spend them before expiry."
        yield warning(detail, table="settings", key="pending_days", column="value")


def _idle_settings(content: Content, difference: Difference) -> Iterator[Finding]:
    settings = content.settings
    changed = difference.of("settings")
    is_new = "redeem" in changed or difference.touches("rewards")
    if is_new and settings.redeem == "rewards" and not content.size("rewards"):
        detail = "Points buy rewards only, and there are none, so nothing can be redeemed."
        yield warning(detail, table="settings", key="redeem", column="value")
    if not settings.expiry_months:
        for name, default in (("expiry_from", "earning"), ("expiry_rounding", "day")):
            if name in changed and getattr(settings, name) != default:
                detail = f"{name} is set, but new points never expire while expiry_months is none."
                yield warning(detail, table="settings", key=name, column="value")


def _changed_settings(difference: Difference, *names: str) -> list[str]:
    """Compares values and not rows, since a version that was published before a setting existed has no row for it."""
    old, new = difference.old.settings, difference.new.settings
    return [name for name in names if getattr(old, name) != getattr(new, name)]


def _effects_on_points(difference: Difference) -> Iterator[Finding]:
    settings = difference.new.settings
    if changed := _changed_settings(difference, *_EXPIRY_SETTINGS):
        if settings.expiry_from == "earning":
            effect = "The new rule is for points earned from this version on."
        elif settings.expiry_months:
            effect = "A member's next order or redemption moves them to the new last day, where that is later."
        else:
            effect = "A member's next order or redemption takes their last day away for good."
        detail = f"Existing points keep their last days, or their lack of one. {effect} Expired points stay expired."
        yield notice(detail, table="settings", key=changed[0], column="value")
    if _changed_settings(difference, "pending_days"):
        detail = "Points that are pending keep their day. The new wait is for orders from this version on."
        yield notice(detail, table="settings", key="pending_days", column="value")
    for change in difference.of("tiers").values():
        if change.before and change.after and change.before.expires != change.after.expires:
            detail = "This is for points earned from this version on. Existing points keep their last days, or none."
            yield notice(detail, table="tiers", key=change.key, column="expires")


def _effects_on_tiers(difference: Difference) -> Iterator[Finding]:
    changes = difference.of("tiers").values()
    effect = (
        "When this version starts, every member's tier is worked out afresh from their past spend, and can fall at "
        "once. Points already earned stay as they are, and an assigned tier holds while the programme has it."
    )
    if _changed_settings(difference, "tier_period"):
        yield notice(effect, table="settings", key="tier_period", column="value")
    elif any(not (c.before and c.after) or c.before.qualifying_spend != c.after.qualifying_spend for c in changes):
        yield notice(effect, table="tiers")


def _effects_of_caps(difference: Difference) -> Iterator[Finding]:
    for change in difference.of("promos").values():
        if change.before and change.after and change.after.member_cap not in (None, change.before.member_cap):
            detail = "What members have already had from this promo counts toward the cap. Nothing is taken back."
            yield notice(detail, table="promos", key=change.key, column="member_cap")
