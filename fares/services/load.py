"""A version's rows, arranged for the calculator."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from functools import cache

from fares import models
from fares.calculator.periods import read_month_day, read_spans, read_weekdays
from fares.calculator.rates import (
    ANYWHERE,
    OUTBOUND,
    PER_FLIGHT,
    PERCENT,
    ByMarket,
    Fare,
    Surcharge,
    Tariff,
    Tax,
    code_of,
)
from fares.calculator.rules import NO_RULE, Rule
from fares.calculator.types import (
    PASSENGER_TYPES,
)
from rating.books.content import Content
from rating.core.money import to_minor
from rating.core.names import fold, split_list


def load_tariff(content: Content) -> Tariff:
    digits = content.notation.digits
    return Tariff(
        fares=content.indexed("fares", _index_fares, digits),
        surcharges=content.indexed("surcharges", _index_surcharges, digits),
        rules=content.indexed("rules", _index_rules, digits),
        taxes=content.indexed("taxes", _index_taxes, digits),
        rounding=to_minor(content.settings.fare_rounding, digits),
        digits=digits,
        zone=content.settings.time_zone,
    )


def _index_fares(rows: Iterable[models.Fare], digits: int) -> ByMarket[Fare]:
    # Names repeat from row to row, so each is folded once and held once.
    code, folded, shared = cache(code_of), cache(fold), cache(str)
    markets: ByMarket[Fare] = defaultdict(list)
    for row in rows:
        basis, origin, destination = shared(row.fare_basis), code(row.origin), code(row.destination)
        fare = Fare(row.key, basis, code(basis), to_minor(row.amount, digits), code(row.cabin), folded(row.rule))
        markets[origin, destination].append(fare)
        if row.both_ways and origin != destination:
            markets[destination, origin].append(fare)
    return dict(markets)


def _index_surcharges(rows: Iterable[models.Surcharge], digits: int) -> ByMarket[Surcharge]:
    weekdays, spans, payers = cache(read_weekdays), cache(read_spans), cache(_payers)
    markets: ByMarket[Surcharge] = defaultdict(list)
    for row in rows:
        surcharge = Surcharge(
            source=f"surcharges:{row.key}",
            code=fold(row.name),
            label=row.name,
            amount=_minor(row.amount, digits) or 0,
            percent=row.percent,
            passengers=payers(row.passengers),
            days=weekdays(row.days),
            first_day=row.first_day or date.min,
            last_day=row.last_day or date.max,
            except_dates=spans(row.except_dates),
            outbound_only=row.round_trip == OUTBOUND,
            rule=fold(row.rule),
        )
        markets[code_of(row.origin), code_of(row.destination)].append(surcharge)
    return dict(markets)


def _index_rules(rows: Iterable[models.Rule], digits: int) -> dict[str, Rule]:
    return {"": NO_RULE} | {fold(row.rule): rule_of(row, digits) for row in rows}


def rule_of(row: models.Rule, digits: int) -> Rule:
    percents = {"child": row.child_percent, "infant": row.infant_percent}
    has_season = row.season_from and row.season_to
    return Rule(
        days=read_weekdays(row.days),
        first_travel_day=row.first_travel_day or date.min,
        last_travel_day=row.last_travel_day or date.max,
        blackouts=read_spans(row.blackouts),
        season=(read_month_day(row.season_from), read_month_day(row.season_to)) if has_season else None,
        first_sale_day=row.first_sale_day or date.min,
        last_sale_day=row.last_sale_day or date.max,
        advance_days=row.advance_days or 0,
        round_trip_only=row.round_trip_only,
        min_stay=row.min_stay,
        max_stay=row.max_stay,
        percents={passenger: percent for passenger, percent in percents.items() if percent is not None},
        change_fee=_minor(row.change_fee, digits) or 0,
        refundable=row.refundable,
    )


def _index_taxes(rows: Iterable[models.Tax], digits: int) -> dict[str, list[Tax]]:
    places: dict[str, list[Tax]] = defaultdict(list)
    for row in rows:
        tax = Tax(
            source=f"taxes:{row.key}",
            code=code_of(row.code),
            label=f"{row.name} ({row.code})" if row.name else f"Tax {row.code}",
            amount=0 if row.basis == PERCENT else to_minor(row.rate, digits),
            percent=row.rate if row.basis == PERCENT else None,
            passengers=_payers(row.passengers),
            per_flight=row.basis == PER_FLIGHT,
            max_per_direction=_minor(row.max_per_direction, digits),
            max_per_ticket=_minor(row.max_per_ticket, digits),
        )
        for place in split_list(row.airports) or [ANYWHERE]:
            places[code_of(place)].append(tax)
    return dict(places)


def _payers(passengers: str) -> frozenset[str]:
    return frozenset(split_list(passengers) or PASSENGER_TYPES)


def _minor(amount: Decimal | None, digits: int) -> int | None:
    return None if amount is None else to_minor(amount, digits)
