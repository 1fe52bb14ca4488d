"""The "Try it" form, which every kind gets from its file layout. Nothing that it rates is stored."""

from collections.abc import Collection, Mapping
from random import Random
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils import timezone

from rating.access.roles import HISTORY, VIEW
from rating.admin.shell.breakdowns import breakdown
from rating.admin.shell.cells import CellField, CellsForm
from rating.admin.shell.navigation import find_version, show_version
from rating.admin.shell.pages import page, whole_number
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
from rating.sheets.columns import Column
from rating.sheets.widgets import Notation

MAX_LINES = 50


class _ValuesForm(CellsForm):
    def __init__(
        self, columns: Mapping[str, Column], notation: Notation, data: Any, *, in_table: bool = False, **options: Any
    ) -> None:
        super().__init__(data, **options)
        self.fields.update({name: CellField(column, notation, in_table=in_table) for name, column in columns.items()})
        if in_table:
            self.fit_to_texts()

    def has_changed(self) -> bool:
        return any(map(self.text, self.fields))

    def values(self) -> Values:
        return {name: value for name, value in self.cleaned_data.items() if value is not None}


class RequestForm(_ValuesForm):
    """For the template rating/parts/request_form.html, as `form`. Each of the request's lines is a form in `lines`."""

    def __init__(
        self, kind: AnyKind, query: QueryDict, example: Values, notation: Notation, hide: Collection[str] = ()
    ) -> None:
        """It holds the example until it is sent. `hide` names attributes that this form does not ask for."""
        self.layout, self._notation = kind.file_layout, notation
        columns = {name: c for name, c in self.layout.columns.items() if name not in ("reference", "billed", *hide)}
        data = query if "lines" in query else self._example_data(example)
        super().__init__({name: column for name, column in columns.items() if column.per_request}, notation, data)
        of_lines = {name: column for name, column in columns.items() if not column.per_request}
        count = min(max(whole_number(data.get("lines")) + ("more" in data), 1), MAX_LINES) if of_lines else 0
        self.lines = [
            _ValuesForm(of_lines, notation, data, in_table=True, prefix=str(place), empty_permitted=True)
            for place in range(count)
        ]
        if self.lines and not any(line.has_changed() for line in self.lines):
            self.lines[0].empty_permitted = False

    def _example_data(self, example: Values) -> Any:
        whole, lines = self.layout.cells_of(example, self._notation)
        of_lines = {f"{place}-{name}": text for place, line in enumerate(lines) for name, text in line.items()}
        texts = {"at": example.get("at"), **whole, **of_lines, "lines": len(lines) + 1}
        return {name: str(text or "") for name, text in texts.items()}

    def body(self, book: str) -> Values | None:
        """The request's JSON, or None with errors on the fields. May raise InvalidRequest."""
        if not all(form.is_valid() for form in (self, *self.lines)):
            return None
        lines = [line.values() for line in self.lines if line.has_changed()] or [{}]
        return self.layout.body(book, self.values(), lines, self._notation)


def example_for(request: HttpRequest, version: Version) -> Values:
    """The book's latest request, for those who may see it, so that the form opens on something that this book rates."""
    book, now = version.book, timezone.now()
    day = max(version.effective_at or now, now).astimezone(book.zone).date()
    recent = Calculation.objects.filter(book=book).order_by("-id")[:20] if request.user.has_perm(HISTORY) else ()
    for calculation in () if book.is_example else recent:
        if calculation.total is not None and not calculation.follow_up and len(calculation.request) < 2_000:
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
