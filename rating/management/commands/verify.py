import re
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError, CommandParser

from rating.core.names import counted
from rating.db.outages import is_database_outage
from rating.management.base import RatebookCommand, progress_bar
from rating.pricing.verify import verify
from rating.seals.models import latest_checkpoint
from rating.seals.sealing import coverage
from rating.seals.verify import verify_seals


class Command(RatebookCommand):
    help = "Check sealed history, and recompute stored calculations and version hashes. Lists what differs and exits 1."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--head", action="append", default=[], metavar="HASH", help="what 'ratebook seal' printed, at any time"
        )

    def run(self, **options: Any) -> None:
        heads = [head.strip().lower() for head in options["head"]]
        if not all(re.fullmatch("[0-9a-f]{64}", head) for head in heads):
            raise CommandError("--head takes the 64 hexadecimal digits that 'ratebook seal' printed.")
        differences = 0
        head = latest_checkpoint()
        with progress_bar() as bar:
            task = bar.add_task("Replaying", total=None)
            for difference in _each_of(verify_seals(heads), verify(lambda count: bar.advance(task, count))):
                self.stdout.write(difference)
                differences += 1
            replayed = counted(int(bar.tasks[task].completed), "calculation")
        if differences:
            raise CommandError(f"Found {counted(differences, 'difference')}, after replaying {replayed}.")
        self.stdout.write(f"All is as it was recorded: every published version, and {replayed}.")
        if head:
            self.note(f"History is sealed through {head}, whose hash is {head.hash}.")
        if waiting := sum(series.waiting for series in coverage()):
            self.note(f"Not sealed yet: {counted(waiting, 'record')}. The worker seals them, or 'ratebook seal'.")


def _each_of(*checks: Iterator[str]) -> Iterator[str]:
    for check in checks:
        try:
            yield from check
        except Exception as error:  # Altered rows can break a check in any way, which is itself a finding.
            if is_database_outage(error):
                raise
            yield f"A check could not be finished, as what is stored does not fit together: {error!r}"
