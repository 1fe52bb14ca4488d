"""What the job worker does on the side. No price or balance waits for any of it."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import datetime
from importlib import import_module
from typing import NoReturn

from django.conf import settings
from django.db import connection
from django.utils import timezone

from rating.books.storage import sweep
from rating.core.scratch import remove_abandoned_scratch
from rating.db.outages import logged_outage
from rating.history.totals import add_up_history
from rating.news.emails import tell_of_alerts
from rating.news.outbox import Dispatcher, forget_old_deliveries
from rating.runs.runner import fail_dead_runs, forget_old_runs
from rating.seals.sealing import Sealer

EVERY_SECONDS = 60
logger = logging.getLogger("ratebook")


def tidy(now: datetime) -> None:
    fail_dead_runs(now)
    forget_old_runs(now)
    remove_abandoned_scratch()
    sweep(now)
    add_up_history(now)
    import_module(settings.SESSION_ENGINE).SessionStore.clear_expired()
    forget_old_deliveries(now)
    tell_of_alerts(now)


def start_housekeeping() -> None:
    """Each chore has a thread, so that neither a job nor another chore holds it up."""
    chores: dict[str, tuple[Callable[[], None], float]] = {
        "Housekeeping": (lambda: tidy(timezone.now()), EVERY_SECONDS),
        "Sealing": (Sealer(), Sealer.EVERY_SECONDS),
        "Sending news": (Dispatcher(), Dispatcher.EVERY_SECONDS),
    }
    for name, (chore, seconds) in chores.items():
        threading.Thread(target=_repeat, args=(name, chore, seconds), daemon=True).start()


def _repeat(name: str, chore: Callable[[], None], seconds: float) -> NoReturn:
    while True:
        time.sleep(seconds)
        try:
            chore()
        except Exception as error:
            if not logged_outage(error):
                logger.exception("%s failed, and will be tried again", name)
            connection.close()
