"""Each kind of record is deleted, altered and reordered behind the triggers, and `verify` names it."""

from datetime import UTC, date, datetime, timedelta
from unittest.mock import Mock

import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from fares.models import KeptZone
from loyalty.ledger.periods import close_period
from loyalty.models import Assignment, Entry, Member, Redating
from rating.books import publication
from rating.core.callers import COMMAND_LINE
from rating.models import Calculation, Change, Checkpoint, Version
from rating.seals.series import RecordRange, all_series
from rating.seals.verify import verify_seals
from tests.loyalty.shop import Shop
from tests.rating.seals.support import behind_the_triggers, differences, seal
from tests.support import lanes, price, shipment

# How `verify` names each series. It is written out, so that a new one cannot go untested.
NAMES = {
    "books": "Book",
    "row sets": "Row set",
    "publications": "Publication",
    "withdrawals": "Withdrawal",
    "rating_calculation": "Calculation",
    "rating_change": "Change log entry",
    "rating_changedrows": "List of changed rows",
    "loyalty_member": "Loyalty member",
    "loyalty_entry": "Loyalty entry",
    "loyalty_redating": "Loyalty redating",
    "loyalty_assignment": "Loyalty assignment",
    "loyalty_closing": "Loyalty closing",
    "fares_keptzone": "Fares kept zone",
}


def schedule(api, year):
    api.publish("freight", "acme", lanes(f"276,326,0,{year},36"), effective=f"{year}-01-01", force="true")
    return Version.objects.get(effective_at__year=year)


@pytest.fixture
def history(api, tariff):
    """At least two of every kind of record, sealed. Gives the head."""
    price(api, reference="Zoë's")
    api.post("freight/quotes/", shipment(destination="999"))
    for year in (2090, 2091):
        publication.withdraw(schedule(api, year), COMMAND_LINE, reason="Too dear.")
    shop, now = Shop(api).publish(), timezone.now()
    for day, member in enumerate(("ann", "bob"), 1):
        assert shop.order(f"2020-01-0{day}T12:00:00", 1000 * day, member)["status"] == 201
        Assignment.objects.create(
            member=Member.objects.get(code=member), day=now.date(), tier="gold", reason="Goodwill"
        )
        close_period(shop.book, date(2019, 1, day), by=COMMAND_LINE, now=now)
    Redating.objects.bulk_create(
        Redating(entry=one, posted_at=one.posted_at, day=one.day) for one in Entry.objects.all()
    )
    KeptZone.objects.bulk_create(KeptZone(name=name, rules=name) for name in ("Etc/a", "Etc/B"))
    return seal()


def found_after(*statements):
    """What `verify` lists after that SQL, which is then undone."""
    with transaction.atomic():
        with behind_the_triggers() as run:
            for statement in statements:
                run(*statement)
        said = differences().strip()
        transaction.set_rollback(True)
    return said


def place(name):
    """The series, its table and id column, and its two lowest ids."""
    series = all_series()[name]
    ids = [row[0] for row in series.rows(RecordRange(), 2)]
    assert len(ids) == 2, name
    return series, series.model._meta.db_table, series.columns[0], *ids


def naming(name, pk):
    series = all_series()[name]
    return NAMES[name] + series.name_of(series.key_of(pk)).removeprefix(series.noun)


def says(found, name, pk, fate):
    return any(line.startswith(f"{naming(name, pk)} ") and fate in line for line in found.splitlines())


def test_every_series_is_tested_and_untouched_history_passes(history):
    assert set(all_series()) == set(NAMES)
    assert differences("--head", history) == ""


def test_each_kind_of_record_is_missed_when_deleted(history):
    for name in NAMES:
        _, table, column, first, second = place(name)
        found = found_after((f"DELETE FROM {table} WHERE {column} = %s", [first]))
        assert says(found, name, first, "is missing"), (name, found)
        assert not says(found, name, second, ""), (name, found)


def test_each_kind_of_record_shows_when_two_change_places(history):
    for name in NAMES:
        _, table, column, first, second = place(name)
        spare = 10**9 if isinstance(first, int) else "f" * 32
        move = f"UPDATE {table} SET {column} = %s WHERE {column} = %s"
        found = found_after((move, [spare, first]), (move, [first, second]), (move, [second, spare]))
        assert says(found, name, first, "was altered"), (name, found)
        assert says(found, name, second, "was altered"), (name, found)


def another(field, value):
    """The least change to a value."""
    kind = getattr(field, "target_field", field).get_internal_type()
    if kind == "DateTimeField":
        return (value or datetime(2020, 1, 1, tzinfo=UTC)) + timedelta(microseconds=-1 if field.name == "at" else 1)
    if kind == "DateField":
        return (value or date(2020, 1, 1)) - timedelta(1)
    others = {"BooleanField": lambda: not value, "JSONField": lambda: [value], "UUIDField": lambda: "f" * 32}
    if kind in others:
        return others[kind]()
    return (value or 0) + 100 if "Integer" in kind or "Auto" in kind else f"{(value or '')[:-1]}~"


