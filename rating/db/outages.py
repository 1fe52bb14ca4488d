"""Telling a database or disk that is unavailable for now from a mistake in the program."""

import logging
from collections.abc import Sequence
from sqlite3 import SQLITE_ERROR
from typing import Any

from django.db import Error, InterfaceError, OperationalError, connections

from rating.core.problems import Unavailable

logger = logging.getLogger("ratebook")
_PAST_A_LIMIT = "54"  # Classes of PostgreSQL's SQLSTATE.
_READ_ONLY = "25006"  # As after a failover.


def is_database_outage(error: BaseException) -> bool:
    """Both databases raise OperationalError also for some statements that can never work."""
    state = getattr(error.__cause__, "sqlstate", None) or ""
    if state.startswith(_PAST_A_LIMIT) or getattr(error.__cause__, "sqlite_errorcode", None) == SQLITE_ERROR:
        return False
    return isinstance(error, OperationalError | InterfaceError) or (isinstance(error, Error) and state == _READ_ONLY)


def logged_outage(error: BaseException) -> Unavailable | None:
    """What to tell the user, if it is one."""
    if is_database_outage(error):
        logger.error("The database is unavailable: %s", error)
        return Unavailable("The database is unavailable, so the request was not completed. Try again shortly.")
    if isinstance(error, OSError):
        logger.error("The disk is unavailable", exc_info=error)
        return Unavailable("The server cannot write to its disk, so the request was not completed. Try again shortly.")
    return None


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
