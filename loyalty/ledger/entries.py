"""Timing an entry, and the one place where an entry is saved. The caller holds the member's lock."""

from loyalty.calculator.rates import Programme
from loyalty.ledger import sql
from loyalty.ledger.balances import DAY, tier_fields
from loyalty.ledger.feed import announce_entry
from loyalty.ledger.periods import day_in
from loyalty.models import Entry
from rating.core.times import start_of


def begin_entry(entry: Entry, last: sql.LastEntry | None) -> None:
    """Sets when the entry posts: at its own time, but never before the member's last entry or in a closed period."""
    entry.posted_at = max(entry.at, last.posted_at) if last else entry.at
    if closed := sql.closed_through(entry.book_id):
        entry.posted_at = max(entry.posted_at, start_of(closed + DAY, entry.book.zone))
    day = day_in(entry.book, entry.posted_at)
    entry.day = max(day, last.day) if last else day  # Some zones have put their clocks back over midnight.
    if prior := sql.expiries(entry.member, entry.day):
        entry.prior_expiry_day, entry.prior_expiry_points = prior[0].date, prior[0].points


def save_entry(entry: Entry, programme: Programme) -> None:
    """Saves the entry with the member's tier and next expiry after it. Settle the account first."""
    if coming := sql.expiries(entry.member, entry.day):
        entry.next_expiry_day, entry.next_expiry_points = coming[0].date, coming[0].points
    entry.tier, entry.tier_spend, following = tier_fields(programme, entry.member, entry.posted_at, entry.day)
    if following:
        entry.next_tier, entry.next_tier_missing = following.tier, following.missing
    sql.insert(entry)
    announce_entry(entry)
