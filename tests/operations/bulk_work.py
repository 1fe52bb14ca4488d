"""Runs in a site's own process: each kind of bulk work, in small parts, on one core and on two."""

import io
import os
import re
import shutil
from contextlib import nullcontext
from functools import partial

from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from rating import cores
from rating.books.held import HeldRates
from rating.core.callers import COMMAND_LINE
from rating.history import verify
from rating.kinds import KINDS
from rating.models import Book, Calculation
from rating.quotes import impact
from rating.quotes.bills.examples import example_bills
from rating.quotes.bills.runs import RatingRun
from rating.quotes.file_impact import ImpactRun
from rating.quotes.files import parts, runs
from rating.quotes.offers.offers import find_offers
from rating.quotes.offers.runs import OffersRun
from rating.sheets.sources import Source

cores.REQUESTS_WORTH_A_PROCESS = 1
NOW = timezone.now()


def book_with_draft(name, table, old, new):
    folder = shutil.copytree(KINDS[name].examples / "demo", settings.RATEBOOK_HOME / name)
    quiet = {"stdout": io.StringIO(), "stderr": io.StringIO()}
    call_command(
        "import_book", name, "demo", folder, "--publish", "--accept-warnings", "--effective=2020-01-01", **quiet
    )
    (folder / table).write_text((folder / table).read_text().replace(old, new))
    call_command("import_book", name, "demo", folder / table, **quiet)
    return (book := Book.objects.get(kind=name)), book.versions.get(number=None)


def answered(run, sheet):
    summary = run.run(Source("in.csv", io.BytesIO(sheet)), nullcontext(output := io.BytesIO()), "csv", lambda *_: None)
    return summary, output.getvalue().decode()


def without_ids(text):
    return re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", "", text)


def do_all(book, draft, sheet):
    kind, found = book.get_kind(), {}
    checked = RatingRun(book, COMMAND_LINE).check(Source("in.csv", io.BytesIO(sheet)), "csv", lambda *_: None)
    found["preview"] = checked.lines, checked.sample
    summary, rows = answered(RatingRun(book, COMMAND_LINE), sheet)
    assert summary.outcome.to_claim
    found["rate"] = summary.lines(), without_ids(repr(summary.outcome)), without_ids(rows)
    offers = find_offers(kind, ["demo", f"demo/draft-{draft.pk}"], None, NOW, COMMAND_LINE)
    summary, rows = answered(OffersRun(offers, COMMAND_LINE), sheet)
    found["compare"] = summary.standings, rows
    comparison = impact.Comparison(draft, draft.base, None, NOW)
    summary, rows = answered(ImpactRun(comparison, COMMAND_LINE, NOW), sheet)
    assert summary.impact.before != summary.impact.after
    found["impact of a file"] = summary.impact.as_json(), rows
    stored = Calculation.objects.filter(book=book).order_by("-id")
    measured = impact.measure(comparison, stored, rows := io.BytesIO(), lambda *_: None).as_json()
    found["impact"] = without_ids(repr(measured)), without_ids(rows.getvalue().decode())
    replayed = []
    assert list(verify.verify(replayed.append)) == []
    assert sum(replayed) == Calculation.objects.count()
    return found


def compare_whole_and_shared(*change):
    book, draft = book_with_draft(*change)
    if book.kind == "freight":
        book.get_kind().prepare_demo(NOW)  # Diesel prices.
    sheet, settings.RATEBOOK_CORES = example_bills(book, NOW), 1
    whole = do_all(book, draft, sheet)
    settings.RATEBOOK_CORES, runs.parts_of, impact._PART, verify._PART = 2, partial(parts.parts_of, size=37), 37, 37
    shared = do_all(book, draft, sheet)
    print([name for name in whole if whole[name] != shared[name]])


def process_of(held, part):
    return os.getpid()


def count_processes_around_an_edit():
    _, draft = book_with_draft("fares", "taxes.csv", "7.5", "8")
    work = partial(process_of, HeldRates(draft))
    for _ in range(2):
        with cores.Cores(2) as pool:
            print(len({os.getpid(), *pool.map(work, range(5))}))
        type(draft).objects.filter(pk=draft.pk).update(revision=draft.revision + 1)
