"""The roll-forward of the points that a programme owes its members."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from django.db.models import Sum

from loyalty.ledger.balances import DAY, programme_at
from loyalty.ledger.calls import LoyaltyLiability
from loyalty.ledger.periods import Period
from loyalty.ledger.sql import snapshot
from loyalty.models import Closing, Entry, MemberDay
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.money import divide_half_up, to_major
from rating.core.times import add_months, end_of
from rating.sheets.writer import Output

# Each movement's sign in the balance, and the movement that each kind of entry is.
MOVEMENTS = {"earned": 1, "reversed": -1, "redeemed": -1, "adjusted": 1, "expired": -1}
_MOVEMENT_OF = {
    Entry.Kind.ORDER: "earned",
    Entry.Kind.REFUND: "reversed",
    Entry.Kind.REDEMPTION: "redeemed",
    Entry.Kind.CANCELLATION: "redeemed",
    Entry.Kind.ADJUSTMENT: "adjusted",
    Entry.Kind.OPENING: "adjusted",
}
COUNTS = ("opening", *MOVEMENTS, "closing", "debt")


def roll_forward(timeline: Timeline, periods: Sequence[Period]) -> list[LoyaltyLiability]:
    """One report for each period, from one reading of the ledger. Future days hold what will expire unspent."""
    book = timeline.book
    with snapshot():
        days = _movements_by_day(book, max(period.last for period in periods))
        closings = list(Closing.objects.filter(book=book).order_by("through"))
    reports = []
    for period in periods:
        before: Counter[str] = Counter()
        within: Counter[str] = Counter()
        for day, movements in days.items():
            if day <= period.last:
                (before if day < period.first else within).update(movements)
        opening, closing = _net(before), _net(before) + _net(within)
        closed = next((closed for closed in closings if closed.through >= period.last), None)
        reports.append(
            LoyaltyLiability(
                opening=opening,
                **{name: within[name] for name in MOVEMENTS},
                closing=closing,
                value=_value(_as_closed(book, closed) if closed else timeline, period.last, closing),
                currency=book.currency,
                debt=before["debt"] + within["debt"],
                closed=closed is not None,
            )
        )
    return reports


def _net(movements: Counter[str]) -> int:
    return sum(sign * movements[name] for name, sign in MOVEMENTS.items())


def _movements_by_day(book: Book, last: date) -> dict[date, Counter[str]]:
    days: defaultdict[date, Counter[str]] = defaultdict(Counter)
    entries = Entry.objects.filter(book=book, day__lte=last).values_list("day", "kind")
    for day, kind, points, lapsed, debt in entries.annotate(Sum("points"), Sum("lapsed"), Sum("debt_change")):
        name = _MOVEMENT_OF[kind]
        days[day].update({name: MOVEMENTS[name] * points, "expired": lapsed, "debt": debt})
    passing = MemberDay.objects.filter(book=book, day__lte=last).values_list("day")
    for day, expired, repaid in passing.annotate(Sum("expired"), Sum("repaid")):
        days[day].update({"expired": expired, "debt": -repaid})
    return days


def _as_closed(book: Book, closing: Closing) -> Timeline:
    versions = book.versions.filter(number__lte=closing.last_version, withdrawn_at=None)
    ordered = list(versions.order_by("effective_at", "number"))
    return Timeline(book, ordered, [version.effective_at for version in ordered if version.effective_at])


def _value(timeline: Timeline, day: date, points: int) -> int:
    if not points:
        return 0
    programme = programme_at(timeline, end_of(day, timeline.book.zone))
    numerator, denominator = programme.point_value.as_integer_ratio()
    value = divide_half_up(abs(points) * numerator * 10**programme.digits, denominator)
    return value if points > 0 else -value


def months_of(period: Period) -> Iterator[Period]:
    first = period.first
    while first <= period.last:
        following = add_months(first.replace(day=1), 1)
        yield Period(first, min(following - DAY, period.last))
        first = following


def liability_sheet(periods: Sequence[Period], reports: Sequence[LoyaltyLiability], digits: int) -> Output:
    rows = (
        [
            period.first,
            period.last,
            *(getattr(report, name) for name in COUNTS),
            to_major(report.value, digits),
            report.currency,
            "yes" if report.closed else "no",
        ]
        for period, report in zip(periods, reports, strict=True)
    )
    return Output("liability", ["from", "to", *COUNTS, "value", "currency", "closed"], rows)
