"""Each payer's taxes, and what the caps take off them. A ticket's extras are one more payer, beside its passengers."""

from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from fares.calculator.legs import Leg
from fares.calculator.party import ADULT, BUILT_IN, PassengerType
from fares.calculator.places import ANYWHERE, Names, Rank
from fares.calculator.rates import Tariff, Tax, TaxTable
from rating.core.money import divide_half_up, percent_of


class Due(Struct, gc=False):
    """A row that a payer owes in one direction."""

    tax: Tax
    places: list[str]  # Where: one for each flight that pays it.
    order: tuple[int, int, str]  # Among the direction's rows, which the lines of caps keep.


class Charge(Struct, gc=False):
    due: Due
    base: int  # What a percent is taken of.
    amount: int
    paid: int  # What the caps leave of it.


class Relief(Struct, gc=False):
    """What a cap takes off one payer's tax."""

    due: Due
    amount: int
    cap: int
    direction: int  # That of `due`.
    is_for_ticket: bool


class Taxes(Struct, gc=False):
    """Of one payer."""

    charges: list[list[Charge]]  # For each direction.
    reliefs: list[Relief]
    added: int
    included: int


_Flight = list[tuple[Rank, Tax]]  # The rows that fit its places and cabin.
_Code = list[list[Due]]  # One code's rows in each direction.


class TaxCounter:
    """Settles once which rows a trip's places bring, so that a calendar can ask it about many dates."""

    def __init__(self, tariff: Tariff, legs: Sequence[Leg], cabin: str) -> None:
        self._legs, self._steps = legs, tariff.taxes.steps
        self._flights = [
            [_fitting(tariff.taxes, leg.names, stop, cabin) for stop in range(len(leg.stops) - 1)] for leg in legs
        ]
        rows = [tax for flights in self._flights for flight in flights for _, tax in flight]
        self._turning_days = {tax.first_day for tax in rows} - {date.min}
        self._last_days = {tax.last_day for tax in rows} - {date.max}
        self._known: dict[tuple[PassengerType | None, tuple[int, ...]], list[_Code]] = {}

    def periods(self, days: Sequence[date]) -> tuple[int, ...]:
        """Equal for travel dates on which the same rows hold."""
        if not self._turning_days and not self._last_days:
            return ()
        return tuple(
            sum([first <= day for first in self._turning_days]) + sum([last < day for last in self._last_days])
            for day in days
        )

    def count(self, passenger: PassengerType | None, bases: Sequence[int], days: Sequence[date]) -> Taxes:
        """`bases` is what one such passenger pays in each direction before taxes. None stands for the extras."""
        if (codes := self._known.get(situation := (passenger, self.periods(days)))) is None:
            codes = self._known[situation] = self._codes(passenger, days)
        taxes = Taxes([[] for _ in bases], [], 0, 0)
        for code in codes:
            _count_code(code, bases, taxes)
        return taxes

    def _codes(self, passenger: PassengerType | None, days: Sequence[date]) -> list[_Code]:
        """Each after the codes that it is on."""
        codes: dict[str, _Code] = {}
        for direction, day in enumerate(days):
            for code, dues in self._dues(passenger, direction, day).items():
                if code not in codes:
                    codes[code] = [[] for _ in days]
                codes[code][direction] = dues
        for there, *back in codes.values():
            if back and there and there[0].tax.by_ticket:
                back[0][:] = there
        return (
            [codes[code] for code in sorted(codes, key=self._steps.__getitem__)] if self._steps else [*codes.values()]
        )

    def _dues(self, passenger: PassengerType | None, direction: int, day: date) -> dict[str, list[Due]]:
        """By code."""
        stops, flown = self._legs[direction].stops, dict[str, list[Due]]()
        for stop, flight in enumerate(self._flights[direction]):
            for code, (rank, tax) in _best_of_each_code(flight, passenger, day, bool(direction)).items():
                if passenger or tax.on_extras:
                    flown.setdefault(code, []).append(Due(tax, [stops[stop]], (stop, rank[0], tax.source)))
        for code, flights in flown.items():
            if len(flights) > 1:
                flown[code] = _by_row(flights, from_the_end=bool(direction))
        return flown


