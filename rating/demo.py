"""Example books with a past, a present and a future, so that every page of the admin shows something."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random

from django.contrib.auth.models import Group, User
from django.db import transaction

from rating.access.grants import caller_for
from rating.access.roles import ROLES
from rating.audit.actions import Action
from rating.books import drafts, publication
from rating.books.adjustments import RateAdjustment
from rating.books.content import Content
from rating.books.difference import Difference
from rating.books.models import Book, Version
from rating.books.review import review_draft
from rating.books.timeline import Timeline, find_book
from rating.core.callers import Caller
from rating.core.codec import encode
from rating.core.times import start_of
from rating.history.models import Calculation
from rating.imports.examples import DEMO_CODE, Examples, example_codes, example_sources
from rating.imports.previews import BulkChange
from rating.imports.service import ImportAsNewDraft, ImportOptions
from rating.kinds import KINDS, AnyKind
from rating.quotes.service import Rater

USERS = ("admin", *ROLES)
USER_MARK = "(demo)"
_FIRST_VERSION_AGE = timedelta(days=500)
_HISTORY_DAYS = 60
_CALLERS = Caller("web shop"), Caller("back office")


def set_up_users(password: str) -> None:
    """Makes a superuser, and for each role a user who is named after it."""
    for name in USERS:
        user, _ = User.objects.update_or_create(
            username=name,
            defaults={
                "first_name": name.capitalize(),
                "last_name": USER_MARK,
                "is_staff": True,
                "is_superuser": name == "admin",
            },
        )
        user.groups.set(Group.objects.filter(name=name))
        user.set_password(password)
        user.save()


def set_up_books(now: datetime) -> None:
    """Whatever is there from an earlier run is kept, and the history is brought up to today."""
    editor, publisher = (caller_for(User.objects.get(username=name)) for name in ("editor", "publisher"))
    for kind in KINDS.values():
        for code in example_codes(kind):
            if not Book.objects.filter(kind=kind.name, code=code).exists():
                book = _publish_example(kind, code, now - _FIRST_VERSION_AGE, publisher)
                (_give_a_past if code == DEMO_CODE else _give_a_future)(book, now, editor, publisher)
        kind.part(Examples).prepare_demo(now)
        _fill_history(find_book(kind, DEMO_CODE), now)


def _publish_example(kind: AnyKind, code: str, at: datetime, by: Caller) -> Book:
    book = drafts.new_book(kind, code, kind.part(Examples).names.get(code, ""))
    book.is_example = True
    options = ImportOptions(
        publish=True, accept_warnings=True, effective=at.date().isoformat(), reason="Opening rates."
    )
    ImportAsNewDraft(book, options, at).read(example_sources(kind, code)).save(by)
    return book


def _day(book: Book, now: datetime, offset: int) -> datetime:
    return start_of(now.astimezone(book.zone).date() + timedelta(days=offset), book.zone)


def _give_a_past(book: Book, now: datetime, editor: Caller, publisher: Caller) -> None:
    """Makes up earlier versions. The example's own rates stay in force, because the manual quotes them."""
    opening = book.versions.get()
    start = _day(book, now, -40)
    end = _day(book, now, -15)
    season = _raised(book, editor, "4", start, "Increase for the busy season.")
    publication.publish(review_draft(season, start), publisher, accept_warnings=True, now=start)
    back = drafts.go_back(opening, editor)
    drafts.plan(back, editor, effective_at=end, reason="The season is over: back to version 1.")
    publication.publish(review_draft(back, end), publisher, accept_warnings=True, now=end)
    proposed = _raised(book, editor, "3", _day(book, now, 60), "Proposed general increase.")
    publication.submit(review_draft(proposed, now), editor, accept_warnings=True)


def _give_a_future(book: Book, now: datetime, editor: Caller, publisher: Caller) -> None:
    publication.set_approval_rule(book, publisher, needed=True)
    scheduled = _raised(book, editor, "2.5", _day(book, now, 30), "Agreed increase, announced to customers.")
    publication.submit(review_draft(scheduled, now), editor, accept_warnings=True)
    publication.approve(review_draft(scheduled, now), publisher, accept_warnings=True)
    publication.publish(review_draft(scheduled, now), publisher, accept_warnings=True)


def _raised(book: Book, by: Caller, percent: str, effective_at: datetime, reason: str) -> Version:
    draft = drafts.new_draft(book, by, base=Timeline.of(book).base_for(effective_at), effective_at=effective_at)
    content = Content.of(draft)
    table = book.get_kind().rate_tables[0]
    rates = [name for name, column in table.columns.items() if column.rate]
    raised = RateAdjustment(Decimal(percent), True, rates).apply(content, table, content.rows(table.slug))
    draft.reason = reason
    preview = BulkChange(Difference(content, raised), Action.ADJUSTED, f"{table.slug} by +{percent}%")
    return preview.store(draft).apply(draft, by)


def _moments(since: datetime, now: datetime, random: Random) -> Iterator[datetime]:
    at = since
    while True:
        is_weekend = at.weekday() > 4
        at += timedelta(hours=random.uniform(1, 5) * (2 if is_weekend else 1))
        if at >= now:
            return
        yield at


def _fill_history(book: Book, now: datetime) -> None:
    ours = Calculation.objects.filter(book=book, caller__in=[caller.name for caller in _CALLERS])
    latest = ours.order_by("-id").values_list("created_at", flat=True).first()
    random = Random(now.toordinal())
    kind = book.get_kind()
    since = now - timedelta(days=_HISTORY_DAYS)
    with transaction.atomic():
        for at in _moments(max(since, latest or since), now, random):
            rater = Rater(kind, random.choice(_CALLERS), now=at)
            day = at.astimezone(book.zone).date()
            named = (
                {"book": book.code, "reference": f"{kind.name[:3].upper()}-{random.randrange(10**5, 10**6)}"}
                for _ in range(2)
            )
            rater.quote_each([encode(kind.part(Examples).request(random, day) | names) for names in named])
            rater.store()
