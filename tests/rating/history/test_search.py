"""A page of history has what a plain filter finds, and reads no more of a longer history."""

from datetime import UTC, datetime, timedelta
from itertools import product
from random import Random
from uuid import UUID

import pytest
from django.db import connection

from rating.core.callers import BookSet, Caller, Scope
from rating.core.ids import ids_at
from rating.db.bulk import insert_rows
from rating.history import search
from rating.history.recorder import WRITTEN_COLUMNS
from rating.history.search import Search
from rating.models import Version
from tests.rating.history.support import work_counted
from tests.support import lanes

START = datetime(2026, 1, 1, tzinfo=UTC)
ONLY_QUOTES = frozenset({Scope.QUOTE})
BOOKS = "acme", "bolt", "club"


@pytest.fixture
def versions(api):
    """By book and number."""
    for code, rate in product(BOOKS[:2], (40, 41)):
        api.publish("freight", code, lanes(f"276,326,0,{rate},36"), effective=f"20{rate - 30}-01-01")
    api.publish("loyalty", "club", {"tiers": "tier,percent\nbase,100"})
    return {(version.book.code, version.number): version for version in Version.objects.select_related("book")}


def record(at, made):
    """Each is a version, a caller, a customer, a reference and a total. Returns their ids."""
    stamp = connection.ops.adapt_datetimefield_value(at)
    rows = [
        (pk, stamp, version.book.kind, version.book_id, version.pk, *who, "", "{}", "{}", "{}", total, None)
        for pk, (version, *who, total) in zip(ids_at(at), made, strict=False)
    ]
    insert_rows(search.Calculation, WRITTEN_COLUMNS, rows)
    return [UUID(row[0]) for row in rows]


def any_search(random):
    viewer = Caller(
        "ann",
        scopes=random.choice([ONLY_QUOTES, frozenset(Scope), frozenset(Scope)]),
        books=BookSet(random.choice([None, None, frozenset({"freight/acme", "loyalty/club"})])),
        customers=frozenset(random.choice([(), (), ("globex",), ("globex", "initech")])),
    )
    filters = {
        "kind": ["freight", "loyalty", "fares"],
        "book": [*BOOKS, "none"],
        "version": [1, 2, 3],
        "reference": ["r1", "r2"],
        "caller": ["ann", "bob"],
        "customer": ["globex", "hooli"],
        "outcome": ["rated", "refused"],
        "since": [START + timedelta(days=1)],
        "until": [START + timedelta(days=1)],
    }
    return Search(viewer=viewer, **{name: random.choice(of) for name, of in filters.items() if random.random() < 0.25})


def fits(wanted, at, version, caller, customer, reference, total):
    viewer, book, outcome = wanted.viewer, version.book, "refused" if total is None else "rated"
    has = {"kind": book.kind, "book": book.code, "version": version.number, "outcome": outcome}
    has |= {"caller": caller, "customer": customer, "reference": reference}
    return (
        all(getattr(wanted, name) in (None, value) for name, value in has.items())
        and (wanted.since or at) <= at <= (wanted.until or at)
        and viewer.may_use(book.kind, book.code)
        and (viewer.has(Scope.HISTORY) or caller == viewer.name)
        and (not viewer.customers or customer in viewer.customers or (caller, customer) == (viewer.name, ""))
    )


def test_pages_hold_what_a_plain_filter_finds(versions, monkeypatch):
    monkeypatch.setattr(search, "SCANNED_AT_ONCE", 50)
    random, stored, with_several_pages = Random(21), [], 0
    choices = list(versions.values()), ["ann", "bob"], ["", "globex", "initech", "hooli"], [None, "r1"], [None, 5, 5]
    for at in (START + timedelta(days=day) for day in range(3)):
        made = [tuple(map(random.choice, choices)) for _ in range(70)]
        stored += [(pk, (at, *each)) for pk, each in zip(record(at, made), made, strict=True)]
    for wanted in (any_search(random) for _ in range(200)):
        expected = [pk for pk, each in reversed(stored) if fits(wanted, *each)]
        may_stop = random.random() < 0.5
        pages = [wanted.page(15, may_stop=may_stop)]
        while pages[-1].cursor:
            pages.append(wanted.page(15, pages[-1].cursor, may_stop=may_stop))
        assert [each.pk for page in pages for each in page.found] == expected, wanted
        assert list(wanted.results().values_list("pk", flat=True)) == expected, wanted
        assert may_stop or len(pages) == max(-(-len(expected) // 15), 1)
        with_several_pages += len(pages) > 1
    assert with_several_pages > 30


@pytest.mark.parametrize("has_statistics", [False, True] if connection.vendor == "postgresql" else [False])
def test_a_page_reads_no_more_of_a_longer_history(versions, has_statistics):
    acme, bolt, club = (versions[code, 1] for code in BOOKS)
    ann, rare = Caller("ann", scopes=ONLY_QUOTES), Caller("rare", customers=frozenset({"rare", "none"}))
    globex = Caller("ann", customers=frozenset({"globex"}))
    searches = [
        *(Search(viewer=viewer) for viewer in (None, ann, rare, globex)),
        *(Search(viewer=viewer, book=code) for viewer in (None, ann, rare, globex) for code in BOOKS),
        *(Search(viewer=viewer, outcome="refused") for viewer in (None, ann, rare, globex)),
        *(Search(viewer=viewer, kind=kind) for viewer in (None, ann) for kind in ("freight", "loyalty", "fares")),
        *(Search(viewer=viewer, version=2) for viewer in (None, ann)),
        *(Search(viewer=ann, **{bound: START + timedelta(days=1)}) for bound in ("since", "until")),
        Search(viewer=ann, since=START + timedelta(days=9)),
        Search(viewer=Caller("", books=BookSet(frozenset({"loyalty/club", "freight/none"})))),
        Search(viewer=rare, book="acme", version=1),
        Search(viewer=ann, reference="rare"),
        Search(book="acme", version=1, outcome="refused"),
        Search(book="acme", outcome="refused"),
        Search(customer="Rare"),
        Search(customer="globex", book="bolt"),
        Search(caller="rare"),
    ]
    usual = [(acme, "ann", "globex", None, 5), (bolt, "bob", "hooli", None, 5), (bolt, "bob", "", None, None)]
    record(START, [(club, "rare", "", "rare", 5), (acme, "bob", "rare", None, None)])
    work = []
    for day, times in ((1, 100), (2, 3_000)):
        record(START + timedelta(days=day), usual * times)
        if has_statistics:
            connection.cursor().execute("ANALYZE rating_calculation")
        work.append([])
        for each in searches:
            with work_counted() as counted:
                each.page(10)
            work[-1].append(sum(counted))
    # PostgreSQL's planner also looks at the ends of indexes.
    assert [(each, short, long) for each, short, long in zip(searches, *work, strict=True) if long > short + 50] == []


def test_the_largest_id_finds_nothing(db):
    assert not Search(viewer=Caller("auditor"), id=UUID("f" * 32)).page(10).found
