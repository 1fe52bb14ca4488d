"""Points that are given or taken without an order."""

from msgspec.structs import replace

from loyalty.ledger import calls
from loyalty.ledger.account import Account
from loyalty.ledger.postings.base import Posting, fingerprint
from loyalty.models import Assignment, Entry


class Adjustment(Posting[calls.LoyaltyAdjustment]):
    kind, id_field = Entry.Kind.ADJUSTMENT, "adjustment"

    def apply(self, account: Account) -> None:
        entry, points = self.entry, self.call.points
        entry.points, entry.version, entry.note = points, self.version, self.call.reason
        if points > 0:
            entry.lot_id = account.credit(points, self.time.day, self.usual_last_day)
        else:
            entry.parts = list(account.take(-points).items())


class Opening(Posting[calls.OpeningBalance]):
    kind, id_field = Entry.Kind.OPENING, "member"

    def is_repeat_of(self, first: Entry) -> bool:
        """Compares the balances but not their dates. The date is not in the file, so a second run may give another."""
        # 0.1.0 read no tiers.
        call = replace(self.call, tier=None) if first.tier_spend is None else self.call
        return first.fingerprint in [fingerprint(call, at) for at in (first.at, None)]

    def apply(self, account: Account) -> None:
        entry, call = self.entry, self.call
        tier = self.programme.tier_named(call.tier) if call.tier else None
        usual = self.usual_last_day if tier is None or tier.expires else None
        entry.version = self.version
        for part in call.parts:
            entry.points += part.points
            if part.points > 0:
                lot = account.credit(part.points, part.first_day or self.time.day, part.last_day or usual)
                entry.parts.append((lot, part.points))
            else:
                account.debit(-part.points)
        if tier and tier is not self.programme.lowest_tier:
            Assignment.objects.create(
                member=entry.member,
                day=entry.day,
                last_day=call.tier_last_day,
                tier=tier.name,
                at_least=True,
                reason="Came with the opening balance.",
                caller=entry.caller,
            )
