"""The home page: what needs attention, and how much is being rated."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from rating.access.grants import books_allowed, books_for
from rating.access.roles import EDIT, HISTORY, VIEW
from rating.admin.shell.breakdowns import source_url
from rating.admin.shell.charts import Chart
from rating.admin.shell.pages import STAFF, caller_of, page, show
from rating.admin.shell.subjects import may_here
from rating.books.filters import with_days_soon
from rating.books.models import Book, Version
from rating.books.timeline import Timeline
from rating.core.callers import BookSet, Caller
from rating.core.money import to_major
from rating.history.search import Search
from rating.history.totals import daily_totals
from rating.imports.examples import DEMO_CODE
from rating.kinds import KINDS
from rating.news.emails import Alerts
from rating.sheets.columns import Column
from rating.tables.table import Table

DAYS_CHARTED = 30
SOON = timedelta(days=45)
_REFUSALS_READ = 2_000
_SHOWN = 10
TimelineEvent = tuple[date, Book, str, str | None]  # With its words, and where it leads.


@page(get=STAFF)
def home(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    context: dict[str, Any] = {}
    if may_here(request, VIEW):
        allowed = books_allowed(request.user, VIEW)
        timelines = Timeline.of_each(books_for(request.user, VIEW))
        events = [*(event for each in timelines for event in _events(each, now)), *_ending_rows(timelines, now)]
        own_kinds = [kind for kind in KINDS.values() if books_allowed(request.user, EDIT).covers(kind.name)]
        drafts = [version for each in timelines for version in each.book.versions.all() if version.is_draft]
        context |= {
            "kinds": [] if timelines else [(kind, reverse(f"{kind.name}-new")) for kind in own_kinds],
            "alerts": [alert for kind in KINDS.values() for alert in kind.part(Alerts).standing(now, allowed)],
            "awaiting": [draft for draft in drafts if draft.submitted_by],
            "mine": [draft for draft in drafts if _is_with(draft, request) and not draft.submitted_by],
            "soon": sorted(events, key=lambda event: event[0])[:_SHOWN],
        }
    context["examples"] = books_for(request.user, EDIT).filter(is_example=True, code=DEMO_CODE)
    if may_here(request, HISTORY):
        allowed = books_allowed(request.user, HISTORY)
        books = books_for(request.user, HISTORY).in_bulk()
        context |= _charts(allowed, books, now.astimezone(UTC).date()) | {"refusals": _refusals(allowed, books, now)}
    return show(request, "rating/home.html", "Home", context)


def _is_with(draft: Version, request: HttpRequest) -> bool:
    """Tells whether a draft is this user's to work on. One that was sent back is for everyone who worked on it."""
    took_part = caller_of(request).identity in draft.editors or draft.owner_id is None
    return draft.owner_id == request.user.pk or bool(draft.sent_back_by and took_part)


def _events(timeline: Timeline, now: datetime) -> Iterator[TimelineEvent]:
    book = timeline.book
    for version in timeline.after(now):
        assert version.effective_at
        day = version.effective_at.astimezone(book.zone).date()
        yield day, book, f"Version {version.number} takes effect", reverse("compare", args=[version.pk])
    if book.retired_from and now < book.retired_from:
        yield (
            book.retired_from.astimezone(book.zone).date(),
            book,
            "The book is retired",
            reverse("book", args=[book.pk]),
        )


def _ending_rows(timelines: list[Timeline], now: datetime) -> Iterator[TimelineEvent]:
    in_force = [version for timeline in timelines if (version := timeline.in_force(now))]
    for kind in KINDS.values():
        versions = [version for version in in_force if version.book.kind == kind.name]
        for table in kind.rate_tables:
            for column in (column for column in table.columns.values() if column.ends):
                for version in with_days_soon(versions, table, column.attribute, now, SOON):
                    yield from _ending_in(version, table, column, now.astimezone(version.book.zone).date())


def _ending_in(version: Version, table: Table, column: Column, today: date) -> Iterator[TimelineEvent]:
    name = column.attribute
    soon = {"row_set_id": version.row_sets[table.slug], f"{name}__range": (today, today + SOON)}
    for key, day in table.model._default_manager.filter(**soon).order_by(name).values_list("key", name)[:_SHOWN]:
        yield day, version.book, f"{column.label} of the {table.noun} {key}", source_url(version, f"{table.slug}:{key}")


def _charts(allowed: BookSet, books: dict[int, Book], today: date) -> dict[str, Any]:
    days = [today - timedelta(days=back) for back in reversed(range(DAYS_CHARTED))]
    labels = [f"{day.day} {day:%b}" for day in days]
    charts = []
    totals, complete = daily_totals(days[0])
    for kind in (kind for kind in KINDS.values() if allowed.touches(kind.name)):
        volume = {"Rated": [0] * DAYS_CHARTED, "Refused": [0] * DAYS_CHARTED}
        value: defaultdict[str, list[Decimal]] = defaultdict(lambda: [Decimal(0)] * DAYS_CHARTED)
        for (pk, day), total in totals.items():
            book = books.get(pk)
            place = (day - days[0]).days
            if book and book.kind == kind.name and place < DAYS_CHARTED:
                volume["Rated"][place] += total.rated
                volume["Refused"][place] += total.refused
                if total.rated:
                    value[kind.unit or book.currency][place] += to_major(total.value, book.total_digits)
        sums = [(f"{sum(amounts):,}", unit) for unit, amounts in value.items()]
        charts.append(
            {"kind": kind, "rated": sum(volume["Rated"]), "refused": sum(volume["Refused"]), "sums": sums}
            | {
                "volume": Chart("bar", labels, volume, y_title="Requests"),
                "value": Chart("line", labels, value, y_title=", ".join(value)),
            }
        )
    return {"charts": charts, "complete": complete}


def _refusals(allowed: BookSet, books: dict[int, Book], now: datetime) -> list[dict[str, Any]]:
    """Returns the commonest causes of recent refusals, each with the message of its latest refusal."""
    since = now - timedelta(days=DAYS_CHARTED)
    refused = Search(viewer=Caller("", books=allowed), outcome="refused", since=since)
    causes: dict[tuple[int, str, str], dict[str, Any]] = {}
    for pk, book, stored in refused.newest(_REFUSALS_READ, "id", "book", "result"):
        problem = json.loads(stored)
        last = {"book": books.get(book), "detail": problem["detail"], "latest": pk, "count": 0}
        causes.setdefault((book, problem["code"], problem.get("subject", "")), last)["count"] += 1
    return sorted(causes.values(), key=lambda cause: -cause["count"])[:_SHOWN]
