import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import connection

from rating.management.base import RatebookCommand, replacing


class Command(RatebookCommand):
    help = "Take a consistent copy of the SQLite database, while it is in use."
    needs_migrations = False  # A backup is what comes before an upgrade.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path)

    def run(self, **options: Any) -> None:
        path = options["path"]
        if connection.vendor != "sqlite":
            raise CommandError("For PostgreSQL, use: pg_dump --format=custom --file=FILE DATABASE_URL")
        if path.exists():
            raise CommandError(f"{path} exists. Name a new file.")
        if "rating_book" not in connection.introspection.table_names():
            raise CommandError(f"{connection.settings_dict['NAME']} holds no Ratebook data. Check RATEBOOK_HOME.")
        with replacing(path) as file, connection.wrap_database_errors, closing(sqlite3.connect(file.name)) as copy:
            # In one step, so that it reads one snapshot. Writers carry on, as the database is in WAL mode.
            connection.connection.backup(copy)
        self.stdout.write(f"Wrote {path}.")
