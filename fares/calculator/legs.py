"""One direction of a trip: its fares, their surcharges, and the choice among them."""

from collections.abc import Iterable
from datetime import date
from operator import attrgetter, le

from msgspec import Struct

from fares.calculator.party import ADULT, BUILT_IN, Party, PassengerType
from fares.calculator.periods import hours_in_words, is_within
from fares.calculator.places import Rank, code_of, ranked_markets
from fares.calculator.rates import Fare, Price, Surcharge, Tariff
from fares.calculator.rules import Rule, Trip
from fares.calculator.types import Direction, FaresFacts, FaresOutbound, FaresRejection, FaresRequest
from rating.core.problems import Refusal

REJECTIONS_LISTED = 5  # For each direction.
_ADULT, _TOTAL = BUILT_IN[ADULT], attrgetter("total")


class Option(Struct, gc=False):
    """A fare that is on sale, and what the party would pay for it before surcharges."""

    fare: Fare
    rule: Rule
    amounts: list[int]  # For one of each type in the party.
    total: int
    barred: str | None  # The field of the request that rules it out.


class Offer(Struct, gc=False):
    """An option on one day. Its lists have an item for each type in the party."""

    option: Option
    day: date
    surcharges: list[list[Surcharge]]
    taxable: tuple[int, ...]  # Fare plus surcharges for one passenger.
    total: int


class _Day(Struct, gc=False):
    """What a direction's own date settles, whatever the rest of the trip."""

    failures: list[str | None]  # For each fare on sale, the column that rules out this day.
    options: list[Option]  # Those that are left.
    surcharges: list[tuple[Rank, Surcharge]]
    undecided: list[Surcharge]  # Those that go by a time which the request does not give.
    # As they are needed.
    payable: dict[str, list[list[Surcharge]]]  # By rule, for each type in the party.
    offers: dict[str, Offer]  # By fare basis.


