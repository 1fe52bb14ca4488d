from datetime import timedelta

from django.utils import timezone

from rating.api.base import ApiView
from rating.books.timeline import Timeline
from rating.core.callers import Scope
from rating.kinds import KINDS

LOYALTY = KINDS["loyalty"]


class LedgerView(ApiView):
    scopes = (Scope.LEDGER,)
    kind = LOYALTY

    def timeline(self, code: str) -> Timeline:
        """Returns the book's timeline, as far as this caller may see it.

        Without the scope history or rates, it leaves out the versions that start later than any entry can be dated.
        """
        timeline = self.rater().pricer_of(code).timeline
        if self.caller.has(Scope.HISTORY, Scope.RATES):
            return timeline
        # Before its first version, a programme goes by that one.
        seen = max(len(timeline.versions) - len(timeline.after(timezone.now() + timedelta(days=1))), 1)
        return Timeline(timeline.book, timeline.versions[:seen], timeline.starts[:seen])
