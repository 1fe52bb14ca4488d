"""What Ratebook's commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import NotSupportedError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from rich.console import Console
from rich.progress import Progress

from rating.core.problems import Problem
from rating.core.scratch import scratch_folder
from rating.db.outages import is_database_outage
from rating.kinds import KINDS
from rating.sheets.cells import Unreadable


class RatebookCommand(BaseCommand):
    """Subclasses implement `run`. A Problem becomes a message and the exit status 1."""

    requires_system_checks: list[str] = []
    needs_migrations = True

    def run(self, **options: Any) -> None:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            if self.needs_migrations:
                executor = MigrationExecutor(connection)
                if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                    raise CommandError("The database is not set up for this release. Run 'ratebook migrate'.")
            self.run(**options)
        except Problem as problem:
            way_on = f" To go on all the same, use --{problem.option.replace('_', '-')}." if problem.option else ""
            lines = [f"{problem.detail}{way_on} [{problem.code}]", *problem.particulars()]
            raise CommandError("\n  ".join(lines)) from None
        except OperationalError as error:
            if not is_database_outage(error):
                raise
            raise CommandError(f"The database is unavailable: {error}") from None
        except (OSError, Unreadable, NotSupportedError) as error:
            raise CommandError(str(error)) from None
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None

    def note(self, text: str) -> None:
        """Writes to standard error, so that the text stays out of any output that is piped on."""
        self.stderr.write(text, style_func=str)


def add_book_arguments(parser: CommandParser) -> None:
    parser.add_argument("kind", choices=list(KINDS))
    parser.add_argument("code", help="the book's code")


def progress_bar() -> Progress:
    console = Console(stderr=True)
    return Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)


@contextmanager
def showing_progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Shows a progress bar. Call the function that it yields with how many are done, and of how many."""
    with progress_bar() as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the path's place only once it is whole."""
    if not path.parent.is_dir() or path.is_dir():
        raise CommandError(
            f"Cannot write {path}: {'it is a folder' if path.is_dir() else 'its folder does not exist'}."
        )
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    with scratch_folder(path.parent) as folder:
        with NamedTemporaryFile(dir=folder, delete=False) as file:
            yield file.file
        Path(file.name).replace(path)
