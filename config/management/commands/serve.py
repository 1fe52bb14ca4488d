import os
import socket
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import connection

from config.processes import supervise
from rating.db.guards import missing_guards
from rating.db.schema import missing_columns
from rating.management.base import RatebookCommand


class Command(RatebookCommand):
    help = "Run the web server and the job worker. SIGTERM stops both."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=2, help="web server processes (default 2)")

    def run(self, **options: Any) -> None:
        if options["workers"] < 1:
            raise CommandError("--workers must be 1 or more.")
        self.check()
        if missing := missing_columns():
            raise CommandError(
                f"The database lacks {', '.join(missing[:5])}. Run 'ratebook makemigrations' and 'migrate'."
            )
        if missing := missing_guards():
            raise CommandError(f"{len(missing)} triggers that guard the records are missing. Run 'ratebook migrate'.")
        address = free_address(options["host"], options["port"])
        connection.close()
        os.environ["RATEBOOK_ALLOWED_HOSTS"] = f"{options['host']},{os.environ.get('RATEBOOK_ALLOWED_HOSTS', '')}"
        self.stdout.write(f"Serving on {options['host']}:{options['port']}. Ctrl+C stops it.")
        self.stdout.flush()
        if supervise(address, options["port"], options["workers"]):
            raise CommandError("The web server stopped.")


def free_address(host: str, port: int) -> str:
    """Checks that the port is free, because granian would silently share one that is in use."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return str(probe.getsockname()[0])
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error}. Choose another --port.") from None
