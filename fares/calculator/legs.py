"""One direction of a trip as the book has it: its fares, their surcharges and its route, for one party."""

from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import cast
from weakref import ref

from msgspec import Struct

from fares.calculator.memos import memo, take_room
from fares.calculator.party import ADULT, BUILT_IN, Party, PassengerType
from fares.calculator.places import Rank, code_of, ranked_markets
from fares.calculator.rates import FareRow, Price, SurchargeRow, Tariff
from fares.calculator.rules import FareRule
from fares.calculator.tax_rows import route_of
from fares.calculator.types import Direction

_ADULT = BUILT_IN[ADULT]
_TOTAL = attrgetter("total")
_TIMES = attrgetter("rule.times")


class CandidateFare(Struct, gc=False):
    """A fare, and what the party would pay for it before surcharges."""

    fare: FareRow
    rule: FareRule
    amounts: tuple[int, ...]  # For one of each type in the party.
    total: int


class PricedFare(Struct, gc=False, eq=False):
    """An option with its surcharges. `surcharges` and `taxable` have an item for each type in the party."""

    option: CandidateFare
    surcharges: list[list[SurchargeRow]]
    taxable: tuple[int, ...]  # Fare plus surcharges for one passenger.
    total: int


class DueSurcharges(Struct, gc=False):
    """The surcharge rows that are due together on some days. The two mappings are caches, filled as needed."""

    rows: list[tuple[Rank, SurchargeRow]]
    payable: dict[str, list[list[SurchargeRow]]]  # By rule, for each type in the party.
    offers: dict[str, PricedFare]  # By fare basis.


class Leg:
    """Holds everything about a direction that no date changes. Requests share it, so none may change what it gives."""

    def __init__(
        self,
        tariff: Tariff,
        direction: Direction,
        stops: Iterable[str],
        countries: dict[str, str],
        cabin: str,
        party: Party,
    ) -> None:
        self.direction = direction
        self.party = party
        self._rounded_percent = tariff.rounded_percent
        self.stops = list(map(code_of, stops))
        cabin = code_of(cabin)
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
        self._due_surcharges: dict[tuple[int, ...], DueSurcharges] = {}

    @cached_property
    def _by_code(self) -> dict[str, CandidateFare]:
        take_room(len(self.options) // 3)
        return {option.fare.code: option for option in self.options}

    def options_among(self, codes: Iterable[str]) -> list[CandidateFare]:
        """Finds the options of these fare bases, the lowest first.

        Checking a wrong bill tries each fare alone, so this looks them up and does not scan all the options.
        """
        return sorted(filter(None, map(self._by_code.get, codes)), key=_TOTAL)

    def best_rows(self, tariff: Tariff) -> Iterable[FareRow]:
        """Of each fare basis's rows, only the one whose places fit best is offered."""
        by_market = []
        for _, market in self.markets:
            fares = tariff.fares.get(market)
            if fares:
                by_market.append(fares)
        if len(by_market) == 1:
            return by_market[0]
        # The best market goes in last, so that its rows replace the others.
        return {fare.code: fare for fares in reversed(by_market) for fare in fares}.values()

    def _options(self, tariff: Tariff, cabin: str) -> list[CandidateFare]:
        """Prices each fare of the cabin for the party, the lowest first."""
        fares = [fare for fare in self.best_rows(tariff) if fare.cabin == cabin]
        rules = [tariff.rules[fare.rule] for fare in fares]
        totals = [0] * len(fares)
        amounts_by_type = []
        for passenger, count in self.party:
            if passenger is _ADULT:
                amounts = [fare.amount for fare in fares]
            else:
                amounts = [self.price(fare, rule, passenger).amount for fare, rule in zip(fares, rules, strict=True)]
            amounts_by_type.append(amounts)
            totals = [total + amount * count for total, amount in zip(totals, amounts, strict=True)]
        amounts_by_fare = zip(*amounts_by_type, strict=True)
        return sorted(map(CandidateFare, fares, rules, amounts_by_fare, totals), key=_TOTAL)

    def price(self, fare: FareRow, rule: FareRule, passenger: PassengerType) -> Price:
        """A passenger pays their type's own row, else its percent, else as the type that they count as.

        That means that type's row, else the rule's percent for it, else the adult amount.
        """
        if fare.prices and passenger.name in fare.prices:
            return fare.prices[passenger.name]
        percent = passenger.percent
        if percent is None:
            if fare.prices and passenger.counts_as in fare.prices:
                return fare.prices[passenger.counts_as]
            percent = rule.percents.get(passenger.counts_as)
        if percent is None:
            return Price(fare.amount, fare.key)
        return Price(self._rounded_percent(fare.amount, percent), fare.key, percent)

    def surcharge(self, row: SurchargeRow, fare: int) -> int:
        return row.amount if row.percent is None else self._rounded_percent(fare, row.percent)

    def due_surcharges(self, positions: tuple[int, ...]) -> DueSurcharges:
        """All days on which the rows at these positions in `surcharges` are due share one object, and its caches."""
        due = self._due_surcharges.get(positions)
        if due is None:
            rows = [self.surcharges[position] for position in positions]
            due = self._due_surcharges[positions] = DueSurcharges(rows, {}, {})
            take_room(4 + len(positions) // 8)
        return due

    def offer(self, option: CandidateFare, due: DueSurcharges) -> PricedFare:
        offer = due.offers.get(option.fare.code)
        if offer is None:
            payable = self._payable(option.fare, due)
            taxable = []
            total = 0
            for position, (_, count) in enumerate(self.party):
                each = fare = option.amounts[position]
                for row in payable[position]:
                    each += self.surcharge(row, fare)
                taxable.append(each)
                total += each * count
            offer = due.offers[option.fare.code] = PricedFare(option, payable, tuple(taxable), total)
            take_room(1 + len(taxable))
        return offer

    def _payable(self, fare: FareRow, due: DueSurcharges) -> list[list[SurchargeRow]]:
        """Each type pays one row of each name: that with the best places, and then the closest `passengers`."""
        rule = fare.rule if fare.rule in self.surcharged_rules else ""
        payable = due.payable.get(rule)
        if payable is None:
            payable = []
            for passenger, _ in self.party:
                best: dict[str, tuple[Rank, int, SurchargeRow]] = {}
                for rank, row in due.rows:
                    passenger_rank = passenger.rank_in(row.passengers)
                    if passenger_rank is None or row.rule not in ("", rule):
                        continue
                    if row.code not in best or (rank, passenger_rank) < best[row.code][:2]:
                        best[row.code] = rank, passenger_rank, row
                payable.append([row for _, _, row in best.values()])
            due.payable[rule] = payable  # It is stored only when complete, since another thread may read it.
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
