"""The choice among a leg's fares, and why cheaper ones failed."""

from collections.abc import Collection, Sequence
from datetime import date, time
from operator import le

from msgspec import Struct

from fares.calculator.legs import CandidateFare, DueSurcharges, Leg, PricedFare
from fares.calculator.periods import hours_in_words, is_within
from fares.calculator.rates import SurchargeRow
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
    _days: dict[date, tuple[DueSurcharges, list[SurchargeRow]]] = {}

    def choose(self, day: date, trip: Trip) -> PricedFare | None:
        """The candidate with the lowest fare plus surcharges for the party wins. A tie goes to the first fare basis."""
        leg = self.leg
        best = None
        due, needing_time = self._days.get(day) or self._surcharges_on(day)
        if self.clock is None and (needing_time or leg.has_timed_fares):
            self._refuse_what_needs_a_time(day, trip, needing_time)
        options = leg.options if self.with_seats is None else leg.options_among(self.with_seats)
        for option in options:
            # Surcharges only add, so no later option can win.
            if best and option.total > best.total:
                break
            if option.rule.fails_trip(trip) or option.rule.fails_day(day, self.clock) or self._ruled_out_by(option):
                continue
            offer = leg.offer(option, due)
            if best is None or (offer.total, option.fare.code) < (best.total, best.option.fare.code):
                best = offer
        return best

    def _ruled_out_by(self, option: CandidateFare) -> str | None:
        """The field of the request that rules it out."""
        if self.with_seats is not None and option.fare.code not in self.with_seats:
            return "fare_bases"
        return "refundable" if self.only_refundable and not option.rule.refundable else None

    def _surcharges_on(self, day: date) -> tuple[DueSurcharges, list[SurchargeRow]]:
        leg, clock = self.leg, self.clock
        due_positions = []
        needing_time = []
        for position, (_, row) in enumerate(leg.surcharges):
            if not row.falls_on(day):
                continue
            if not row.times or (clock is not None and is_within(clock, row.times)):
                due_positions.append(position)
            elif clock is None and any(passenger.rank_in(row.passengers) is not None for passenger, _ in leg.party):
                needing_time.append(row)
        self._days[day] = leg.due_surcharges(tuple(due_positions)), needing_time
        return self._days[day]

    def _refuse_what_needs_a_time(self, day: date, trip: Trip, needing_time: list[SurchargeRow]) -> None:
        for option in self.leg.options:
            rule = option.rule
            if not rule.times and not needing_time:
                continue
            if rule.fails_trip(trip) or rule.fails_day(day) or self._ruled_out_by(option):
                continue
            reasons = [
                f"{row.label} is due {hours_in_words(row.times)}"
                for row in needing_time
                if row.rule in ("", option.fare.rule)
            ]
            if rule.times:
                reasons.append(f"The fare {option.fare.fare_basis} {rule.demand('times')}")
            if reasons:
                detail = f"{reasons[-1]}, so the {self.leg.direction} needs a time of day as well as a date."
                raise Refusal("time_required", detail, subject=self.leg.name)

    def rejections(self, day: date, trip: Trip, chosen: PricedFare | None) -> tuple[list[FaresRejection], int]:
        """Says why the fares that would have cost the party less failed. If none was chosen, that is every fare.

        Returns the few nearest to the chosen price, or else the lowest few, and how many failed in all.
        """
        due, _ = self._days[day]
        failed = []
        for option in self.leg.options:
            if chosen and option.total >= chosen.total:
                break
            rule = option.rule
            if trip.sold < rule.first_sale_day:
                continue  # Nothing may name a fare that is not yet on sale.
            request_field = self._ruled_out_by(option)
            if request_field == "fare_bases":
                # The caller left this fare out, so it is worth naming only when no fare is left.
                column = None if chosen else request_field
            else:
                column = rule.fails_day(day, self.clock) or rule.fails_trip(trip) or request_field
            if column and (not chosen or self._costs_less(option, chosen, due)):
                failed.append((option.total, option.fare.code, column, option))
        failed.sort()
        listed = failed[-REJECTIONS_LISTED:] if chosen else failed[:REJECTIONS_LISTED]
        rejections = []
        for _, _, column, option in listed:
            detail = option.rule.why_not(column, day, self.clock, trip)
            rejections.append(FaresRejection(option.fare.fare_basis, self.leg.direction, column, detail))
        return rejections, len(failed)

    def _costs_less(self, option: CandidateFare, chosen: PricedFare, due: DueSurcharges) -> bool:
        # Under the same surcharges, a fare that is lower for everyone stays lower.
        if not self.leg.surcharged_rules:
            is_one_type = len(option.amounts) == 1
            if is_one_type or all(map(le, option.amounts, chosen.option.amounts)):
                return option.total < chosen.option.total
        return self.leg.offer(option, due).total < chosen.total
