import io
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from freight.models import Lane
from rating.core.ids import day_of, first_id, ids_at
from rating.db.guards import create_guards, drop_guards
from rating.history.totals import add_up_history, daily_totals
from rating.models import Book, Calculation, DailyTotal, RowSet, SettingRow, Version
from tests.support import price, shipment

TAMPERING = {
    "change a rate": lambda: Lane.objects.update(minimum=1),
    "delete a rate": lambda: Lane.objects.all().delete(),
    "add a row": lambda: SettingRow.objects.create(row_set_id=SettingRow.objects.first().row_set_id, key="x"),
    "move a rate out": lambda: Lane.objects.update(row_set=RowSet.objects.create()),
    "unseal a set": lambda: RowSet.objects.update(digest=""),
    "move a version": lambda: Version.objects.update(effective_at=timezone.now()),
    "withdraw a version in force": lambda: Version.objects.update(withdrawn_at=timezone.now()),
    "make a version a draft": lambda: Version.objects.update(number=None),
    "delete a version": lambda: connection.cursor().execute("DELETE FROM rating_version"),
    "change the currency": lambda: Book.objects.update(currency="EUR"),
    "change a calculation": lambda: Calculation.objects.update(total=1),
    "delete a calculation": lambda: Calculation.objects.all().delete(),
    "delete the log": lambda: connection.cursor().execute("DELETE FROM rating_change"),
}


@pytest.mark.parametrize("tamper", TAMPERING.values(), ids=TAMPERING)
def test_the_database_refuses_to_alter_the_record(api, tariff, tamper):
    price(api)
    with pytest.raises(DatabaseError, match="never changes"), transaction.atomic():
        tamper()


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no TRUNCATE.")
@pytest.mark.parametrize("table", ["rating_calculation", "freight_lane"])
def test_postgresql_refuses_to_truncate(db, table):
    with pytest.raises(DatabaseError, match="never changes"), transaction.atomic():
        connection.cursor().execute(f"TRUNCATE {table}")


def verified():
    said = io.StringIO()
    try:
        call_command("verify", stdout=said)
    except CommandError:
        return said.getvalue()
    return None


@pytest.mark.parametrize(
    ("tamper", "words"),
    [
        (lambda: Lane.objects.filter(key="276/327").update(minimum=1), "freight/acme version 1"),
        (lambda: Calculation.objects.exclude(total=None).update(total=1), "differs"),
        (lambda: Calculation.objects.exclude(total=None).update(result='{"total":4000,"lines":[]}'), "differs"),
        (lambda: Calculation.objects.update(request="{}"), "cannot be replayed"),
        (lambda: Calculation.objects.update(reference="other"), "another reference"),
    ],
)
def test_verify_finds_what_was_altered_behind_the_triggers(api, tariff, tamper, words):
    for request in (shipment(), shipment(destination="999"), shipment(at="1999-01-01")):
        api.post("freight/quotes/", request)
    assert verified() is None
    connection.check_constraints()
    drop_guards()
    tamper()
    connection.check_constraints()
    create_guards()
    assert words in verified()


def test_verify_finds_missing_triggers(db):
    drop_guards()
    assert "is missing" in verified()


@given(st.datetimes(datetime(1971, 1, 1), datetime(2999, 1, 1), timezones=st.just(UTC)))
def test_ids_sort_by_time_to_the_microsecond(at):
    made = next(ids_at(at))
    assert first_id(at).hex <= made < first_id(at + timedelta(microseconds=1)).hex
    assert day_of(made) == at.date()


def test_daily_totals_count_each_calculation_once_before_and_after_it_is_added_up(api, tariff):
    today = timezone.now().date()
    price(api)
    api.post("freight/quotes/", shipment(destination="999"))
    add_up_history(timezone.now() + timedelta(hours=1))
    price(api, destination="327")
    totals, complete = daily_totals(today)
    assert (DailyTotal.objects.get().rated, complete) == (1, True)
    assert vars(totals[tariff.book_id, today]) == {"rated": 2, "refused": 1, "value": 9000}
