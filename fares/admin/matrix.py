"""One fare basis as a matrix of origins and destinations, which is edited in place."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from fares import models
from fares.calculator.party import BUILT_IN_TYPES
from fares.calculator.places import Market, code_of
from fares.matrices import CORNER
from fares.widgets import RouteWidget
from rating.access.roles import EDIT, VIEW
from rating.admin.shell.forms import CellField, CellsForm
from rating.admin.shell.navigation import draft_to_edit, show_version, version_of_form
from rating.admin.shell.pages import download_sheet, page, whole_number
from rating.admin.tables.editing import EditForm, save_changes
from rating.books.content import Content
from rating.books.models import Version
from rating.core.codec import decode
from rating.core.names import natural, split_list
from rating.core.problems import InvalidRequest
from rating.sheets.columns import Column
from rating.sheets.writer import Output, Value
from rating.tables.table import Row, RowChange

PLACES_SHOWN = 25  # Each way.
_BASES_OFFERED = 1_000


def _stored_fares(content: Content) -> QuerySet[models.Fare]:
    return models.Fare.objects.filter(row_set=content.row_sets.get("fares"))


class Matrix:
    """The rows of one fare basis for one type of passenger, which is blank for adults."""

    def __init__(self, content: Content, basis: str, passenger: str, more_places: list[str]) -> None:
        self.table, self.notation = content.kind.tables["fares"], content.notation
        self.basis, self.passenger = basis, passenger
        start = self.table.row(fare_basis=basis).key + "/"
        keys = _stored_fares(content).filter(key__startswith=start).values_list("key", flat=True)
        rows = [row for row in content.fetch("fares", keys).values() if row.key.startswith(start)]
        self.adults = {_market(row): row for row in rows if not row.passenger}
        self.rows = {_market(row): row for row in rows if row.passenger == passenger}
        names = [*more_places, *(place for row in rows for place in (row.origin, row.destination))]
        self.names = {code_of(name): name for name in sorted(names, key=lambda name: natural(code_of(name)))}
        terms = Counter((row.cabin, row.rule, row.both_ways) for row in self.adults.values()).most_common(1)
        # What a new adult fare gets: the commonest of the others'.
        self.terms = (
            dict(zip(("cabin", "rule", "both_ways"), terms[0][0], strict=True)) if terms and not passenger else {}
        )

    def text(self, market: Market) -> str:
        row = self.rows.get(market)
        return self.table.columns["amount"].show(row.amount, self.notation) if row else ""

    def is_mirrored(self, market: Market) -> bool:
        """Tells whether the market takes its price from the row of the reverse direction."""
        reverse = market[1], market[0]
        if market in self.rows or reverse not in self.rows:
            return False
        return any(row.both_ways for row in (self.rows[reverse], self.adults.get(reverse)) if row)

    def changes(self, amounts: dict[Market, Any]) -> Iterator[RowChange]:
        for market, amount in amounts.items():
            before = self.rows.get(market)
            if before:
                after = None if amount is None else before._replace(amount=amount)
                if after != before:
                    yield RowChange(before.key, before, after)
            elif amount is not None:
                row = self._new_row(market, amount)
                reverse = (market[1], market[0])
                reverse_has_own_fare = reverse in self.rows or amounts.get(reverse) is not None
                if market != reverse and reverse_has_own_fare:
                    row = row._replace(both_ways=False)
                yield RowChange(row.key, None, row)

    def _new_row(self, market: Market, amount: Any) -> Row:
        origin, destination = map(self.names.__getitem__, market)
        return self.table.row(
            fare_basis=self.basis,
            origin=origin,
            destination=destination,
            passenger=self.passenger,
            amount=amount,
            **self.terms,
        )

    def as_output(self) -> Output:
        """Returns the matrix as a sheet that an import can read back."""
        write = self.table.columns["amount"].widget.cell
        lines: dict[tuple[str, bool], dict[str, Value]] = {}
        for (origin, destination), row in self.rows.items():
            lines.setdefault((origin, row.both_ways), {})[destination] = write(row.amount, self.notation)
        rows = (
            [self.basis, self.passenger, "yes" if both_ways else "no", name]
            + [amounts.get(destination) for destination in self.names]
            for origin, name in self.names.items()
            for both_ways in (True, False)
            if (amounts := lines.get((origin, both_ways)))
        )
        return Output("fares", ["fare_basis", "passenger", "both_ways", CORNER, *self.names.values()], rows)


def _market(row: Row) -> Market:
    return code_of(row.origin), code_of(row.destination)


class MatrixForm(EditForm):
    """It keeps the places that it showed, as the matrix may have others by the time that it is saved."""

    places = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, matrix: Matrix, down: list[str], across: list[str], data: QueryDict | None = None) -> None:
        super().__init__(data)
        if data:
            down, across = decode(data.get("places", ""), tuple[list[str], list[str]])
            if max(len(down), len(across)) > PLACES_SHOWN:
                raise InvalidRequest("This form is not one that the page gave. Open the matrix again.")
            matrix.names = {place: place for place in (*down, *across)} | matrix.names
        self.matrix, self.down, self.across = matrix, down, across
        self.markets: dict[str, Market] = {}
        for (i, start), (j, end) in product(enumerate(down), enumerate(across)):
            has_input = _input(i, j) in data if data else not matrix.is_mirrored((start, end))
            if has_input:
                self.markets[_input(i, j)] = start, end
                label = f"{matrix.names[start]} to {matrix.names[end]}"
                self.fields[_input(i, j)] = CellField(
                    matrix.table.columns["amount"], matrix.notation, label=label, in_table=True, required=False
                )
        self._current = {name: matrix.text(market) for name, market in self.markets.items()}
        self.initial["places"] = json.dumps([down, across])
        self.show(self._current)
        self.fit_to_texts()

    def clean(self) -> None:
        self._edits = self.edits_to_save(self._current)

    def changes(self) -> list[RowChange]:
        return list(self.matrix.changes({self.markets[name]: self.cleaned_data[name] for name in self._edits}))

    def grid(self) -> list[tuple[str, list[tuple[forms.BoundField | None, str]]]]:
        """Returns a row for each origin. A cell has an input, or else the reverse direction's price."""
        return [
            (
                self.matrix.names[start],
                [
                    (self[_input(i, j)], "") if _input(i, j) in self.markets else (None, self.matrix.text((end, start)))
                    for j, end in enumerate(self.across)
                ],
            )
            for i, start in enumerate(self.down)
        ]


