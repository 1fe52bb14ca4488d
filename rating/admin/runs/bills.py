"""Checking a file of bills: the upload, what was found, and the claims."""

from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from msgspec import convert

from rating.access.grants import books_allowed, books_for
from rating.access.roles import EDIT, HISTORY
from rating.admin.runs.files import RateFile, RateFileForm, chosen_kind, example_upload, kind_tabs, published_books
from rating.admin.runs.pages import open_run, start_task, start_upload
from rating.admin.shell.pages import page, show
from rating.bills.causes import billed_lines, mistakes_of, side_by_side
from rating.bills.layouts import amounts_of, bill_layout
from rating.bills.outcomes import BillTotals, Case, Sum
from rating.books.models import Book
from rating.core.callers import BookSet
from rating.core.codec import decode
from rating.core.money import format_money
from rating.core.problems import Forbidden, NotFound
from rating.core.quotes import Result, Status
from rating.history.models import Calculation
from rating.history.stored import stored_request
from rating.imports.examples import DEMO_CODE
from rating.kinds import KINDS
from rating.runs.models import Run
from rating.runs.reports.rating import BillsResult

# Words, and the tone of their colour.
_STATUSES = {
    Status.RIGHT: ("Right", "good"),
    Status.OVER: ("Overcharged", "bad"),
    Status.DUPLICATE: ("Billed twice", "twice"),
    Status.UNDER: ("Undercharged", "info"),
    Status.ERROR: ("Could not be rated", "plain"),
}
_OF_POINTS = {Status.OVER: "Too many points", Status.UNDER: "Too few points", Status.DUPLICATE: "Given twice"}
_NO_CAUSE = "No single cause found"


