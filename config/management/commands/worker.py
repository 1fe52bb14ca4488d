import time
from typing import Any

from django.core.management import call_command
from django.db import Error, connection

from config.processes import die_with_parent
from rating.core.problems import RETRY_AFTER_SECONDS
from rating.db.outages import logged_outage
from rating.management.base import RatebookCommand
from rating.runs.housekeeping import start_housekeeping


class Command(RatebookCommand):
    help = "Run jobs and housekeeping, without a web server."

    def run(self, **options: Any) -> None:
        die_with_parent()
        start_housekeeping()
        while True:
            try:
                call_command("db_worker", interval=0.5, reload=False, startup_delay=False, verbosity=0)
                return
            except Error as error:
                if not logged_outage(error):
                    raise
            connection.close()
            time.sleep(RETRY_AFTER_SECONDS)
