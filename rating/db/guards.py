"""Records, and the triggers that refuse to change them or published rates.

The triggers are generated from the models around every `migrate`: SQLite drops a table's when it rebuilds the table.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from django.apps import apps
from django.db import connection, models, transaction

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
# Options for a record's foreign keys. Their targets are never deleted, and a constraint would lock the target's row at
# every insert.
UNCHECKED: dict[str, Any] = {"related_name": "+", "db_constraint": False, "db_index": False}


@dataclass(frozen=True)
class Guard:
    """A trigger that refuses a change. A model lists its guards in a class method named `guards`."""

    event: str
    when: str = ""  # A condition on OLD and NEW.
    sealed: str = ""  # OLD or NEW: refuse if that row belongs to a sealed set.
    table: str = ""

    @property
    def name(self) -> str:
        suffix = f"_{self.sealed}" if self.sealed else ""
        return f"{_PREFIX}{self.table}_{self.event}{suffix}".lower()

    def sqlite(self) -> str:
        sealed = self.sealed and f"(SELECT digest FROM rating_rowset WHERE id = {self.sealed}.row_set_id) <> ''"
        condition = (sealed or self.when or "1").replace("IS DISTINCT FROM", "IS NOT")
        return (
            f"CREATE TRIGGER {self.name} BEFORE {self.event} ON {self.table} WHEN {condition} "
            f"BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END"
        )

    def postgresql(self) -> str:
        if self.sealed:
            # This runs once for each statement, so that loading a million rows is not a million look-ups.
            return (
                f"CREATE TRIGGER {self.name} AFTER {self.event} ON {self.table} "
                f"REFERENCING {self.sealed} TABLE AS touched FOR EACH STATEMENT EXECUTE FUNCTION guard_refuse_sealed()"
            )
        each = "STATEMENT" if self.event == "TRUNCATE" else f"ROW WHEN ({self.when or 'true'})"
        return (
            f"CREATE TRIGGER {self.name} BEFORE {self.event} ON {self.table} "
            f"FOR EACH {each} EXECUTE FUNCTION guard_refuse()"
        )


def any_changed(columns: list[str]) -> str:
    """Returns a Guard's condition that is true if an update changes any of these columns."""
    return " OR ".join(f'OLD."{column}" IS DISTINCT FROM NEW."{column}"' for column in columns)


def _guards() -> Iterator[Guard]:
    present = connection.introspection.table_names()
    for model in apps.get_models():
        table = model._meta.db_table
        if table in present and not model._meta.proxy and hasattr(model, "guards"):
            yield from (replace(guard, table=table) for guard in model.guards())
            if connection.vendor == "postgresql":
                yield Guard("TRUNCATE", table=table)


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


class Immutable(Exception):
    """Code tried to change what is on record."""


class Record(models.Model):
    """A row that is only ever added. Every subclass gets triggers that refuse the rest (see guards.py)."""

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise Immutable(f"A stored {self._meta.verbose_name} never changes.")
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise Immutable(f"A stored {self._meta.verbose_name} is never deleted.")

    @classmethod
    def guards(cls) -> list[Guard]:
        return [Guard("UPDATE"), Guard("DELETE")]
