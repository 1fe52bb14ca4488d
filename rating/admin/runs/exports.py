"""Files to download: a small one at once, and a large one through a run."""

from typing import IO

from django.http import HttpRequest, HttpResponseBase

from rating.admin.runs.pages import start_task
from rating.admin.shell.pages import download, show
from rating.runs.tasks import Progress, RunResult, Task, Work

AT_ONCE_UP_TO = 5_000  # Rows.


class Export(Task, kw_only=True):
    name: str  # Of the file, without its suffix.
    format: str

    def is_above(self, rows: int) -> bool:
        raise NotImplementedError

    def write(self, file: IO[bytes], on_progress: Progress) -> None:
        raise NotImplementedError

    def run(self, work: Work) -> RunResult:
        with work.output(f"{self.name}.{self.format}") as file:
            self.write(file, work.progress)
        return RunResult(lines=["The file is ready."])

    def respond(self, request: HttpRequest, *, back: str) -> HttpResponseBase:
        name = f"{self.name}.{self.format}"
        if not self.is_above(AT_ONCE_UP_TO):
            return download(name, lambda file: self.write(file, lambda done, total: None))
        if request.method == "GET":
            # Only a POST may start a run.
            return show(request, "rating/runs/offer.html", f"Export {name}", {})
        return start_task(request, self, f"Export {name}", back=back)
