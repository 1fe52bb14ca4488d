from loyalty import calculator, checks, demo
from loyalty.calculator.rates import Programme
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest, LoyaltyResult
from loyalty.layouts import Orders
from loyalty.ledger.verify import verify_ledger
from loyalty.resources import LoyaltySettings, Promos, Rewards, Tiers
from loyalty.services import groups, mistakes
from loyalty.services.facts import look_up_member
from loyalty.services.load import load_programme
from rating.access.keys import KeyLimits
from rating.bills.causes import Mistakes
from rating.books.checks import BookChecks
from rating.books.content import Loader
from rating.core.money import format_money
from rating.core.quotes import Facts
from rating.imports.examples import Examples
from rating.kinds import Kind, Lookup
from rating.pricing.verify import OwnRecords
from rating.runs.reports.groups import Grouping


class Loyalty(Kind[Programme, LoyaltyRequest, LoyaltyFacts]):
    name, label, unit = "loyalty", "Loyalty", "points"
    request_type, facts_type, result_type = LoyaltyRequest, LoyaltyFacts, LoyaltyResult
    settings_table = LoyaltySettings()
    rate_tables = (Tiers(), Promos(), Rewards())
    file_layout = Orders()
    parts = (
        Loader(load_programme),
        BookChecks(checks.check),
        KeyLimits(guards_other_dates=True, private_facts=frozenset({"caps_left"})),
        Mistakes(mistakes.MISTAKES, mistakes.trials),
        Grouping(groups.group_names, groups.total_with_split),
        OwnRecords(verify_ledger),
        Examples(
            request=lambda random, day: demo.example_quote(random),
            samples=demo.sample_orders,
            names={"demo": "Maple Street Rewards"},
            starting_points={
                "tiers": "Calendar-year tiers with rewards",
                "coffee": "A coffee card",
                "plain": "Plain points",
            },
            prepare_demo=demo.fill_ledger,
        ),
    )

    def look_up(self, rates: Programme, request: LoyaltyRequest, time: Facts, lookup: Lookup) -> LoyaltyFacts:
        return look_up_member(rates, request, time, lookup)

    def calculate(self, rates: Programme, request: LoyaltyRequest, facts: LoyaltyFacts) -> LoyaltyResult:
        return calculator.calculate(rates, request, facts)

    def describe(self, request: LoyaltyRequest, facts: LoyaltyFacts | None, digits: int) -> list[tuple[str, str]]:
        lines = [("Member", request.member), ("Tier", request.tier or (facts.member_tier if facts else None))]
        lines.append(("Tags", ", ".join(request.tags)))
        for line in request.lines:
            less = f" less {format_money(line.discount, digits)}" if line.discount else ""
            lines.append((line.category, format_money(line.amount, digits) + less))
        amounts = {"Discount": -request.discount, "Tax": request.tax, "Shipping": request.shipping}
        lines += [(label, format_money(amount, digits)) for label, amount in amounts.items() if amount]
        return [(label, text) for label, text in lines if text]

    def name_request(self, request: LoyaltyRequest) -> str:
        categories = list(dict.fromkeys(line.category for line in request.lines))
        more = "…" if len(categories) > 3 else ""
        return f"{request.member or request.tier}: {', '.join(categories[:3])}{more}"
