"""The "Try it" form, which every kind gets from its file layout. Nothing that it rates is stored."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from random import Random
from typing import Any, TypeVar

from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils import timezone

from rating.access.roles import HISTORY, VIEW
from rating.admin.shell.breakdowns import breakdown
from rating.admin.shell.forms import CellField, CellsForm
from rating.admin.shell.navigation import find_version, show_version
from rating.admin.shell.pages import page, whole_number
from rating.admin.shell.subjects import may_here
from rating.admin.shell.suggestions import Suggestions
from rating.books.content import Content
from rating.books.models import Version
from rating.core.codec import decode, encode
from rating.core.findings import Rejected
from rating.core.problems import InvalidRequest, Problem
from rating.core.quotes import Outcome
from rating.history.models import Calculation
from rating.imports.examples import Examples
from rating.kinds import AnyKind
from rating.pricing.pricer import Pricer, When
from rating.sheets.columns import Column
from rating.sheets.layouts import Values
from rating.sheets.widgets import Notation

MAX_LINES = 50
_MOST_TRIED = 20
_OF_LINE = re.compile(r"\w+\[(\d+)\]\.(.+)")
T = TypeVar("T")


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
    """The form of rating/parts/request_form.html. Each of the request's lines has its own form in `lines`."""

    def __init__(
        self, kind: AnyKind, query: QueryDict, example: Values, notation: Notation, hide: Collection[str] = ()
    ) -> None:
        """The form shows the example until it is sent. `hide` names attributes that it does not ask for."""
        self.layout, self._notation, self._renamed = kind.file_layout, notation, kind.file_layout.form_fields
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
        """Returns the request's JSON, or None if a field has an error. May raise InvalidRequest."""
        if not all(form.is_valid() for form in (self, *self.lines)):
            return None
        lines = [line.values() for line in self.lines if line.has_changed()] or [{}]
        return self.layout.body(book, self.values(), lines, self._notation)

    def in_own_words(self, outcome: T) -> T | Problem:
        """A problem with a field of the request is marked on the form, and named by its label there."""
        if not isinstance(outcome, InvalidRequest) or len(outcome.errors) != 1:
            return outcome
        path, detail = outcome.errors[0]["field"], outcome.errors[0]["detail"]
        form: _ValuesForm = self
        prefix = ""
        filled = [line for line in self.lines if line.has_changed()]
        of_line = _OF_LINE.fullmatch(path)
        if of_line and int(of_line[1]) < len(filled):
            form = filled[int(of_line[1])]
            path = of_line[2]
            prefix = f" of {self.layout.line_noun} {self.lines.index(form) + 1}"
        path = path.partition("[")[0]
        names = (self._renamed.get(path, path), path.replace(".", "_"), path.rpartition(".")[2])
        for name in names:
            target = self.layout.named(name, Notation())[0]
            column = self.layout.columns.get(name) or (target.column if target else None)
            if column and column.attribute in form.fields:
                form.add_error(column.attribute, detail)
                return InvalidRequest(f"{column.label}{prefix}: {detail}")
        return InvalidRequest(detail)


def _candidates(request: HttpRequest, version: Version) -> Iterator[Values]:
    """Yields example requests: the book's latest if the user may see them, ones from its rows, and the demo's."""
    book = version.book
    kind = version.book.get_kind()
    content = Content.of(version)
    now = timezone.now()
    day = max(version.effective_at or now, now).astimezone(content.zone).date()
    if may_here(request, HISTORY) and not book.is_example:
        for calculation in Calculation.objects.filter(book=book).order_by("-id")[:_MOST_TRIED]:
            if calculation.total is not None and not calculation.follow_up and len(calculation.request) < 2_000:
                stored = decode(calculation.request, dict[str, Any])
                yield stored | {"at": decode(calculation.facts, dict[str, Any])["day"]}
    examples = [kind.part(Examples).request(Random(seed), day) for seed in range(_MOST_TRIED if book.is_example else 1)]
    samples = list(islice(kind.part(Examples).samples(content, day), _MOST_TRIED))
    for body in (*examples, *samples) if book.is_example else (*samples, *examples):
        yield body | {"at": day.isoformat()}


def example_for(request: HttpRequest, version: Version) -> tuple[Values, bool]:
    """Returns a request to open the form on, and whether this version can rate it."""
    candidates = list(_candidates(request, version))
    with suppress(Rejected):  # A draft with faults rates nothing.
        for body in candidates:
            with suppress(InvalidRequest):
                if not isinstance(try_request(version, body | {"book": version.book.code}), Problem):
                    return body, True
    return candidates[0], False


def try_request(version: Version, body: Mapping[str, Any]) -> Outcome:
    pricer = Pricer.for_version(version, When.AS_MADE, timezone.now())
    return pricer.price(decode(encode(body), pricer.kind.sent_type), version).outcome


@page(get=VIEW)
def try_it(request: HttpRequest, pk: int) -> HttpResponse:
    version = find_version(pk)
    content = Content.of(version)
    is_asked = "lines" in request.GET
    example, is_rated = ({}, False) if is_asked else example_for(request, version)
    hidden = () if may_here(request, HISTORY) else content.kind.file_layout.personal_columns
    form = RequestForm(content.kind, request.GET, example, content.notation, hidden)
    outcome: Outcome | None = None
    try:
        body = form.body(version.book.code) if is_asked or is_rated else None
        if body:
            outcome = try_request(version, body)
    except Problem as problem:
        outcome = problem
    context = {
        "form": form,
        "suggestions": Suggestions(content).add_to([form, *form.lines]),
        "is_asked": is_asked,
        "breakdown": outcome and breakdown(version, form.in_own_words(outcome)),
    }
    return show_version(request, version, "try", "rating/try.html", "Try it", context)
