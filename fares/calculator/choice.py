"""The choice among a leg's fares, and why cheaper ones failed."""

from collections.abc import Collection, Sequence
from datetime import date, time
from operator import le

from msgspec import Struct

from fares.calculator.legs import Leg, Offer, Option, Surcharged
from fares.calculator.periods import hours_in_words, is_within
from fares.calculator.rates import Surcharge
from fares.calculator.rules import Trip
from fares.calculator.types import FaresExtra, FaresRejection
from rating.core.problems import Refusal

REJECTIONS_LISTED = 5  # For each direction.


class Choice(Struct, gc=False):
    """What one request wants of a leg, on any day, so that a calendar can ask it about many."""

    leg: Leg
    clock: time | None
    with_seats: Collection[str] | None
    only_refundable: bool
    extras: Sequence[FaresExtra]
    # By day: the surcharges that are due, and those that go by a time which the request does not give.
    _days: dict[date, tuple[Surcharged, list[Surcharge]]] = {}

    def choose(self, day: date, trip: Trip) -> Offer | None:
        """The lowest fare plus surcharges for the party; on a tie, the first fare basis."""
        leg, best = self.leg, None
        due, undecided = self._days.get(day) or self._settle(day)
        if self.clock is None and (undecided or leg.has_timed_fares):
            self._refuse_what_needs_a_time(day, trip, undecided)
        for option in leg.options if self.with_seats is None else leg.options_among(self.with_seats):
            # Surcharges only add, so no later option can win.
            if best and option.total > best.total:
                break
            if option.rule.fails_trip(trip) or option.rule.fails_day(day, self.clock) or self._bars(option):
                continue
            offer = leg.offer(option, due)
            if best is None or (offer.total, option.fare.code) < (best.total, best.option.fare.code):
                best = offer
        return best

    def _bars(self, option: Option) -> str | None:
        """The field of the request that rules it out."""
        if self.with_seats is not None and option.fare.code not in self.with_seats:
            return "fare_bases"
        return "refundable" if self.only_refundable and not option.rule.refundable else None

    def _settle(self, day: date) -> tuple[Surcharged, list[Surcharge]]:
        leg, clock, places, undecided = self.leg, self.clock, [], []
        for place, (_, row) in enumerate(leg.surcharges):
            if not row.falls_on(day):
                continue
            if not row.times or (clock is not None and is_within(clock, row.times)):
                places.append(place)
            elif clock is None and any(passenger.rank_in(row.passengers) is not None for passenger, _ in leg.party):
                undecided.append(row)
        known = self._days[day] = leg.under(tuple(places)), undecided
        return known

    def _refuse_what_needs_a_time(self, day: date, trip: Trip, undecided: list[Surcharge]) -> None:
        for option in self.leg.options:
            rule = option.rule
            if not (rule.times or undecided) or rule.fails_trip(trip) or rule.fails_day(day) or self._bars(option):
                continue
            reasons = [
                f"{row.label} is due {hours_in_words(row.times)}"
                for row in undecided
                if row.rule in ("", option.fare.rule)
            ]
            if rule.times:
                reasons.append(f"The fare {option.fare.fare_basis} {rule.demand('times')}")
            if reasons:
                detail = f"{reasons[-1]}, so the {self.leg.direction} needs a time of day as well as a date."
                raise Refusal("time_required", detail, subject=self.leg.name)

    def rejections(self, day: date, trip: Trip, chosen: Offer | None) -> tuple[list[FaresRejection], int]:
        """Why the fares that would have cost the party less failed, or without a chosen one, every fare.

        Gives those nearest to the chosen price, or else the lowest, from the lowest up; and how many there are in all.
        """
        due, failed = self._days[day][0], []
        for option in self.leg.options:
            if chosen and option.total >= chosen.total:
                break
            rule = option.rule
            if trip.sold < rule.first_sale_day:
                continue  # Nothing may name a fare that is not yet on sale.
            if (barred := self._bars(option)) == "fare_bases":
                # The caller took it out, so this is news only when nothing is left.
                column = None if chosen else barred
            else:
                column = rule.fails_day(day, self.clock) or rule.fails_trip(trip) or barred
            if column and (not chosen or self._costs_less(option, chosen, due)):
                failed.append((option.total, option.fare.code, column, option))
        failed.sort()
        listed, direction = failed[-REJECTIONS_LISTED:] if chosen else failed[:REJECTIONS_LISTED], self.leg.direction
        return [
            FaresRejection(
                option.fare.fare_basis, direction, column, option.rule.why_not(column, day, self.clock, trip)
            )
            for _, _, column, option in listed
        ], len(failed)

    def _costs_less(self, option: Option, chosen: Offer, due: Surcharged) -> bool:
        # Under the same surcharges, a fare that is lower for everyone stays lower.
        amounts, taken = option.amounts, chosen.option
        if not self.leg.surcharged_rules and (len(amounts) == 1 or all(map(le, amounts, taken.amounts))):
            return option.total < taken.total
        return self.leg.offer(option, due).total < chosen.total
