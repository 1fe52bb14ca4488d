"""A version's rows, arranged for the calculator."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal
from functools import cache, lru_cache, partial
from graphlib import TopologicalSorter
from itertools import chain
from operator import attrgetter

from msgspec.structs import replace

from fares import models
from fares.calculator.party import BUILT_IN, PassengerType
from fares.calculator.periods import read_hours, read_month_day, read_spans, read_weekdays
from fares.calculator.places import ANYWHERE, NAMES, Market, PlaceNames, code_of, is_country
from fares.calculator.rates import (
    EXTRAS,
    OUTBOUND,
    PER_FLIGHT,
    PERCENT,
    TICKET,
    ByMarket,
    ExtraRow,
    FareRow,
    Price,
    RefundStep,
    SurchargeRow,
    Tariff,
    TaxRow,
    TaxTable,
    rounding_to,
)
from fares.calculator.rules import NO_RULE, FareRule
from fares.services.pages import PagedFares, page_fares
from rating.books.content import Content
from rating.core.money import to_minor
from rating.core.names import fold, split_list


def load_tariff(content: Content) -> Tariff:
    digits, settings = content.notation.digits, content.settings
    fares = content.indexed("fares", _index_fares, digits, page=partial(page_fares, _index_fares))
    surcharges = content.indexed("surcharges", _index_surcharges, digits)
    taxes = content.indexed("taxes", _index_taxes, digits)
    extras = content.indexed("extras", _index_extras, digits)
    places = content.indexed("places", index_places)
    served = fares.places if isinstance(fares, PagedFares) else chain.from_iterable(fares)
    in_markets = frozenset(chain(served, *surcharges, *chain(*extras.values())))
    named = in_markets.union(places.zones, taxes.by_place, *taxes.destinations.values())
    return Tariff(
        fares=fares,
        surcharges=surcharges,
        rules=content.indexed("rules", _index_rules, digits),
        taxes=taxes,
        places=places,
        passenger_types=content.indexed("passengers", _index_passenger_types),
        extras=extras,
        refunds=content.indexed("refunds", index_refunds, digits),
        market_places=in_markets,
        named_places=named,
        names_countries=any(map(is_country, named)),
        # A version that was published before there was this setting has none, and has always read airports.
        has_airports=settings.places != NAMES,
        rounded_percent=rounding_to(to_minor(settings.fare_rounding, digits), settings.fare_rounding_mode),
        infants_per_adult=settings.infants_per_adult,
        change_fee_per=settings.change_fee_per,
        digits=digits,
        zone=settings.time_zone,
    )


def _index_fares(rows: Iterable[models.Fare], digits: int) -> ByMarket[FareRow]:
    # Names repeat from row to row, so each is folded once and held once.
    code = cache(code_of)
    folded = cache(fold)
    shared = cache(str)
    markets: ByMarket[FareRow] = defaultdict(list)
    of_types: dict[Market, dict[str, list[models.Fare]]] = defaultdict(dict)
    for row in rows:
        basis = shared(row.fare_basis)
        origin = code(row.origin)
        destination = code(row.destination)
        if row.passenger:
            of_types[origin, destination].setdefault(code(basis), []).append(row)
            continue
        fare = FareRow(row.key, basis, code(basis), to_minor(row.amount, digits), code(row.cabin), folded(row.rule))
        markets[origin, destination].append(fare)
        if row.both_ways and origin != destination:
            markets[destination, origin].append(fare)
    if of_types:
        return {market: _with_prices(market, markets, of_types, digits) for market in markets}
    return dict(markets)


def _with_prices(
    market: Market, markets: ByMarket[FareRow], of_types: dict[Market, dict[str, list[models.Fare]]], digits: int
) -> list[FareRow]:
    """A type's row serves the reverse direction too if it or its adult row does, unless that has its own."""
    reverse = market[1], market[0]
    here = of_types.get(market, {})
    there = of_types.get(reverse, {})
    both_ways = {fare.key for fare in markets.get(reverse, ())}
    fares = []
    for fare in markets[market]:
        rows = [row for row in there.get(fare.code, ()) if row.both_ways or fare.key in both_ways]
        prices = {row.passenger: Price(to_minor(row.amount, digits), row.key) for row in rows + here.get(fare.code, [])}
        fares.append(replace(fare, prices=prices or None))
    return fares


def _index_surcharges(rows: Iterable[models.Surcharge], digits: int) -> ByMarket[SurchargeRow]:
    markets: ByMarket[SurchargeRow] = defaultdict(list)
    for row in rows:
        markets[code_of(row.origin), code_of(row.destination)].append(surcharge_of(row, digits))
    return dict(markets)


def surcharge_of(row: models.Surcharge, digits: int) -> SurchargeRow:
    return SurchargeRow(
        source=f"surcharges:{row.key}",
        code=fold(row.name),
        label=row.name,
        amount=_minor(row.amount, digits) or 0,
        percent=row.percent,
        passengers=_payers(row.passengers),
        days=read_weekdays(row.days),
        times=read_hours(row.times),
        first_day=row.first_day or date.min,
        last_day=row.last_day or date.max,
        except_dates=read_spans(row.except_dates),
        outbound_only=row.round_trip == OUTBOUND,
        rule=fold(row.rule),
    )


