"""Tasks for a real worker to import."""

import time

from rating.core.callers import NOTHING
from rating.runs.tasks import RunResult, Task


class Hang(Task):
    permission = ""

    def books(self, own):
        return NOTHING

    def run(self, work):
        time.sleep(300)


class Finish(Task):
    permission = ""

    def books(self, own):
        return NOTHING

    def run(self, work):
        return RunResult(lines=["Done."])
