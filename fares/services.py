"""Between the stored book and the calculator."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache

from msgspec.structs import replace

from fares.airports import airport_zone
from fares.calculator.departures import Departure
from fares.calculator.periods import read_month_day, read_spans, read_weekdays
from fares.calculator.pricing import calendar
from fares.calculator.requests import (
    PASSENGER_TYPES,
    FaresCalendar,
    FaresCalendarRequest,
    FaresFacts,
    FaresOutbound,
    FaresPrice,
    FaresRequest,
)
from fares.calculator.rules import NO_RULE, Rule
from fares.calculator.tariff import (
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
from rating.books.content import Content
from rating.books.tables import Row
from rating.history.rater import Rater
from rating.money import to_minor
from rating.names import fold, split_list
from rating.quotes import Facts
from rating.times import FIRST_YEAR, LAST_YEAR, parse_when


def load_tariff(content: Content) -> Tariff:
    digits = content.context.digits
    return Tariff(
        fares=content.indexed("fares", _index_fares, digits),
        surcharges=content.indexed("surcharges", _index_surcharges, digits),
        rules=content.indexed("rules", _index_rules, digits),
        taxes=content.indexed("taxes", _index_taxes, digits),
        rounding=to_minor(content.settings.fare_rounding, digits),
        digits=digits,
        zone=content.settings.time_zone,
    )


def _index_fares(rows: Iterable[Row], digits: int) -> ByMarket[Fare]:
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


def _index_surcharges(rows: Iterable[Row], digits: int) -> ByMarket[Surcharge]:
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


def _index_rules(rows: Iterable[Row], digits: int) -> dict[str, Rule]:
    return {"": NO_RULE} | {fold(row.rule): rule_of(row, digits) for row in rows}


def rule_of(row: Row, digits: int) -> Rule:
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


def _index_taxes(rows: Iterable[Row], digits: int) -> dict[str, list[Tax]]:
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


def look_up(tariff: Tariff, request: FaresRequest, time: Facts) -> FaresFacts:
    """The zones are stored with the calculation, because a later airport list may give others."""
    zones = {direction: airport_zone(flight.origin) or tariff.zone for direction, flight in request.flights().items()}
    return FaresFacts(at=time.at, day=time.day, bare_date=time.bare_date, zones=zones)


def shift(request: FaresRequest, by: timedelta) -> FaresRequest:
    moved = {direction: _moved(flight, by) for direction, flight in request.flights().items()}
    return replace(request, **{name: replace(getattr(request, name), departs=when) for name, when in moved.items()})


def _moved(flight: FaresOutbound, by: timedelta) -> str:
    """By the airport's clock, so that a late flight does not slip into the next day when summer time starts."""
    zone = airport_zone(flight.origin)
    when = (Departure.of(flight.departs, zone).when if zone else parse_when(flight.departs, "departs")) + by
    if zone and isinstance(when, datetime):
        when = when.replace(tzinfo=None)
    return when.isoformat() if FIRST_YEAR <= when.year <= LAST_YEAR else flight.departs


def price_calendar(rater: Rater, request: FaresCalendarRequest) -> FaresCalendar:
    """The rater applies the caller's limits, as for a quote. Nothing is stored."""
    timeline, time, _ = rater.resolve(request)
    version = timeline.require(time.at)
    tariff = rater.tables(version)
    prices = [
        FaresPrice(
            cell.outbound.day, cell.inbound.day if cell.inbound else None, cell.ticket.total if cell.ticket else None
        )
        for row in calendar(tariff, request, look_up(tariff, request, time), request.days)
        for cell in row
    ]
    return FaresCalendar(
        book=timeline.book.code, version=version.number, currency=timeline.book.currency, prices=prices
    )
