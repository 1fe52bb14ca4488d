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
        """Without the scopes that may see them, versions that start later than any entry can are left out."""
        timeline = self.rater().pricer_of(code).timeline
        if self.caller.has(Scope.HISTORY, Scope.RATES):
            return timeline
        # Before its first version, a programme goes by that one.
        seen = max(len(timeline.versions) - len(timeline.after(timezone.now() + timedelta(days=1))), 1)
        return Timeline(timeline.book, timeline.versions[:seen], timeline.starts[:seen])
