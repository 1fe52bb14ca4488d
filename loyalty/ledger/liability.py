"""The roll-forward of the points that a programme owes its members."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from loyalty.ledger.balances import DAY, programme_at
from loyalty.ledger.calls import LoyaltyLiability, LoyaltyRewardTotal
from loyalty.ledger.clock import refuse_wrong_clock
from loyalty.ledger.periods import Period
from loyalty.ledger.sql import snapshot
from loyalty.models import Closing, Entry, MemberDay, Redating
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
    Entry.Kind.CORRECTION: "adjusted",
}
COUNTS = ("opening", *MOVEMENTS, "closing", "debt")


def roll_forward(timeline: Timeline, periods: Sequence[Period]) -> list[LoyaltyLiability]:
    """Returns a report for each period, from one reading of the ledger. Future days count what is due to expire."""
    book = timeline.book
    refuse_wrong_clock(timeline.book, timezone.now())
    with snapshot():
        last = max(period.last for period in periods)
        days = _movements_by_day(book, last)
        ahead = _movements_after(book, last) if any(period.to_date for period in periods) else Counter()
        closings = list(Closing.objects.filter(book=book).order_by("through"))
    reports = []
    for period in periods:
        before: Counter[str] = Counter()
        within = Counter(ahead if period.to_date else None)
        for day, movements in days.items():
            if day <= period.last:
                (before if day < period.first else within).update(movements)
        opening = _net(before)
        closing = _net(before) + _net(within)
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
                rewards=[],
            )
        )
    return reports


def _net(movements: Counter[str]) -> int:
    return sum(sign * movements[name] for name, sign in MOVEMENTS.items())


def _movements_by_day(book: Book, last: date) -> dict[date, Counter[str]]:
    days: defaultdict[date, Counter[str]] = defaultdict(Counter)
    for day, movements in _movements(book, MemberDay.objects.filter(book=book, day__lte=last), lte=last):
        days[day].update(movements)
    return days


def _movements_after(book: Book, today: date) -> Counter[str]:
    """Adds up the entries that are dated after today, and what their members' days expire or repay before them."""
    entries = Entry.objects.filter(book=book, day__gt=today, redating=None)
    latest = Subquery(entries.filter(member=OuterRef("member")).order_by("-posted_at").values("day")[:1])
    passing = MemberDay.objects.filter(member__in=entries.values("member"), day__gt=today, day__lte=latest)
    total: Counter[str] = Counter()
    for _, movements in _movements(book, passing, gt=today):
        total.update(movements)
    return total


def _movements(book: Book, passing: QuerySet[MemberDay], **bound: date) -> Iterator[tuple[date, dict[str, int]]]:
    """Yields the movements by day of the `passing` days, and of the entries within `bound`, such as `lte=day`.

    The first sum reads only an index. The next ones correct the few entries that it counts under the wrong day or
    movement: those that were redated, and cancellations of adjustments.
    """

    def within(field: str) -> dict[str, Any]:
        return {f"{field}__{lookup}": day for lookup, day in bound.items()}

    yield from _sums(Entry.objects.filter(book=book, **within("day")), F("day"))
    redated = Entry.objects.filter(pk__in=Redating.objects.filter(entry__book=book).values("entry"))
    if Redating.objects.exists():
        yield from _sums(redated.filter(**within("day")), F("day"), sign=-1)
        yield from _sums(redated.filter(**within("redating__day")), F("redating__day"))
    undoing = _with_true_day(book).filter(kind=Entry.Kind.CANCELLATION, origin__kind=Entry.Kind.ADJUSTMENT)
    for day, points in undoing.filter(**within("true_day")).values_list("true_day").annotate(Sum("points")):
        yield day, {"redeemed": points, "adjusted": points}
    for day, expired, repaid in passing.values_list("day").annotate(Sum("expired"), Sum("repaid")):
        yield day, {"expired": expired, "debt": -repaid}


def _sums(entries: QuerySet[Entry], day: F, sign: int = 1) -> Iterator[tuple[date, dict[str, int]]]:
    groups = entries.annotate(on=day).values_list("on", "kind")
    for on, kind, points, lapsed, debt in groups.annotate(Sum("points"), Sum("lapsed"), Sum("debt_change")):
        name = _MOVEMENT_OF[kind]
        yield on, {name: sign * MOVEMENTS[name] * points, "expired": sign * lapsed, "debt": sign * debt}


def _with_true_day(book: Book) -> QuerySet[Any]:
    return Entry.objects.filter(book=book).annotate(true_day=Coalesce("redating__day", "day"))


def redeemed_by_reward(book: Book, period: Period) -> list[LoyaltyRewardTotal]:
    """Returns what was redeemed for each reward in the period, with the most points first."""
    last = date.max if period.to_date else period.last
    entries = _with_true_day(book).filter(reward__isnull=False, true_day__range=(period.first, last))
    sums = entries.values_list("reward").annotate(Sum("quantity"), Sum("points"), Sum("value"))
    totals = [LoyaltyRewardTotal(reward, quantity, -points, value) for reward, quantity, points, value in sums]
    return sorted(totals, key=lambda total: (-total.points, total.reward))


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
        yield Period(first, min(following - DAY, period.last), period.to_date and period.last < following)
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
