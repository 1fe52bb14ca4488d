"""One direction of a trip: its fares, their surcharges, and the choice among them."""

from collections.abc import Iterable, Iterator
from datetime import date
from operator import attrgetter
from typing import TypeVar

from msgspec import Struct

from fares.calculator.rates import ANYWHERE, Fare, Levy, Surcharge, Tariff, code_of
from fares.calculator.rules import Rule, Trip
from fares.calculator.types import Direction, FaresOutbound, FaresRejection, FaresRequest
from rating.core.money import percent_of

LevyT = TypeVar("LevyT", bound=Levy)


class Charge(Struct, gc=False):
    """What one passenger pays under one row."""

    levy: Levy
    passenger: str
    amount: int
    base: int  # What a percentage is taken of.
    places: tuple[str, ...] = ()  # Where a tax is due.


class Option(Struct, gc=False):
    """A fare that is on sale, and what the party would pay for it before surcharges."""

    fare: Fare
    rule: Rule
    each: dict[str, int]  # By type of passenger.
    total: int
    barred: str | None  # The field of the request that rules it out.


class Offer(Struct, gc=False):
    """An option on one day."""

    option: Option
    day: date
    surcharges: list[Charge]
    taxable: tuple[int, ...]  # Fare plus surcharges for one passenger of each type.
    total: int


class _Day(Struct, gc=False):
    """What a direction's own date settles, whatever the rest of the trip."""

    options: list[Option]
    surcharges: list[Surcharge]
    offers: dict[str, Offer]  # By fare basis, as they are needed.


def first_of_each_code(levies: Iterable[LevyT], passenger: str) -> Iterable[LevyT]:
    """The rows that this type of passenger pays, given the most specific first."""
    chosen: dict[str, LevyT] = {}
    for levy in levies:
        if passenger in levy.passengers:
            chosen.setdefault(levy.code, levy)
    return chosen.values()


class Leg:
    """Holds all that the travel dates do not change, so that a calendar can ask it about many."""

    def __init__(
        self, tariff: Tariff, request: FaresRequest, direction: Direction, flight: FaresOutbound, sold: date
    ) -> None:
        self.direction, self.party, self._rounding = direction, request.passengers.party(), tariff.rounding
        self.origin, self.destination = origin, destination = code_of(flight.origin), code_of(flight.destination)
        self.via = [code_of(place) for place in flight.via or ()]
        self._options = sorted(self._on_sale(tariff, request, flight, sold), key=attrgetter("total"))
        self._surcharges: list[Surcharge] = [
            surcharge
            for market in ((origin, destination), (origin, ANYWHERE), (ANYWHERE, destination), (ANYWHERE, ANYWHERE))
            for surcharge in tariff.surcharges.get(market, ())
            if direction == "outbound" or not surcharge.outbound_only
        ]
        self._days: dict[date, _Day] = {}

    def __str__(self) -> str:
        return f"{self.origin} to {self.destination}"

    def _on_sale(self, tariff: Tariff, request: FaresRequest, flight: FaresOutbound, sold: date) -> Iterator[Option]:
        """Fares that are not yet on sale end here, so that nothing can name them."""
        cabin = code_of(request.cabin)
        with_seats = None if flight.fare_bases is None else set(map(code_of, flight.fare_bases))
        for fare in tariff.fares.get((self.origin, self.destination), ()):
            rule = tariff.rules[fare.rule]
            if fare.cabin != cabin or sold < rule.first_sale_day:
                continue
            each, total = {}, 0
            for passenger, count in self.party.items():
                percent = rule.percents.get(passenger)
                amount = fare.amount if percent is None else percent_of(fare.amount, percent, unit=self._rounding)
                each[passenger] = amount
                total += amount * count
            barred = "refundable" if request.refundable and not rule.refundable else None
            if with_seats is not None and fare.code not in with_seats:
                barred = "fare_bases"
            yield Option(fare, rule, each, total, barred)

    def choose(self, day: date, trip: Trip) -> Offer | None:
        """The lowest fare plus surcharges for the party; on a tie, the first fare basis."""
        best, known = None, self._days.get(day) or self._settle(day)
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
        options = [option for option in self._options if not option.barred and not option.rule.fails_day(day)]
        known = self._days[day] = _Day(options, [row for row in self._surcharges if row.falls_on(day)], {})
        return known

    def _offer(self, option: Option, day: date, known: _Day) -> Offer:
        due = [row for row in known.surcharges if row.rule in ("", option.fare.rule)]
        charges, taxable, total = [], [], 0
        for passenger, fare in option.each.items():
            each = fare
            for row in first_of_each_code(due, passenger):
                amount = row.amount if row.percent is None else percent_of(fare, row.percent, unit=self._rounding)
                charges.append(Charge(row, passenger, amount, fare))
                each += amount
            taxable.append(each)
            total += each * self.party[passenger]
        offer = known.offers[option.fare.code] = Offer(option, day, charges, tuple(taxable), total)
        return offer

    def rejections(self, day: date, trip: Trip, chosen: Offer | None) -> Iterator[FaresRejection]:
        """Why each fare with a lower amount than the chosen one failed, lowest first. Without one, every fare."""
        options = [option for option in self._options if not chosen or option.fare.amount < chosen.option.fare.amount]
        for option in sorted(options, key=attrgetter("fare.amount", "fare.code")):
            rule, fare_basis = option.rule, option.fare.fare_basis
            if option.barred == "fare_bases":
                # The caller took it out, so this is news only when nothing is left.
                if not chosen:
                    yield FaresRejection(fare_basis, self.direction, option.barred, "has no seats left")
            elif column := rule.fails_day(day) or rule.fails_trip(trip) or option.barred:
                yield FaresRejection(fare_basis, self.direction, column, rule.why_not(column, day, trip))
