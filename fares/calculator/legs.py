"""One direction of a trip as the book has it: its fares, their surcharges and its route, for one party."""

from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import cast
from weakref import ref

from msgspec import Struct

from fares.calculator.dues import route_of
from fares.calculator.memos import memo, take_room
from fares.calculator.party import ADULT, BUILT_IN, Party, PassengerType
from fares.calculator.places import Rank, code_of, ranked_markets
from fares.calculator.rates import Fare, Price, Surcharge, Tariff
from fares.calculator.rules import Rule
from fares.calculator.types import Direction

_ADULT, _TOTAL, _TIMES = BUILT_IN[ADULT], attrgetter("total"), attrgetter("rule.times")


class Option(Struct, gc=False):
    """A fare, and what the party would pay for it before surcharges."""

    fare: Fare
    rule: Rule
    amounts: tuple[int, ...]  # For one of each type in the party.
    total: int


class Offer(Struct, gc=False, eq=False):
    """An option with its surcharges. `surcharges` and `taxable` have an item for each type in the party."""

    option: Option
    surcharges: list[list[Surcharge]]
    taxable: tuple[int, ...]  # Fare plus surcharges for one passenger.
    total: int


class Surcharged(Struct, gc=False):
    """The rows that are due together on some days, and what follows from them as it is needed."""

    rows: list[tuple[Rank, Surcharge]]
    payable: dict[str, list[list[Surcharge]]]  # By rule, for each type in the party.
    offers: dict[str, Offer]  # By fare basis.


class Leg:
    """Holds all that no date changes. Requests share it, and nothing that it hands out may be changed."""

    def __init__(
        self,
        tariff: Tariff,
        direction: Direction,
        stops: Iterable[str],
        countries: dict[str, str],
        cabin: str,
        party: Party,
    ) -> None:
        self.direction, self.party, self._share = direction, party, tariff.share
        self.stops, cabin = list(map(code_of, stops)), code_of(cabin)
        self.name = f"{self.stops[0]} to {self.stops[-1]}"
        self.payers = [(passenger.name, count) for passenger, count in party]
        names = [tariff.places.names_of(place, countries) for place in self.stops]
        self.markets = ranked_markets(names[0], names[-1], tariff.market_places)
        self.route = route_of(tariff.taxes, names, cabin, is_inbound=direction == "inbound")
        self.options = self._options(tariff, cabin)
        self.has_timed_fares = any(map(_TIMES, self.options))
        self.surcharges = [
            (rank, surcharge)
            for rank, market in self.markets
            for surcharge in tariff.surcharges.get(market, ())
            if direction == "outbound" or not surcharge.outbound_only
        ]
        self.surcharged_rules = {surcharge.rule for _, surcharge in self.surcharges if surcharge.rule}
        self._surcharged: dict[tuple[int, ...], Surcharged] = {}

    @cached_property
    def _by_code(self) -> dict[str, Option]:
        take_room(len(self.options) // 3)
        return {option.fare.code: option for option in self.options}

    def options_among(self, codes: Iterable[str]) -> list[Option]:
        """The lowest first. A wrong bill is tried with each fare alone, so this does not pass over the others."""
        return sorted(filter(None, map(self._by_code.get, codes)), key=_TOTAL)

    def best_rows(self, tariff: Tariff) -> Iterable[Fare]:
        """One of each fare basis."""
        lists = [fares for _, market in self.markets if (fares := tariff.fares.get(market))]
        return lists[0] if len(lists) == 1 else {fare.code: fare for fares in lists[::-1] for fare in fares}.values()

    def _options(self, tariff: Tariff, cabin: str) -> list[Option]:
        """The lowest first."""
        fares = [fare for fare in self.best_rows(tariff) if fare.cabin == cabin]
        rules, totals, columns = [tariff.rules[fare.rule] for fare in fares], [0] * len(fares), []
        for passenger, count in self.party:
            if passenger is _ADULT:
                columns.append([fare.amount for fare in fares])
            else:
                columns.append([self.price(fare, rule, passenger)[0] for fare, rule in zip(fares, rules, strict=True)])
            totals = [total + amount * count for total, amount in zip(totals, columns[-1], strict=True)]
        return sorted(map(Option, fares, rules, zip(*columns, strict=True), totals), key=_TOTAL)

    def price(self, fare: Fare, rule: Rule, passenger: PassengerType) -> Price:
        """The type's own row, else its percent, else what it counts as."""
        percent, rows = passenger.percent, fare.prices
        if rows and (own := rows.get(passenger.name) or (percent is None and rows.get(passenger.counts_as))):
            return own
        if percent is None and (percent := rule.percents.get(passenger.counts_as)) is None:
            return fare.amount, fare.key, None
        return self._share(fare.amount, percent), fare.key, percent

    def surcharge(self, row: Surcharge, fare: int) -> int:
        return row.amount if row.percent is None else self._share(fare, row.percent)

    def under(self, places: tuple[int, ...]) -> Surcharged:
        """When the rows at these places in `surcharges` are due."""
        if (due := self._surcharged.get(places)) is None:
            due = self._surcharged[places] = Surcharged([self.surcharges[place] for place in places], {}, {})
            take_room(4 + len(places) // 8)
        return due

    def offer(self, option: Option, due: Surcharged) -> Offer:
        if (offer := due.offers.get(option.fare.code)) is None:
            payable, taxable, total = self._payable(option.fare, due), [], 0
            for place, (_, count) in enumerate(self.party):
                each = fare = option.amounts[place]
                for row in payable[place]:
                    each += self.surcharge(row, fare)
                taxable.append(each)
                total += each * count
            offer = due.offers[option.fare.code] = Offer(option, payable, tuple(taxable), total)
            take_room(1 + len(taxable))
        return offer

    def _payable(self, fare: Fare, due: Surcharged) -> list[list[Surcharge]]:
        """Each type pays one row of each name: that with the best places, and then the closest `passengers`."""
        rule = fare.rule if fare.rule in self.surcharged_rules else ""
        if (payable := due.payable.get(rule)) is None:
            payable = []
            for passenger, _ in self.party:
                best: dict[str, tuple[Rank, int, Surcharge]] = {}
                for rank, row in due.rows:
                    if row.rule not in ("", rule) or (closeness := passenger.rank_in(row.passengers)) is None:
                        continue
                    if row.code not in best or (rank, closeness) < best[row.code][:2]:
                        best[row.code] = rank, closeness, row
                payable.append([row for _, _, row in best.values()])
            due.payable[rule] = payable  # Only now, since another thread may read it.
            take_room(len(payable))
        return payable


@memo(size=lambda leg: 20 + len(leg.options) * len(leg.party) + len(leg.surcharges))
def leg_of(
    tariff: "ref[Tariff]",
    direction: Direction,
    stops: tuple[str, ...],
    countries: tuple[tuple[str, str], ...],
    cabin: str,
    party: Party,
) -> Leg:
    """The reference is weak so that this keeps no version in memory."""
    return Leg(cast(Tariff, tariff()), direction, stops, dict(countries), cabin, party)