def _input(row: int, column: int) -> str:
    return f"cell-{row}-{column}"


class ViewForm(CellsForm):
    """Asks which matrix to show."""

    def __init__(self, content: Content, query: QueryDict) -> None:
        bases = _stored_fares(content).order_by("fare_basis").values_list("fare_basis", flat=True).distinct()
        self.bases = list(bases[:_BASES_OFFERED])
        super().__init__(query.dict() | {"basis": query.get("basis") or next(iter(self.bases), "")})
        column = content.kind.tables["fares"].columns["fare_basis"]
        types = [*BUILT_IN_TYPES[1:], *(row.type for row in content.scan("passengers"))]
        self.fields["basis"] = CellField(column, content.notation)
        self.fields["basis"].widget.attrs["list"] = "fare-bases"
        self.fields["passenger"] = forms.ChoiceField(
            required=False, choices=[("", "adult"), *zip(types, types, strict=True)]
        )
        more = Column(RouteWidget(), "", name="more_places", default="")
        self.fields["more"] = CellField(more, content.notation)

    def matrix(self, content: Content) -> Matrix:
        chosen = self.cleaned_data
        return Matrix(content, chosen["basis"], chosen["passenger"], split_list(chosen["more"]))


@page(get=VIEW, post=EDIT)
def fare_matrix(request: HttpRequest, pk: int) -> HttpResponseBase:
    version = version_of_form(request, pk, kind="fares")
    content = Content.of(version)
    view = ViewForm(content, request.GET)
    if not view.is_valid():
        return _show(request, version, {"view": view})
    if request.method == "POST":
        draft = draft_to_edit(request, version)
        form = MatrixForm(view.matrix(Content.of(draft)), [], [], request.POST.copy())
        if saved_in := save_changes(request, draft, form.matrix.table, [form], form.changes):
            return redirect(f"{reverse('fares-matrix', args=[saved_in.pk])}?{request.GET.urlencode()}")
        return _show(request, version, {"view": view, "form": form}, 400)
    matrix = view.matrix(content)
    if "format" in request.GET:
        return download_sheet(request, f"{version.book.code}-fares-matrix", matrix.as_output())
    places = list(matrix.names)
    pages = [places[start : start + PLACES_SHOWN] for start in range(0, len(places), PLACES_SHOWN)] or [[]]
    down, across = (min(whole_number(request.GET.get(side)), len(pages) - 1) for side in ("down", "across"))
    ranges = [f"{matrix.names[each[0]]} to {matrix.names[each[-1]]}" for each in pages if pages[1:]]
    form = MatrixForm(matrix, pages[down], pages[across])
    sides = [("down", "Origins", down), ("across", "Destinations", across)]
    return _show(request, version, {"view": view, "form": form, "ranges": ranges, "sides": sides})


def _show(request: HttpRequest, version: Version, context: dict[str, Any], status: int = 200) -> HttpResponse:
    if form := context.get("form"):
        context["across"] = [form.matrix.names[place] for place in form.across]
    return show_version(request, version, "fares-matrix", "fares/matrix.html", "Matrix", context, status)
