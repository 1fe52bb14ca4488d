"""The diesel price that a pickup is rated with."""

from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.db import connections

from freight.calculator.rates import Tariff
from freight.calculator.types import FreightFacts, FreightRequest
from freight.models import DieselPrice
from rating.core.quotes import Facts
from rating.kinds import Lookup

_LATEST = f'SELECT "date", price FROM {DieselPrice._meta.db_table} WHERE "date" <= %s ORDER BY "date" DESC LIMIT 1'
_PRICE: Any = DieselPrice._meta.get_field("price")


def latest_price(by: date) -> tuple[date, Decimal] | None:
    # Every quote with fuel asks this, and the ORM takes several times as long as the query.
    with connections["default"].cursor() as cursor:
        cursor.execute(_LATEST, [by])
        found = cursor.fetchone()
    return (found[0], _PRICE.from_db_value(found[1])) if found else None


def look_up_facts(tariff: Tariff, request: FreightRequest, time: Facts, lookup: Lookup) -> FreightFacts:
    facts = FreightFacts(at=time.at, day=time.day, bare_date=time.bare_date)
    if request.diesel_price is None and tariff.fuel.needs_price:
        by = time.day - timedelta(days=tariff.fuel.lag_days)
        if ("diesel", by) not in lookup.memo:
            lookup.memo["diesel", by] = latest_price(by)
        if found := lookup.memo["diesel", by]:
            facts.diesel_date, facts.diesel_price = found
            today = lookup.now.astimezone(tariff.time_zone).date()
            facts.today = today if today < time.day else None
    return facts
