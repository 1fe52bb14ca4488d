import threading
from typing import Any

from django.core.management import call_command

from config.processes import die_with_parent
from rating.jobs.housekeeping import keep_tidy
from rating.management.base import RatebookCommand


class Command(RatebookCommand):
    help = "Run jobs and housekeeping, without a web server."

    def run(self, **options: Any) -> None:
        die_with_parent()
        threading.Thread(target=keep_tidy, daemon=True).start()
        call_command("db_worker", interval=0.5, reload=False, startup_delay=False, verbosity=0)
