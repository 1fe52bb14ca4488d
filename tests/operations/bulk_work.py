"""Runs in a site's own process: each kind of bulk work, in small parts, on one core and on two."""

import io
import os
import re
import shutil
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from rating import process_pool
from rating.bills.examples import example_bills
from rating.core.callers import COMMAND_LINE
from rating.core.quotes import Tolerance
from rating.imports.examples import Examples
from rating.kinds import KINDS
from rating.models import Book, Calculation
from rating.pricing import verify
from rating.pricing.pricer import Pricer, When
from rating.runs import pipeline
from rating.runs.models import Run
from rating.runs.reports import impact
from rating.runs.reports.offers import OffersReport, find_offers
from rating.runs.reports.rating import RatingReport
from rating.runs.runner import carry_out
from rating.runs.sources import spool
from rating.runs.tasks import Work
from rating.sheets.sources import Source

process_pool.REQUESTS_WORTH_A_PROCESS = 1
NOW = timezone.now()


def book_with_draft(name, table, old, new):
    folder = shutil.copytree(Path(KINDS[name].app.path, "examples/demo"), settings.RATEBOOK_HOME / name)
    quiet = {"stdout": io.StringIO(), "stderr": io.StringIO()}
    call_command(
        "import_book", name, "demo", folder, "--publish", "--accept-warnings", "--effective=2020-01-01", **quiet
    )
    (folder / table).write_text((folder / table).read_text().replace(old, new))
    call_command("import_book", name, "demo", folder / table, **quiet)
    return (book := Book.objects.get(kind=name)), book.versions.get(number=None)


def new_work():
    return Work(Run.objects.create(), COMMAND_LINE)


def answered(report, sheet):
    source, output = Source("in.csv", io.BytesIO(sheet)), io.BytesIO()
    result = carry_out(new_work(), partial(pipeline.write_report, report, source, nullcontext(output), "csv"))
    return result, output.getvalue().decode()


def without_ids(text):
    return re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", "", text)


def do_all(book, draft, sheet):
    kind, found = book.get_kind(), {}
    rating = RatingReport(book, COMMAND_LINE, Tolerance())
    found["preview"] = pipeline.preview_report(rating, Source("in.csv", io.BytesIO(sheet)), "csv", new_work())
    result, rows = answered(rating, sheet)
    assert result.outcome.to_claim
    found["rate"] = without_ids(repr(result)), without_ids(rows)
    offers = find_offers(kind, ["demo", f"demo/draft-{draft.pk}"], When.AS_MADE, NOW, COMMAND_LINE)
    found["compare"] = answered(OffersReport(offers, COMMAND_LINE), sheet)
    comparison = impact.Comparison(draft, draft.base, When.AS_MADE, NOW)
    result, rows = answered(impact.ImpactReport(comparison, COMMAND_LINE), sheet)
    assert result.measured["before"] != result.measured["after"]
    found["impact of a file"] = result, rows
    stored = Calculation.objects.filter(book=book).order_by("-id")
    measured = impact.measure(comparison, stored, rows := io.BytesIO(), lambda *_: None)
    found["impact"] = without_ids(repr(measured)), without_ids(rows.getvalue().decode())
    replayed = []
    assert list(verify.verify(replayed.append)) == []
    assert sum(replayed) == Calculation.objects.count()
    return found


def compare_whole_and_shared(*change):
    book, draft = book_with_draft(*change)
    if book.kind == "freight":
        book.get_kind().part(Examples).prepare_demo(NOW)  # Diesel prices.
    sheet, settings.RATEBOOK_CORES = example_bills(book, NOW), 1
    whole = do_all(book, draft, sheet)
    settings.RATEBOOK_CORES, pipeline.parts_of, impact._PART, verify._PART = 2, partial(spool.parts_of, size=37), 37, 37
    shared = do_all(book, draft, sheet)
    print([name for name in whole if whole[name] != shared[name]])


def process_of(pricer, draft, part):
    pricer.rates(draft)
    return os.getpid()


def count_processes_around_an_edit():
    _, draft = book_with_draft("fares", "taxes.csv", "7.5", "8")
    work = partial(process_of, Pricer.for_version(draft, When.AS_MADE, NOW), draft)
    for _ in range(2):
        with process_pool.ProcessPool(2) as pool:
            print(len({os.getpid(), *pool.map(work, range(5))}))
        type(draft).objects.filter(pk=draft.pk).update(revision=draft.revision + 1)
