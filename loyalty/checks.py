"""What can be wrong between a programme's rows and tables."""

from collections.abc import Iterator
from itertools import pairwise

from loyalty.calculator.rates import category_key
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import Finding, fault, warning
from rating.core.money import format_number
from rating.core.names import fold, split_list
from rating.core.problems import suggest

_SHORTEST_MONTH = 28


def check(content: Content, difference: Difference) -> Iterator[Finding]:
    yield from _unknown_tiers(content, difference)
    yield from _idle_promos(content, difference)
    yield from _falling_tiers(content, difference)
    yield from _points_never_usable(content, difference)


def _unknown_tiers(content: Content, difference: Difference) -> Iterator[Finding]:
    """A promo for a tier that does not exist would silently never apply."""
    names = {fold(row.tier): row.tier for row in content.rows("tiers").values()}
    any_removed = difference.removes_from("tiers")
    changed = difference.written("promos")
    for promo in content.scan("promos") if any_removed else changed:
        for tier in split_list(promo.tiers):
            if fold(tier) not in names:
                detail = f"There is no tier '{tier}'.{suggest(tier, names.values())}"
                yield fault(detail, table="promos", key=promo.key, column="tiers")


def _idle_promos(content: Content, difference: Difference) -> Iterator[Finding]:
    excluded = set(map(category_key, split_list(content.settings.excluded_categories or "")))
    for change in difference.of("promos").values():
        if change.after and not change.before and category_key(change.after.category) in excluded:
            detail = f"'{change.after.category}' is an excluded category, so this promo earns nothing."
            yield warning(detail, table="promos", key=change.key, column="category")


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
    days, months = content.settings.pending_days or 0, content.settings.expiry_months
    changed = difference.of("settings").keys() & {"pending_days", "expiry_months"}
    if changed and months and days > months * _SHORTEST_MONTH:
        detail = f"Points are pending for {days:,} days, which leaves little or no time to spend them before expiry."
        yield warning(detail, table="settings", key="pending_days", column="value")
