"""Triggers that refuse to change records and published rates.

They are generated from the models around every `migrate`: SQLite drops a table's triggers when it rebuilds the table.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db import connection, transaction

from rating.books.models import Book, Version
from rating.db.records import Record
from rating.tables.models import RateRow, RowSet

_PREFIX = "guard_"
_MESSAGE = "Ratebook never changes or deletes records and published rates"
_POSTGRES_FUNCTIONS = f"""
CREATE OR REPLACE FUNCTION guard_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_MESSAGE}'; END $$;
CREATE OR REPLACE FUNCTION guard_refuse_sealed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT 1 FROM rating_rowset WHERE digest <> '' AND id IN (SELECT DISTINCT row_set_id FROM touched))
  THEN RAISE integrity_constraint_violation USING MESSAGE = '{_MESSAGE}'; END IF;
  RETURN NULL;
END $$;
"""


@dataclass(frozen=True)
class Guard:
    table: str
    event: str
    when: str = ""  # A condition on OLD and NEW.
    sealed: str = ""  # OLD or NEW: refuse if that row belongs to a sealed set.

    @property
    def name(self) -> str:
        return f"{_PREFIX}{self.table}_{self.event}{self.sealed and '_'}{self.sealed}".lower()

    def sqlite(self) -> str:
        sealed = self.sealed and f"(SELECT digest FROM rating_rowset WHERE id = {self.sealed}.row_set_id) <> ''"
        condition = (sealed or self.when or "1").replace("IS DISTINCT FROM", "IS NOT")
        return (
            f"CREATE TRIGGER {self.name} BEFORE {self.event} ON {self.table} WHEN {condition} "
            f"BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END"
        )

    def postgresql(self) -> str:
        if self.sealed:
            # Once a statement, so that loading a million rows is not a million look-ups.
            return (
                f"CREATE TRIGGER {self.name} AFTER {self.event} ON {self.table} "
                f"REFERENCING {self.sealed} TABLE AS touched FOR EACH STATEMENT EXECUTE FUNCTION guard_refuse_sealed()"
            )
        each = "STATEMENT" if self.event == "TRUNCATE" else f"ROW WHEN ({self.when or 'true'})"
        return (
            f"CREATE TRIGGER {self.name} BEFORE {self.event} ON {self.table} "
            f"FOR EACH {each} EXECUTE FUNCTION guard_refuse()"
        )


def _changed(columns: list[str]) -> str:
    return " OR ".join(f'OLD."{column}" IS DISTINCT FROM NEW."{column}"' for column in columns)


def _conditions(model: Any) -> list[dict[str, str]]:
    if issubclass(model, Record):
        return [{"event": "UPDATE"}, {"event": "DELETE"}]
    if issubclass(model, RateRow):
        sides = ("INSERT", "NEW"), ("UPDATE", "NEW"), ("UPDATE", "OLD"), ("DELETE", "OLD")
        return [{"event": event, "sealed": side} for event, side in sides]
    if model is RowSet:
        return [{"event": event, "when": "OLD.digest <> ''"} for event in ("UPDATE", "DELETE")]
    if model is Version:
        fixed = [field.column for field in model._meta.fields if not field.name.startswith("withdrawn")]
        not_withdrawable = "OLD.withdrawn_at IS NOT NULL OR NEW.withdrawn_at >= OLD.effective_at"
        altered = f"OLD.number IS NOT NULL AND ({not_withdrawable} OR {_changed(fixed)})"
        return [{"event": "UPDATE", "when": altered}, {"event": "DELETE", "when": "OLD.number IS NOT NULL"}]
    if model is Book:
        identity = _changed(["kind", "code", "currency", "time_zone"])
        return [{"event": "UPDATE", "when": f"OLD.currency <> '' AND ({identity})"}]
    return []


def _guards() -> Iterator[Guard]:
    present = connection.introspection.table_names()
    for model in apps.get_models():
        table = model._meta.db_table
        if table in present and not model._meta.proxy and (conditions := _conditions(model)):
            yield from (Guard(table, **condition) for condition in conditions)
            if connection.vendor == "postgresql":
                yield Guard(table, "TRUNCATE")


def _installed() -> list[tuple[str, str, bool]]:
    """Each guard's name and table, and whether it is switched on."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name, tbl_name, 1 FROM sqlite_master WHERE type = 'trigger'")
        else:
            cursor.execute(
                "SELECT tgname, tgrelid::regclass::text, tgenabled <> 'D' FROM pg_trigger "
                "WHERE pg_table_is_visible(tgrelid)"
            )
        return [trigger for trigger in cursor.fetchall() if trigger[0].startswith(_PREFIX)]


def missing_guards() -> list[str]:
    working = {name for name, _, enabled in _installed() if enabled}
    return [guard.name for guard in _guards() if guard.name not in working]


def drop_guards() -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        for name, table, _ in _installed():
            cursor.execute(f"DROP TRIGGER {name}" + ("" if connection.vendor == "sqlite" else f" ON {table}"))


def create_guards() -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        drop_guards()
        if connection.vendor == "postgresql":
            for function in _POSTGRES_FUNCTIONS.split("$$;")[:-1]:
                cursor.execute(f"{function}$$")
        for guard in _guards():
            cursor.execute(guard.sqlite() if connection.vendor == "sqlite" else guard.postgresql())
