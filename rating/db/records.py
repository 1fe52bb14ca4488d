from typing import Any, NoReturn

from django.db import models

from rating.db.guards import Guard

# For a record's foreign keys. What they point to is never deleted, and checking would lock its row for every insert.
UNCHECKED: dict[str, Any] = {"related_name": "+", "db_constraint": False, "db_index": False}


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