class Leg:
    """Holds all that the travel dates do not change, so that a calendar can ask it about many."""

    def __init__(
        self,
        tariff: Tariff,
        request: FaresRequest,
        facts: FaresFacts,
        direction: Direction,
        flight: FaresOutbound,
        party: Party,
    ) -> None:
        self.direction, self.party, self.extras = direction, party, flight.extras or []
        self.clock, self._share = facts.departures[direction].clock, tariff.share
        self.stops = [code_of(place) for place in flight.stops()]
        self.names = [tariff.places.names_of(place, facts.countries) for place in self.stops]
        self.markets = ranked_markets(self.names[0], self.names[-1], tariff.market_places)
        self._options = self._on_sale(tariff, request, flight, facts.sale_day)
        self._surcharges = [
            (rank, surcharge)
            for rank, market in self.markets
            for surcharge in tariff.surcharges.get(market, ())
            if direction == "outbound" or not surcharge.outbound_only
        ]
        self._surcharged_rules = {surcharge.rule for _, surcharge in self._surcharges if surcharge.rule}
        self._days: dict[date, _Day] = {}

    def __str__(self) -> str:
        return f"{self.stops[0]} to {self.stops[-1]}"

    def best_rows(self, tariff: Tariff) -> Iterable[Fare]:
        """One of each fare basis."""
        lists = [fares for _, market in self.markets if (fares := tariff.fares.get(market))]
        return lists[0] if len(lists) == 1 else {fare.code: fare for fares in lists[::-1] for fare in fares}.values()

    def _on_sale(self, tariff: Tariff, request: FaresRequest, flight: FaresOutbound, sold: date) -> list[Option]:
        """The lowest first. Fares that are not yet on sale end here, so that nothing can name them."""
        cabin, options, rules, party = code_of(request.cabin), [], tariff.rules, self.party
        with_seats = None if flight.fare_bases is None else set(map(code_of, flight.fare_bases))
        only_refundable = request.refundable
        for fare in self.best_rows(tariff):
            rule = rules[fare.rule]
            if fare.cabin != cabin or sold < rule.first_sale_day:
                continue
            amounts, total = [], 0
            for passenger, count in party:
                amount = fare.amount if passenger is _ADULT else self.price(fare, rule, passenger)[0]
                amounts.append(amount)
                total += amount * count
            barred = "refundable" if only_refundable and not rule.refundable else None
            if with_seats is not None and fare.code not in with_seats:
                barred = "fare_bases"
            options.append(Option(fare, rule, amounts, total, barred))
        return sorted(options, key=_TOTAL)

    def price(self, fare: Fare, rule: Rule, passenger: PassengerType) -> Price:
        """The type's own row, else its percent, else what it counts as."""
        percent, rows = passenger.percent, fare.prices
        if rows and (own := rows.get(passenger.name) or (percent is None and rows.get(passenger.counts_as))):
            return own
        if percent is None and (percent := rule.percents.get(passenger.counts_as)) is None:
            return fare.amount, fare.key, None
        return self._share(fare.amount, percent), fare.key, percent

    def choose(self, day: date, trip: Trip) -> Offer | None:
        """The lowest fare plus surcharges for the party; on a tie, the first fare basis."""
        best, known = None, self._days.get(day) or self._settle(day)
        if self.clock is None:
            self._refuse_what_needs_a_time(known, trip)
        for option in known.options:
            # Surcharges only add, so no later option can win.
            if best and option.total > best.total:
                break
            if option.rule.fails_trip(trip):
                continue
            offer = known.offers.get(option.fare.code) or self._offer(option, day, known)
            if best is None or (offer.total, option.fare.code) < (best.total, best.option.fare.code):
                best = offer
        return best

    def _settle(self, day: date) -> _Day:
        clock = self.clock
        failures = [option.rule.fails_day(day, clock) for option in self._options]
        options = [
            option for option, fails in zip(self._options, failures, strict=True) if not (fails or option.barred)
        ]
        known = self._days[day] = _Day(failures, options, [], [], {}, {})
        for rank, row in self._surcharges:
            if not row.falls_on(day):
                continue
            if not row.times or (clock is not None and is_within(clock, row.times)):
                known.surcharges.append((rank, row))
            elif clock is None and any(passenger.rank_in(row.passengers) is not None for passenger, _ in self.party):
                known.undecided.append(row)
        return known

    def _refuse_what_needs_a_time(self, known: _Day, trip: Trip) -> None:
        for option in known.options:
            if not (option.rule.times or known.undecided) or option.rule.fails_trip(trip):
                continue
            reasons = [
                f"{row.label} is due {hours_in_words(row.times)}"
                for row in known.undecided
                if row.rule in ("", option.fare.rule)
            ]
            if option.rule.times:
                reasons.append(f"The fare {option.fare.fare_basis} {option.rule.demand('times')}")
            if reasons:
                detail = f"{reasons[-1]}, so the {self.direction} needs a time of day as well as a date."
                raise Refusal("time_required", detail, subject=str(self))

    def _payable(self, fare: Fare, known: _Day) -> list[list[Surcharge]]:
        """Each type pays one row of each name: that with the best places, and then the closest `passengers`."""
        rule = fare.rule if fare.rule in self._surcharged_rules else ""
        if (payable := known.payable.get(rule)) is None:
            payable = known.payable[rule] = []
            for passenger, _ in self.party:
                best: dict[str, tuple[Rank, int, Surcharge]] = {}
                for rank, row in known.surcharges:
                    if row.rule not in ("", rule) or (closeness := passenger.rank_in(row.passengers)) is None:
                        continue
                    if row.code not in best or (rank, closeness) < best[row.code][:2]:
                        best[row.code] = rank, closeness, row
                payable.append([row for _, _, row in best.values()])
        return payable

    def surcharge(self, row: Surcharge, fare: int) -> int:
        return row.amount if row.percent is None else self._share(fare, row.percent)

    def _offer(self, option: Option, day: date, known: _Day) -> Offer:
        payable, taxable, total = self._payable(option.fare, known), [], 0
        for place, (_, count) in enumerate(self.party):
            each = fare = option.amounts[place]
            for row in payable[place]:
                each += self.surcharge(row, fare)
            taxable.append(each)
            total += each * count
        offer = known.offers[option.fare.code] = Offer(option, day, payable, tuple(taxable), total)
        return offer

    def rejections(self, day: date, trip: Trip, chosen: Offer | None) -> tuple[list[FaresRejection], int]:
        """Why the fares that would have cost the party less failed, or without a chosen one, every fare.

        Gives those nearest to the chosen price, or else the lowest, from the lowest up; and how many there are in all.
        """
        known, failed = self._days[day], []
        for option, fails_day in zip(self._options, known.failures, strict=True):
            if chosen and option.total >= chosen.total:
                break
            if option.barred == "fare_bases":
                # The caller took it out, so this is news only when nothing is left.
                column = None if chosen else option.barred
            else:
                column = fails_day or option.rule.fails_trip(trip) or option.barred
            if column and (not chosen or self._costs_less(option, chosen, known)):
                failed.append((option.total, option.fare.code, column, option))
        failed.sort()
        listed = failed[-REJECTIONS_LISTED:] if chosen else failed[:REJECTIONS_LISTED]
        return [
            FaresRejection(
                option.fare.fare_basis, self.direction, column, option.rule.why_not(column, day, self.clock, trip)
            )
            for _, _, column, option in listed
        ], len(failed)

    def _costs_less(self, option: Option, chosen: Offer, known: _Day) -> bool:
        # Under the same surcharges, a fare that is lower for everyone stays lower.
        amounts, taken = option.amounts, chosen.option
        if not self._surcharged_rules and (len(amounts) == 1 or all(map(le, amounts, taken.amounts))):
            return option.total < taken.total
        return self._offer(option, chosen.day, known).total < chosen.total
