from collections.abc import Sequence
from typing import Any

from django.db import InterfaceError, OperationalError, connections


def first_read(sql: str, parameters: Sequence[Any]) -> Any:
    """A request's first row, read again if the kept connection has died. A health check would cost every request."""
    connection = connections["default"]
    was_open = connection.connection is not None
    try:
        with connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return cursor.fetchone()
    except (OperationalError, InterfaceError):
        if not was_open or connection.in_atomic_block or connection.is_usable():
            raise
    connection.close()
    return first_read(sql, parameters)
