"""The diesel price that a pickup is rated with."""

from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.db import connections

from freight.calculator import customer_of
from freight.calculator.rates import NATIONAL, FuelScale, Tariff
from freight.calculator.types import FreightFacts, FreightRequest
from freight.calculator.units import IMPERIAL
from freight.models import DieselPrice
from rating.core.quotes import Facts
from rating.kinds import Lookup

_LATEST = f"""
SELECT "date", price FROM {DieselPrice._meta.db_table} WHERE series = %s AND "date" <= %s ORDER BY "date" DESC LIMIT 1
"""
_PRICE: Any = DieselPrice._meta.get_field("price")


def latest_price(series: str, by: date) -> tuple[date, Decimal] | None:
    # Every quote with fuel asks this, and the ORM takes several times as long as the query.
    with connections["default"].cursor() as cursor:
        cursor.execute(_LATEST, [series, by])
        found = cursor.fetchone()
    return (found[0], _PRICE.from_db_value(found[1])) if found else None


def weekly_price(scale: FuelScale, pickup: date, lookup: Lookup) -> tuple[date, Decimal] | None:
    key = ("diesel", scale.series, scale.lag_days, pickup)
    return lookup.once(key, lambda: latest_price(scale.series, pickup - timedelta(days=scale.lag_days)))


def look_up_facts(tariff: Tariff, request: FreightRequest, time: Facts, lookup: Lookup) -> FreightFacts:
    facts = FreightFacts(at=time.at, day=time.day, bare_date=time.bare_date)
    if tariff.units is not IMPERIAL:
        facts.units = tariff.units.name
    contract = tariff.contract_of(customer_of(request), time.day) if request.customer else tariff.general
    fuel = contract.fuel if contract and request.diesel_price is None else None
    found = weekly_price(fuel, time.day, lookup) if fuel and fuel.needs_price else None
    if fuel and found:
        facts.diesel_series = None if fuel.series == NATIONAL else fuel.series
        facts.diesel_date, facts.diesel_price = found
        today = lookup.now.astimezone(tariff.time_zone).date()
        facts.today = today if today < time.day else None
    return facts
