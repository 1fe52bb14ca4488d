"""Telling a database or disk that is unavailable for now from a mistake in the program."""

import logging
from sqlite3 import SQLITE_ERROR

from django.db import Error, InterfaceError, OperationalError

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
