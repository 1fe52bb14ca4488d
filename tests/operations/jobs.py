"""Tasks for a real worker to import."""

import time

from rating.jobs.tasks import JobResult, Task


class Hang(Task):
    permission = ""

    def run(self, work):
        time.sleep(300)


class Finish(Task):
    permission = ""

    def run(self, work):
        return JobResult(lines=["Done."])
