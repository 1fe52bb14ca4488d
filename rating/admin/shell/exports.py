"""Files to download: a small one at once, and a large one through a job."""

from collections.abc import Callable
from typing import IO

from django.http import HttpRequest, HttpResponseBase

from rating.admin.shell.jobs import run_as_job
from rating.admin.shell.pages import download, show
from rating.jobs.tasks import JobResult, Task, Work

AT_ONCE_UP_TO = 5_000  # Rows.
Progress = Callable[[int, int], None]


class Export(Task, kw_only=True):
    name: str  # Of the file, without its suffix.
    format: str

    def is_above(self, rows: int) -> bool:
        raise NotImplementedError

    def write(self, file: IO[bytes], on_progress: Progress) -> None:
        raise NotImplementedError

    def run(self, work: Work) -> JobResult:
        with work.output(f"{self.name}.{self.format}") as file:
            self.write(file, work.progress)
        return JobResult(lines=["The file is ready."])

    def respond(self, request: HttpRequest, *, back: str) -> HttpResponseBase:
        name = f"{self.name}.{self.format}"
        if not self.is_above(AT_ONCE_UP_TO):
            return download(name, lambda file: self.write(file, lambda done, total: None))
        if request.method == "GET":
            # Only a POST may start a job.
            return show(request, "rating/offer_job.html", f"Export {name}", {})
        return run_as_job(request, self, f"Export {name}", back=back)