def _fitting(table: TaxTable, stops: list[Names], stop: int, cabin: str) -> _Flight:
    fitting: _Flight = []
    for name, origin_rank in stops[stop].items():
        for tax in table.by_place.get(name, ()):
            end = stops[stop + 1] if tax.per_flight else stops[-1]
            if (tax.destinations and tax.destinations.isdisjoint(end)) or tax.cabin not in ("", cabin):
                continue
            if tax.per_flight or not stop:
                end_rank = (
                    min(map(end.__getitem__, tax.destinations & end.keys())) if tax.destinations else end[ANYWHERE]
                )
                fitting.append(((origin_rank, end_rank, not tax.cabin), tax))
    return fitting


def _best_of_each_code(
    flight: _Flight, passenger: PassengerType | None, day: date, is_inbound: bool
) -> dict[str, tuple[Rank, Tax]]:
    best: dict[str, tuple[Rank, Tax]] = {}
    rank_in = (passenger or BUILT_IN[ADULT]).rank_in
    for places, tax in flight:
        closeness = rank_in(tax.passengers)
        if closeness is None or not tax.first_day <= day <= tax.last_day or (is_inbound and tax.by_ticket):
            continue
        # Extras take the row for everyone, and an adult's only where there is none.
        rank = (*places, closeness if passenger else -closeness, -tax.first_day.toordinal())
        if tax.code not in best or rank < best[tax.code][0]:
            best[tax.code] = rank, tax
    return best


def _by_row(flights: list[Due], *, from_the_end: bool) -> list[Due]:
    """One code's flights within its `max_flights`, with those that pay the same row together."""
    rows: dict[str, Due] = {}
    for position, due in enumerate(flights):
        number = len(flights) - position if from_the_end else position + 1
        is_due = due.tax.max_flights is None or number <= due.tax.max_flights
        if is_due and (first := rows.setdefault(due.tax.source, due)) is not due:
            first.places += due.places
    return list(rows.values())


def _count_code(code: _Code, bases: Sequence[int], taxes: Taxes) -> None:
    ticket: list[Charge] = []
    for direction, dues in enumerate(code):
        earlier = taxes.charges[direction]
        for due in dues:
            earlier.append(charge := _charge(due, bases[direction], earlier))
            ticket.append(charge)
        if (
            dues
            and (cap := dues[0].tax.max_per_direction) is not None
            and (excess := _cut_to(cap, ticket[-len(dues) :]))
        ):
            taxes.reliefs.append(Relief(dues[0], excess, cap, direction, False))
    if (cap := ticket[0].due.tax.max_per_ticket) is not None and (excess := _cut_to(cap, ticket)):
        taxes.reliefs.append(Relief(ticket[0].due, excess, cap, 0 if code[0] else 1, True))
    for charge in ticket:
        if charge.due.tax.included:
            taxes.included += charge.paid
        else:
            taxes.added += charge.paid


def _charge(due: Due, base: int, earlier: list[Charge]) -> Charge:
    tax = due.tax
    if tax.percent is None:
        amount = tax.amount * len(due.places)
    elif tax.included:
        numerator, denominator = tax.percent.as_integer_ratio()
        amount = base - divide_half_up(base * 100 * denominator, 100 * denominator + numerator)
    else:
        if tax.on_codes:
            # An included tax is in the base already.
            base += sum(
                [each.paid for each in earlier if each.due.tax.code in tax.on_codes and not each.due.tax.included]
            )
        amount = percent_of(base, tax.percent)
    return Charge(due, base, amount, amount)


def _cut_to(cap: int, charges: list[Charge]) -> int:
    """Takes the excess off the last charges first, and returns it."""
    excess = 0
    for charge in charges:
        if charge.paid > cap:
            excess, charge.paid = excess + charge.paid - cap, cap
        cap -= charge.paid
    return excess
