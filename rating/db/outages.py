"""Telling a database or disk that is unavailable for now from a mistake in the program."""

import logging
from collections.abc import Sequence
from sqlite3 import SQLITE_ERROR
from typing import Any

from django.db import Error, InterfaceError, OperationalError, connections

from rating.core.problems import Unavailable

logger = logging.getLogger("ratebook")
_PAST_A_LIMIT = "54"  # The class of PostgreSQL's SQLSTATE codes for a statement that exceeds a limit.
_READ_ONLY = "25006"  # The SQLSTATE of a write to a read-only server, as after a failover.


def is_database_outage(error: BaseException) -> bool:
    """Both databases raise OperationalError also for some statements that can never work."""
    state = getattr(error.__cause__, "sqlstate", None) or ""
    if state.startswith(_PAST_A_LIMIT) or getattr(error.__cause__, "sqlite_errorcode", None) == SQLITE_ERROR:
        return False
    return isinstance(error, OperationalError | InterfaceError) or (isinstance(error, Error) and state == _READ_ONLY)


def logged_outage(error: BaseException) -> Unavailable | None:
    """If the error is an outage of the database or disk, logs it and returns the problem to show the user."""
    if is_database_outage(error):
        logger.error("The database is unavailable: %s", error)
        return Unavailable("The database is unavailable, so the request was not completed. Try again shortly.")
    if isinstance(error, OSError):
        logger.error("The disk is unavailable", exc_info=error)
        return Unavailable("The server cannot write to its disk, so the request was not completed. Try again shortly.")
    return None


def first_read(sql: str, parameters: Sequence[Any]) -> Any:
    """Runs a request's first query and returns one row. If the kept connection has died, it reconnects and retries.

    Django's health check would do the same job, but at the cost of a round trip in every request.
    """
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