def _index_rules(rows: Iterable[models.Rule], digits: int) -> dict[str, FareRule]:
    return {"": NO_RULE} | {fold(row.rule): rule_of(row, digits) for row in rows}


def rule_of(row: models.Rule, digits: int) -> FareRule:
    percents = {"child": row.child_percent, "infant": row.infant_percent}
    has_season = row.season_from and row.season_to
    return FareRule(
        source=f"rules:{row.key}",
        days=read_weekdays(row.days),
        times=read_hours(row.times),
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


def _index_taxes(rows: Iterable[models.Tax], digits: int) -> TaxTable:
    places: dict[str, list[TaxRow]] = defaultdict(list)
    taxes = []
    for row in rows:
        taxes.append(tax := tax_of(row, digits))
        for place in codes_in(row.airports) or [ANYWHERE]:
            places[place].append(tax)
    order = order_of_codes(taxes) if any(tax.on_codes for tax in taxes) else []
    days_after = {tax.last_day + timedelta(days=1) for tax in taxes if tax.last_day < date.max}
    return TaxTable(
        by_place=dict(places),
        destinations={place: {end for tax in due for end in tax.destinations} for place, due in places.items()},
        turning_days=sorted({date.min, *(tax.first_day for tax in taxes), *days_after}),
        code_order={code: position for position, code in enumerate(order)},
    )


def order_of_codes(taxes: Iterable[TaxRow]) -> list[str]:
    """Orders the tax codes so that each comes after those that it is charged on. Raises CycleError."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for tax in taxes:
        sorter.add(tax.code, *sorted(tax.on_codes))
    return list(sorter.static_order())


def tax_of(row: models.Tax, digits: int) -> TaxRow:
    on = split_list(row.on)
    return TaxRow(
        source=f"taxes:{row.key}",
        code=code_of(row.code),
        tax_code=row.code,
        label=f"{row.name} ({row.code})" if row.name else f"Tax {row.code}",
        amount=0 if row.basis == PERCENT else to_minor(row.rate, digits),
        percent=row.rate if row.basis == PERCENT else None,
        passengers=_payers(row.passengers),
        destinations=codes_in(row.destinations),
        cabin=code_of(row.cabin),
        first_day=row.first_day or date.min,
        last_day=row.last_day or date.max,
        per_flight=row.basis == PER_FLIGHT,
        max_flights=row.max_flights,
        max_per_direction=_minor(row.max_per_direction, digits),
        max_per_ticket=_minor(row.max_per_ticket, digits),
        by_ticket=row.judged_by == TICKET,
        on_codes=frozenset(code_of(code) for code in on if code != EXTRAS),
        on_extras=EXTRAS in on,
        included=row.included,
        refundable=row.refundable,
    )


def index_places(rows: Iterable[models.Place]) -> PlaceNames:
    places = PlaceNames({}, {})
    for row in rows:
        places.zones[code_of(row.place)] = tuple(sorted(codes_in(row.zones)))
        if row.time_zone:
            places.time_zones[code_of(row.place)] = row.time_zone
    return places


def _index_passenger_types(rows: Iterable[models.Passenger]) -> dict[str, PassengerType]:
    return BUILT_IN | {row.type: PassengerType(row.type, row.counts_as, row.percent) for row in rows}


def _index_extras(rows: Iterable[models.Extra], digits: int) -> dict[str, ByMarket[ExtraRow]]:
    codes: dict[str, ByMarket[ExtraRow]] = {}
    for row in rows:
        market = code_of(row.origin), code_of(row.destination)
        codes.setdefault(row.code, {}).setdefault(market, []).append(extra_of(row, digits))
    return codes


def extra_of(row: models.Extra, digits: int) -> ExtraRow:
    return ExtraRow(
        source=f"extras:{row.key}",
        label=row.name or row.code.replace("_", " ").capitalize(),
        first_day=row.first_day or date.min,
        last_day=row.last_day or date.max,
        from_size=row.from_size,
        from_count=row.from_count or 1,
        amount=to_minor(row.amount, digits),
        per_size=_minor(row.per_size, digits),
        refundable=row.refundable,
    )


def index_refunds(rows: Iterable[models.Refund], digits: int) -> dict[str, list[RefundStep]]:
    rules: dict[str, list[RefundStep]] = {}
    for row in sorted(rows, key=attrgetter("from_hours"), reverse=True):
        step = RefundStep(f"refunds:{row.key}", row.from_hours, row.percent, _minor(row.fee, digits) or 0)
        rules.setdefault(fold(row.rule), []).append(step)
    return rules


def codes_in(places: str) -> frozenset[str]:
    return frozenset(map(code_of, split_list(places)))


@lru_cache(maxsize=256)
def _payers(passengers: str) -> frozenset[str]:
    return frozenset(split_list(passengers))


def _minor(amount: Decimal | None, digits: int) -> int | None:
    return None if amount is None else to_minor(amount, digits)
