from collections.abc import Iterable
from datetime import date, datetime
from random import Random
from typing import Any

from loyalty import calculator, checks, demo
from loyalty.calculator.rates import Programme
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest, LoyaltyResult
from loyalty.layouts import Orders
from loyalty.ledger.verify import verify_ledger
from loyalty.resources import LoyaltySettings, Promos, Rewards, Tiers
from loyalty.services import groups, mistakes
from loyalty.services.facts import look_up_member
from loyalty.services.load import load_programme
from loyalty.terms import terms_of
from rating.access.roles import HISTORY
from rating.books.content import Content
from rating.books.difference import Difference
from rating.books.models import Version
from rating.core.findings import Finding
from rating.core.money import format_money
from rating.core.quotes import Facts, within_limit
from rating.kinds import Kind, Link, Lookup, Shares


class Loyalty(Kind[Programme, LoyaltyRequest, LoyaltyFacts]):
    name, label, icon = "loyalty", "Loyalty", "loyalty"
    request_type, facts_type, result_type = LoyaltyRequest, LoyaltyFacts, LoyaltyResult
    settings_table, rate_tables, file_layout = LoyaltySettings(), (Tiers(), Promos(), Rewards()), Orders()
    unit = "points"
    guards_other_dates = True
    personal_columns, private_facts = ("member",), frozenset({"caps_left"})
    starting_points = {
        "tiers": "Calendar-year tiers with rewards",
        "coffee": "A coffee card",
        "plain": "Plain points",
    }
    example_names = {"demo": "Maple Street Rewards"}
    offered = dict.fromkeys(("tier", "tiers"), (("tiers", "tier"),))
    menu = (
        Link("Members", "loyalty-all-members", "badge", HISTORY),
        Link("Liability", "loyalty-all-liability", "account_balance", HISTORY),
    )
    version_links = (Link("Terms", "loyalty-terms"),)
    book_links = (
        Link("Members", "loyalty-members", permission=HISTORY),
        Link("Liability", "loyalty-liability", permission=HISTORY),
    )
    mistakes, trials = mistakes.MISTAKES, staticmethod(mistakes.trials)
    group_names = staticmethod(groups.group_names)

    def load(self, content: Content) -> Programme:
        return load_programme(content)

    def look_up(self, rates: Programme, request: LoyaltyRequest, time: Facts, lookup: Lookup) -> LoyaltyFacts:
        return look_up_member(rates, request, time, lookup)

    def calculate(self, rates: Programme, request: LoyaltyRequest, facts: LoyaltyFacts) -> LoyaltyResult:
        return calculator.calculate(rates, request, facts)

    def total(self, rates: Programme, request: LoyaltyRequest, facts: LoyaltyFacts) -> int:
        return within_limit(calculator.rate_order(rates, request, facts).total)

    def total_with_shares(self, rates: Programme, request: LoyaltyRequest, facts: LoyaltyFacts) -> tuple[int, Shares]:
        return groups.total_with_shares(rates, request, facts)

    def check(self, content: Content, difference: Difference) -> Iterable[Finding]:
        return checks.check(content, difference)

    def describe(self, request: LoyaltyRequest, facts: LoyaltyFacts | None, digits: int) -> list[tuple[str, str]]:
        lines = [("Member", request.member), ("Tier", request.tier or (facts.member_tier if facts else None))]
        lines.append(("Tags", ", ".join(request.tags)))
        for line in request.lines:
            less = f" less {format_money(line.discount, digits)}" if line.discount else ""
            lines.append((line.category, format_money(line.amount, digits) + less))
        amounts = {"Discount": -request.discount, "Tax": request.tax, "Shipping": request.shipping}
        lines += [(label, format_money(amount, digits)) for label, amount in amounts.items() if amount]
        return [(label, text) for label, text in lines if text]

    def example_request(self, random: Random, day: date) -> dict[str, Any]:
        return demo.example_quote(random)

    def sample_requests(self, content: Content, day: date) -> Iterable[dict[str, Any]]:
        lines = [{"category": "general", "amount": 100 * 10**content.notation.digits}]
        return ({"tier": row.tier, "lines": lines} for row in content.scan("tiers"))

    def name_request(self, request: LoyaltyRequest) -> str:
        categories = list(dict.fromkeys(line.category for line in request.lines))
        return f"{request.member or request.tier}: {', '.join(categories[:3])}{'…' if categories[3:] else ''}"

    def terms(self, version: Version) -> dict[str, list[str]]:
        return terms_of(version)

    def verify(self) -> Iterable[str]:
        return verify_ledger()

    def prepare_demo(self, now: datetime) -> None:
        demo.fill_ledger(now)
