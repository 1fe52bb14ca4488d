import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder

from rating.access.models import ApiKey
from rating.books.models import Book
from rating.db.bulk import chunked, column_list, insert_rows
from rating.db.guards import create_guards, drop_guards
from rating.management.base import RatebookCommand
from rating.runs.models import Run


class Command(RatebookCommand):
    help = "Fill a newly migrated PostgreSQL database with everything in a SQLite file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a file written by 'ratebook backup'")

    def run(self, **options: Any) -> None:
        if connection.vendor != "postgresql":
            raise CommandError("Set DATABASE_URL to the PostgreSQL database that is to be filled.")
        if any(model._default_manager.exists() for model in (Book, User, ApiKey)):
            raise CommandError("That database already has books, users or keys. Use a new one.")
        try:
            with closing(sqlite3.connect(f"{options['path'].resolve().as_uri()}?mode=ro", uri=True)) as source:
                source.execute("BEGIN")
                if set(source.execute("SELECT app, name FROM django_migrations")) != set(
                    MigrationRecorder(connection).applied_migrations()
                ):
                    raise CommandError("The file is from another release. Run 'ratebook migrate' on it first.")
                rows = self._copy(source)
        except sqlite3.Error as error:
            raise CommandError(f"{options['path']} cannot be read as a Ratebook database: {error}") from None
        self.stdout.write(f"Copied {rows:,} rows. Now run 'ratebook verify'.")

    @transaction.atomic
    def _copy(self, source: sqlite3.Connection) -> int:
        # dumpdata would cut times to milliseconds, and loaddata would be refused by the triggers.
        models = [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]
        count = 0
        drop_guards()
        tables = [model._meta.db_table for model in models]
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
        # Runs stay behind with their files, which are in the old data folder.
        for model in (model for model in models if model is not Run):
            columns = tuple(str(field.column) for field in model._meta.local_concrete_fields)
            for chunk in chunked(source.execute(f'SELECT {column_list(columns)} FROM "{model._meta.db_table}"'), 5_000):
                # As text, PostgreSQL reads each of SQLite's values into its column's own type.
                insert_rows(
                    model, columns, [[value if value is None else str(value) for value in row] for row in chunk]
                )
                count += len(chunk)
        connection.check_constraints()
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
        create_guards()
        return count
