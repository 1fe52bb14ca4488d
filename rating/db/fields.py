from decimal import Decimal
from typing import Any, TypeVar

from django.db import models

from rating.core.money import format_number

SetT = TypeVar("SetT", contravariant=True)
GetT = TypeVar("GetT", covariant=True)


class ExactField(models.Field[SetT, GetT]):
    """A Decimal kept as a scaled integer, because SQLite would keep a DecimalField as a float."""

    _pyi_private_set_type: Decimal | int
    _pyi_private_get_type: Decimal

    def __init__(self, *args: Any, places: int = 4, **kwargs: Any) -> None:
        self.places = places
        super().__init__(*args, **kwargs)

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        return name, path, args, kwargs | {"places": self.places}

    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def to_python(self, value: Any) -> Decimal | None:
        return None if value is None else Decimal(value)

    def from_db_value(self, value: int | None, *_context: Any) -> Decimal | None:
        return None if value is None else Decimal(format_number(Decimal(value).scaleb(-self.places)))

    def get_prep_value(self, value: Any) -> int | None:
        if value is None:
            return None
        scaled = Decimal(value).scaleb(self.places)
        if scaled != int(scaled):
            raise ValueError(f"{self.name} holds {self.places} decimals, not {value}.")
        return int(scaled)


class KeyField(models.Field[SetT, GetT]):
    """Text that every database sorts by code point, so that a range of it is a prefix search."""

    _pyi_private_set_type: str
    _pyi_private_get_type: str

    def db_type(self, connection: Any) -> str:
        return 'text COLLATE "C"' if connection.vendor == "postgresql" else "text"
