"""What the admin shows of a file of past orders before any is posted."""

from contextlib import closing

from loyalty.ledger.dry_runs import DryRun
from rating.core.findings import warning
from rating.core.names import counted
from rating.core.problems import Problem
from rating.quotes.files.interruptions import Progress
from rating.quotes.files.requests import RequestFile
from rating.quotes.files.spool import Spool
from rating.sheets.readings import Checked
from rating.sheets.sources import Source


class OrdersPreview(DryRun):
    def check(self, source: Source, file_format: str, on_progress: Progress) -> Checked:
        """Adds what only the ledger can say: which rows it would refuse, and the points."""
        checked, points, refused = super().check(source, file_format, on_progress), 0, 0
        with closing(Spool()) as spool:
            file = RequestFile(self.layout, source, self.book.notation, spool)
            requests = file.requests(self.book.code, spool.references())
            for request in self.in_order((each for each in requests if not each.problem), spool):
                (outcome,) = self.process([request.body])
                if isinstance(outcome, Problem):
                    refused += 1
                    checked.findings.add(warning(outcome.detail, row=request.first_row))
                else:
                    points += outcome["total"]
        checked.lines += [f"The ledger would refuse {refused:,} of them."] if refused else []
        checked.lines.append(f"Posting would add {counted(points, 'point')} in all. Entries cannot be deleted.")
        return checked
