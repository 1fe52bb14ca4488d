from typing import Any

from django.core.management.base import CommandError

from rating.core.names import counted
from rating.history.verify import verify
from rating.management.base import RatebookCommand, progress_bar


class Command(RatebookCommand):
    help = "Recompute stored calculations and version hashes. Lists any that differ and exits 1."

    def run(self, **options: Any) -> None:
        differences = 0
        with progress_bar() as bar:
            task = bar.add_task("Replaying", total=None)
            for difference in verify(lambda count: bar.advance(task, count)):
                self.stdout.write(difference)
                differences += 1
            replayed = counted(int(bar.tasks[task].completed), "calculation")
        if differences:
            raise CommandError(f"Found {counted(differences, 'difference')}, after replaying {replayed}.")
        self.stdout.write(f"All is as it was recorded: every published version, and {replayed}.")