@pytest.mark.parametrize("name", NAMES)
def test_each_column_of_each_kind_of_record_shows_when_altered(history, name):
    series, _, _, first, _ = place(name)
    record = series.model._default_manager.filter(pk=first)
    fields = [field for field in series.model._meta.fields if field.column in series.columns[1:]]
    for field in fields:
        with transaction.atomic():
            with behind_the_triggers():
                record.update(**{field.attname: another(field, getattr(record.get(), field.attname))})
            assert says("\n".join(verify_seals()), name, first, "was altered"), field
            transaction.set_rollback(True)


def test_the_command_names_a_deleted_calculation_a_changed_caller_and_a_moved_version(history, tariff):
    gone, changed = Calculation.objects.order_by("id")[:2]
    with behind_the_triggers() as run:
        run("DELETE FROM rating_calculation WHERE id = %s", [gone.pk.hex])
        Calculation.objects.filter(pk=changed.pk).update(caller="someone else")
        Version.objects.filter(pk=tariff.pk).update(effective_at=tariff.effective_at - timedelta(1))
    found = differences()
    assert f"Calculation {gone.pk} is missing" in found
    assert f"Calculation {changed.pk} was altered" in found
    assert f"Publication {tariff.pk} (freight/acme version 1) was altered" in found
    seal()
    assert differences() == found


def test_a_withdrawal_after_sealing_is_no_tampering_unless_unlogged_or_undone(api, tariff):
    honest, silent = schedule(api, 2090), schedule(api, 2091)
    head = seal()
    publication.withdraw(honest, COMMAND_LINE, reason="Too dear.")
    assert differences("--head", head) == ""
    seal()
    with behind_the_triggers():
        Version.objects.filter(pk=honest.pk).update(withdrawn_at=None, withdrawn_by="")
        Version.objects.filter(pk=silent.pk).update(withdrawn_at=timezone.now())
    found = differences()
    assert f"Withdrawal {honest.pk} (freight/acme version 2) is missing" in found
    assert "no entry for the withdrawal of freight/acme version 3" in found


def test_checkpoints_show_when_deleted_altered_or_reordered(history):
    move = "UPDATE rating_checkpoint SET number = %s WHERE number = %s"
    assert found_after(("DELETE FROM rating_checkpoint WHERE number = 1",)) == "Checkpoint 1 is missing."
    assert found_after(("DELETE FROM rating_checkpoint WHERE number IN (2, 3)",)) == "Checkpoints 2 to 3 are missing."
    assert "Checkpoint 2 was altered." in found_after((move, [99, 2]), (move, [2, 3]), (move, [3, 99]))
    for change in ("records = '{}'", "records = 'x'", "count = 0", "at = '2020-01-01 00:00:00'", "columns = '[]'"):
        assert found_after((f"UPDATE rating_checkpoint SET {change} WHERE number = 2",)) == "Checkpoint 2 was altered."


def test_a_checkpoint_that_was_hashed_again_breaks_the_chain(history):
    forged = Checkpoint.objects.get(number=2)
    forged.at -= timedelta(1)
    with behind_the_triggers():
        Checkpoint.objects.filter(number=2).update(at=forged.at, hash=forged.computed_hash())
    assert differences() == "Checkpoint 3 does not follow from the one before it.\n"


@pytest.mark.parametrize("is_sealed_again", [False, True], ids=["shortened", "rewritten"])
def test_only_a_kept_head_shows_a_chain_that_was_made_to_agree(api, tariff, is_sealed_again):
    early = seal()
    price(api), price(api)
    kept = seal()
    with behind_the_triggers() as run:
        run("DELETE FROM rating_calculation WHERE id = %s", [Calculation.objects.first().pk.hex])
        run("DELETE FROM rating_checkpoint WHERE hash = %s", [kept])
    if is_sealed_again:
        seal()
    assert differences() == differences("--head", early.upper()) == ""
    assert f"No checkpoint has the hash {kept}" in differences("--head", early, "--head", kept)


def test_a_mistyped_head_is_not_called_tampering(db):
    with pytest.raises(CommandError, match="64 hexadecimal digits"):
        call_command("verify", "--head", "abc")
    assert differences("--head", seal()) == ""


def test_the_database_refuses_to_alter_checkpoints(history):
    for statement in ("DELETE FROM rating_checkpoint", "UPDATE rating_checkpoint SET count = 0"):
        with pytest.raises(DatabaseError, match="never changes"), transaction.atomic():
            connection.cursor().execute(statement)


def test_json_is_sealed_by_its_values_and_not_its_spelling(db):
    change = Change.objects.create(actor="a", action="imported", after={"b": 1e22, "a": [1.5, 10**30, "é"]})
    seal()
    respelt = '{"a":[1.50, 1000000000000000000000000000000, "é"],"b":10000000000000000000000}'
    assert found_after(("UPDATE rating_change SET after = %s WHERE id = %s", [respelt, change.pk])) == ""


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL would round it.")
def test_a_version_that_is_no_whole_number_is_reported(history):
    assert ".5 as its version" in found_after(("UPDATE rating_calculation SET version_id = version_id + 0.5",))


def test_ctrl_c_ends_a_check_with_a_message(db, monkeypatch):
    monkeypatch.setattr("rating.pricing.verify.missing_guards", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(CommandError, match="Interrupted"):
        call_command("verify")
