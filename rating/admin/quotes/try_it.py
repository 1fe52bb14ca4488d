"""The "Try it" form, which every kind gets from its file layout. Nothing that it rates is stored."""

from collections.abc import Collection, Mapping
from random import Random
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils import timezone

from rating.access.roles import HISTORY, VIEW
from rating.admin.shell.breakdowns import breakdown
from rating.admin.shell.navigation import find_version, show_version
from rating.admin.shell.pages import page, whole_number
from rating.admin.tables.forms import Input
from rating.books.cache import loaded_rates
from rating.books.content import Content
from rating.books.models import Version
from rating.core.codec import decode, encode
from rating.core.problems import Problem
from rating.core.quotes import time_facts
from rating.history.models import Calculation
from rating.history.replay import Outcome, attempt
from rating.kinds import AnyKind, Lookup
from rating.quotes.files.layouts import Values
from rating.sheets.widgets import Notation

MAX_LINES = 50


class RequestForm:
    """For the template rating/request_form.html, as `form`."""

    def __init__(
        self, kind: AnyKind, query: QueryDict, example: Values, notation: Notation, hide: Collection[str] = ()
    ) -> None:
        """It shows the example until it is sent. `hide` names attributes that this form does not ask for."""
        self.layout, self._notation, self.is_sent = kind.file_layout, notation, "lines" in query
        columns = {name: c for name, c in self.layout.columns.items() if name not in ("reference", "billed", *hide)}
        whole, lines = self.layout.cells_of(example, notation)
        count = whole_number(query.get("lines")) + ("more" in query) if self.is_sent else len(lines) + 1
        self.whole = [Input(name, column.label, column) for name, column in columns.items() if column.per_request]
        of_lines = {name: column for name, column in columns.items() if not column.per_request}
        self.lines = [
            [Input(f"{place}-{name}", column.label, column) for name, column in of_lines.items()]
            for place in range(min(max(count, 1), MAX_LINES) if of_lines else 0)
        ]
        if self.is_sent:
            for box in self._inputs():
                box.take(query)
        else:
            for inputs, texts in zip(
                [self.whole, *self.lines], [{"at": example.get("at", ""), **whole}, *lines], strict=False
            ):
                for box in inputs:
                    box.text = str(texts.get(box.column.attribute) or "")

    def _inputs(self) -> list[Input]:
        return [box for inputs in (self.whole, *self.lines) for box in inputs]

    def _values(self, inputs: list[Input]) -> Values:
        values = {box.column.attribute: box.read(self._notation) for box in inputs}
        return {name: value for name, value in values.items() if value is not None}

    def body(self, book: str) -> Values | None:
        """The request's JSON, or None with errors on the inputs. May raise InvalidRequest."""
        whole = self._values(self.whole)
        filled = [inputs for inputs in self.lines if any(box.text for box in inputs)] or self.lines[:1]
        lines = [self._values(inputs) for inputs in filled] or [{}]
        if any(box.error for box in self._inputs()):
            return None
        return self.layout.body(book, whole, lines, self._notation)


def example_for(request: HttpRequest, version: Version) -> Values:
    """The book's latest request, for those who may see it, so that the form opens on something that this book rates."""
    book, now = version.book, timezone.now()
    day = max(version.effective_at or now, now).astimezone(book.zone).date()
    recent = Calculation.objects.filter(book=book).order_by("-id")[:20] if request.user.has_perm(HISTORY) else ()
    for calculation in () if book.is_example else recent:
        if calculation.total is not None and len(calculation.request) < 2_000:
            stored = decode(calculation.request, dict[str, Any])
            return stored | {"at": decode(calculation.facts, dict[str, Any])["day"]}
    return book.get_kind().example_request(Random(0), day) | {"at": day.isoformat()}


def try_request(version: Version, body: Mapping[str, Any]) -> Outcome:
    kind, now = version.book.get_kind(), timezone.now()
    request = decode(encode(body), kind.request_type)
    time = time_facts(request.at, Content.of(version).zone, now)
    return attempt(kind, loaded_rates(version), request, time, Lookup(version.book_id, now))


@page(get=VIEW)
def try_it(request: HttpRequest, pk: int) -> HttpResponse:
    version = find_version(pk)
    form = RequestForm(
        version.book.get_kind(), request.GET, example_for(request, version), Content.of(version).notation
    )
    outcome: Outcome | None
    try:
        body = form.body(version.book.code)
        outcome = try_request(version, body) if body else None
    except Problem as problem:
        outcome = problem
    context = {"form": form, "breakdown": outcome and breakdown(version, outcome)}
    return show_version(request, version, "try", "rating/try.html", "Try it", context)
