"""Tidying that the job worker does on the side. No price or balance waits for any of it."""

import logging
import time
from datetime import datetime
from importlib import import_module
from typing import NoReturn

from django.conf import settings
from django.db import connection
from django.utils import timezone

from rating.books.storage import sweep
from rating.history.totals import add_up_history
from rating.jobs.runner import fail_dead_jobs, forget_old_jobs

EVERY_SECONDS = 60
logger = logging.getLogger("ratebook")


def tidy(now: datetime) -> None:
    fail_dead_jobs(now)
    forget_old_jobs(now)
    sweep(now)
    add_up_history(now)
    import_module(settings.SESSION_ENGINE).SessionStore.clear_expired()


def keep_tidy() -> NoReturn:
    while True:
        time.sleep(EVERY_SECONDS)
        try:
            tidy(timezone.now())
        except Exception:
            logger.exception("Housekeeping failed, and will be tried again")
        finally:
            connection.close()