class BillsForm(RateFileForm):
    book: "forms.ModelChoiceField[Book]" = forms.ModelChoiceField(
        None, empty_label=None, help_text="For the rows that name none."
    )
    field_order = ["file", "book", "tolerance"]

    def __init__(self, offered: QuerySet[Book], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        books: Any = self.fields["book"]
        books.queryset = offered
        books.label_from_instance = lambda book: book.name or book.code


@page(get=EDIT, post=EDIT)
def check_bills(request: HttpRequest) -> HttpResponse:
    kind = chosen_kind(request)
    form = BillsForm(published_books(request, kind), request)
    if form.is_valid():
        book = form.cleaned_data.pop("book")
        task = partial(RateFile, book=book.pk)
        title = f"Check bills: FILE with {book}"
        return start_upload(request, form, task, title, back=request.get_full_path())
    context = {"form": form, "columns": bill_layout(kind).columns.values(), **kind_tabs(request, kind)}
    return show(request, "rating/bills/upload.html", "Check bills", context)


@page(post=EDIT)
def check_example(request: HttpRequest) -> HttpResponse:
    book = get_object_or_404(published_books(request, chosen_kind(request)), code=DEMO_CODE, is_example=True)
    task = RateFile(book=book.pk, format="xlsx", confirmed=True)
    upload = example_upload(book)
    back = f"{reverse('bills')}?kind={book.kind}"
    return start_task(request, task, f"Check bills: {upload.name} with {book}", back=back, upload=upload)


@dataclass
class Check:
    """A finished run's findings, as its pages show them."""

    run: Run
    book: Book
    outcome: BillTotals

    @classmethod
    def of(cls, request: HttpRequest, pk: UUID) -> "Check":
        run = open_run(request, pk)
        if "outcome" not in run.result:
            raise NotFound("That run checked no bills.")
        request.section = reverse("bills")  # type: ignore[attr-defined]
        return cls(run, Book.objects.get(pk=run.parameters["book"]), convert(run.result, BillsResult).outcome)

    def is_open_to(self, request: HttpRequest) -> bool:
        """Whether the user may see the calculations of every book that it rated with."""
        return books_allowed(request.user, HISTORY).includes(BookSet.of(self.run.books))

    def words(self, status: Status) -> tuple[str, str]:
        words, tone = _STATUSES[status]
        return _OF_POINTS.get(status, words) if self.book.get_kind().unit else words, tone

    def title_of(self, status: Status, cause: str | None) -> str:
        mistake = mistakes_of(self.book.get_kind()).get(cause or "")
        if mistake:
            return mistake.title
        return self.words(status)[0] if status is Status.DUPLICATE else _NO_CAUSE

    def cases(self, *statuses: Status) -> list[dict[str, Any]]:
        cases = [case for status in statuses for case in self.outcome.worst.get(status, ())]
        ids = [case.calculation for case in cases if case.calculation]
        stored = Calculation.objects.select_related("book", "version__book").in_bulk(ids)
        return [
            {
                "case": case,
                "calculation": case.calculation and stored.get(UUID(case.calculation)),
                "cause": self.title_of(case.status, case.cause),
                "tone": self.words(case.status)[1] if case.explanation else "plain",
            }
            for case in sorted(cases, key=lambda case: -abs(case.difference))
        ]

    def causes(self, *statuses: Status) -> list[dict[str, Any]]:
        """Lists the causes of wrong bills. Each has the length of its bar, as a percentage of the largest."""
        sums = self.outcome.causes | {Status.DUPLICATE: {"": self.outcome.of(Status.DUPLICATE)}}
        largest = max(abs(found.difference) for causes in sums.values() for found in causes.values()) or 1
        listed = [(status, code, found) for status in statuses for code, found in sums.get(status, {}).items()]
        return [
            {
                "title": self.title_of(status, code),
                "sum": found,
                "width": 100 * abs(found.difference) // largest,
                "tone": self.words(status)[1] if code or status is Status.DUPLICATE else "plain",
            }
            for status, code, found in sorted(listed, key=lambda each: -abs(each[2].difference))
            if found.count
        ]


@page(get=EDIT)
def outcome_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    check = Check.of(request, pk)
    outcome, claimed = check.outcome, (Status.OVER, Status.DUPLICATE)
    whole = Sum(*(sum(getattr(each, name) for each in outcome.statuses.values()) for name in Sum.__struct_fields__))
    lists = {"claims": check.cases(*claimed), "under": check.cases(Status.UNDER), "errors": check.cases(Status.ERROR)}
    if check.is_open_to(request):
        for each in (*lists["claims"], *lists["under"]):
            if calculation := each["calculation"]:
                asked, _ = stored_request(calculation)
                each["name"] = check.book.get_kind().name_request(asked)
    names = dict(books_for(request.user, EDIT).filter(kind=check.book.kind).values_list("code", "name"))
    context = {
        **vars(check),
        **lists,
        "in_points": bool(check.book.get_kind().unit),
        "whole": whole,
        "claim_count": sum(outcome.of(status).count for status in claimed),
        "under_count": outcome.of(Status.UNDER).count,
        "error_count": outcome.of(Status.ERROR).count,
        "share": f"{outcome.to_claim / whole.billed:.1%}" if whole.billed > 0 else "",
        "explained": outcome.to_claim - outcome.causes.get(Status.OVER, {}).get("", Sum()).difference,
        "statuses": [(*check.words(status), outcome.of(status)) for status in _STATUSES],
        "over_causes": check.causes(*claimed),
        "under_causes": check.causes(Status.UNDER),
        "books": [
            (names.get(code) or code, [sums.get(status, Sum()) for status in list(_STATUSES)[:-1]])
            for code, sums in sorted(outcome.books.items())
        ],
    }
    return show(request, "rating/bills/outcome.html", check.run.upload_name, context, crumbs=_crumbs(check))


@page(get=EDIT)
def claims(request: HttpRequest, pk: UUID, row: int | None = None) -> HttpResponse:
    """Shows the claim for the bill in one row or, without a row, for all bills that the outcome lists."""
    check = Check.of(request, pk)
    if not check.is_open_to(request):
        raise Forbidden("A claim shows a calculation, which your role may not see.")
    if row is None:
        chosen = check.cases(Status.OVER, Status.DUPLICATE)
    else:
        chosen = [each for each in check.cases(Status.OVER, Status.DUPLICATE, Status.UNDER) if each["case"].row == row]
    if not chosen:
        raise Http404
    books = books_for(request.user, EDIT)
    context = {
        **vars(check),
        "claims": [each | _particulars(each["case"], each["calculation"], check.book, books) for each in chosen],
        "in_points": bool(check.book.get_kind().unit),
        "today": timezone.now().astimezone(check.book.zone).date(),
    }
    title = "Claims" if row is None else chosen[0]["case"].reference or f"Row {row}"
    crumbs = [*_crumbs(check), (check.run.upload_name, reverse("bills-outcome", args=[pk]))]
    return show(request, "rating/bills/claims.html", title, context, crumbs=crumbs)


def _particulars(case: Case, calculation: Calculation | None, book: Book, books: QuerySet[Book]) -> dict[str, Any]:
    kind = KINDS[book.kind]
    if calculation is None or calculation.total is None:
        # A duplicate of a bill that could not be rated.
        return {"issuer": books.filter(kind=book.kind, code=case.book).first() or book}
    request, facts = stored_request(calculation)
    right = decode(calculation.result, kind.result_type)
    lines = billed_lines(calculation, case.billed, case.cause, timezone.now()) if case.cause else []
    return {
        "issuer": calculation.book,
        "day": facts.day,
        "described": kind.describe(request, facts, book.notation.digits),
        "right": right,
        "pairs": side_by_side(lines, right.lines) if lines else [],
        "parts": [] if case.status is Status.DUPLICATE else _parts(case, right, book),
    }


def _parts(case: Case, right: Result, book: Book) -> list[dict[str, Any]]:
    parts = []
    for name, billed in case.parts.items():
        digits = book.notation.digits * amounts_of(book.get_kind())[name]
        due = getattr(right, name)
        amounts = [format_money(amount, digits) for amount in (billed, due, billed - due)]
        parts.append({"name": name.replace("_", " ").capitalize(), "amounts": amounts, "differs": billed != due})
    return parts


def _crumbs(check: Check) -> list[tuple[str, str]]:
    return [("Check bills", f"{reverse('bills')}?kind={check.book.kind}")]
