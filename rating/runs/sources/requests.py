"""A sheet of orders, shipments or trips, read into requests."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from rating.core.findings import Finding, Findings, Level, fault, notice
from rating.core.problems import InvalidRequest, Problem
from rating.db.bulk import chunked
from rating.runs.sources.spool import REQUESTS_AT_ONCE, Packed, Spool, unpack
from rating.sheets.cells import Cell, NumberedRow, Unreadable, cell_text, is_blank
from rating.sheets.columns import Target
from rating.sheets.layouts import FileLayout, Values
from rating.sheets.reader import SheetReader
from rating.sheets.readings import Reading, UnclearFile
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation

_AT_ONCE = 5_000
_ZERO = re.compile("[0.,]*")


@dataclass
class FileRequest:
    rows: list[NumberedRow]
    whole: Values = field(default_factory=dict)
    body: Values = field(default_factory=dict)
    problem: Problem | None = None

    @property
    def first_row(self) -> int:
        return self.rows[0][0]


@dataclass(slots=True)
class RequestRow:
    given: NumberedRow
    values: Values
    faults: list[Finding] | None


class RequestFile:
    """Gathers what the reader makes of a sheet's rows into requests. Raises UnclearFile if it cannot be read."""

    def __init__(self, layout: FileLayout, source: Source, notation: Notation, spool: Spool) -> None:
        self.layout = layout
        self.findings = findings = Findings()
        self._reader = reader = SheetReader(layout, findings, notation=notation, choices=source.choices)
        self.rows = 0
        self.book_names: set[str] = set()  # As its rows spell them.
        self._by_line: set[str] = set()
        try:
            for rows in chunked(reader.open(source), _AT_ONCE):
                reader.survey(rows)
                if "book" in layout.columns:
                    self.book_names.update(filter(None, self._ids("book", rows)))
                spool.add(self._references(rows), rows)
                self.rows += len(rows)
        except Unreadable as error:
            findings.add(fault(str(error), table=source.name, row=error.row))
        else:
            if reader.settle():
                self.notation = reader.notation
                self._find_amounts_by_line(spool, findings)
        UnclearFile.refuse(findings, reader.reading)
        self.notices = [str(found.located(table=None)) for found in findings.first(Level.NOTICE)]
        self.separator = reader.headed.grid.separator
        self.headers = [heading.text for heading in reader.headed.headings]
        self.known = {target.column.attribute: heading.index for target, heading in reader.meanings.read.items()}

    @property
    def reading(self) -> Reading:
        return self._reader.reading

    def has(self, attribute: str) -> bool:
        return attribute in self._reader.meanings.present

    def _references(self, rows: list[NumberedRow]) -> list[str | None]:
        first, *others = (self._ids(name, rows) for name in self.layout.identity)
        return [ids[0] and repr(ids) for ids in zip(first, *others, strict=True)] if others else first

    def _ids(self, attribute: str, rows: list[NumberedRow]) -> list[str | None]:
        target = Target(self.layout.columns[attribute])
        meanings = self._reader.meanings
        if target not in meanings.read:
            return [meanings.constants.get(target) or None] * len(rows)
        index = meanings.read[target].index
        references: list[str | None] = []
        for _, cells in rows:
            try:
                is_given = index < len(cells) and not is_blank(cells[index])
                references.append(target.column.read(cells[index], self._reader.notation) if is_given else None)
            except ValueError:
                references.append(None)  # The row stands alone, and gets its reason when it is parsed.
        return references

    def parsed(self, references: Iterable[list[NumberedRow]]) -> Iterator[list[RequestRow]]:
        for chunk in chunked(references, REQUESTS_AT_ONCE):
            given = [row for group in chunk for row in group]
            parsed = self._reader.parse(self._reader.block(given))
            names = list(parsed.values)
            faults = parsed.faults
            rows = (
                RequestRow(row, {n: v for n, v in zip(names, values, strict=True) if v is not None}, faults.get(place))
                for place, (row, *values) in enumerate(zip(given, *parsed.values.values(), strict=True))
            )
            for group in chunk:
                yield [next(rows) for _ in group]

    def _find_amounts_by_line(self, spool: Spool, findings: Findings) -> None:
        """An amount that differs between the rows of any request is each line's own throughout the file."""
        read = {target.column.attribute: heading for target, heading in self._reader.meanings.read.items()}
        names = [name for name in self.layout.by_line if name in read]
        differing: dict[str, int] = {}
        repeated: dict[str, int] = {}
        later: set[str] = set()

        def may_tell_more(rows: list[NumberedRow]) -> bool:
            if len(rows) < 2:
                return False
            for name in names:
                first, *rest = (cells[read[name].index : read[name].index + 1] for _, cells in rows)
                is_repeated = name in repeated and rest.count(first) == len(rest)
                if name not in differing and not is_repeated and not _are_blank_or_zero(first, rest):
                    return True
            return False

        worth_parsing = filter(may_tell_more, map(unpack, spool.references()))
        references = self.parsed(worth_parsing) if names else ()
        for rows in (rows for of_reference in references for rows in self.split(of_reference)):
            for name in names:
                amounts = [row.values[name] for row in rows if name in row.values and not row.faults]
                if len(amounts) > 1 and any(amounts):
                    first_rows = differing if len(set(amounts)) > 1 else repeated
                    first_rows.setdefault(name, rows[0].given[0])
                elif any(amounts) and name not in rows[0].values:
                    later.add(name)
        # If some request has the amount only on a later row, it belongs to lines, even where another repeats it.
        differing |= {name: row for name, row in repeated.items() if name in later}
        noun, line = self.layout.words.noun, self.layout.line_noun
        for name, row in differing.items():
            self._by_line.add(name)
            detail = f"It differs between the rows of one {noun}, so it was read as each {line}'s own."
            findings.add(notice(detail, row=row, column=read[name].text))
        for name, row in repeated.items():
            own = self.layout.by_line[name]
            if own and name not in differing and not read[name].chosen_as:
                detail = (
                    f"Repeated on the rows of one {noun}, it counts once. If it is each {line}'s own, map it to {own}."
                )
                findings.add(notice(detail, row=row, column=read[name].text))

    def split(self, rows: list[RequestRow]) -> list[list[RequestRow]]:
        """Splits the rows of one reference into requests. Here they are all one, but bills can be several."""
        return [rows]

    def requests(self, book: str, references: Iterable[Packed]) -> Iterator[FileRequest]:
        for rows in self.parsed(map(unpack, references)):
            self.fill(request := FileRequest([row.given for row in rows]), rows, book)
            yield request

    def fill(self, request: FileRequest, rows: list[RequestRow], book: str, leave_out: Collection[str] = ()) -> None:
        """Gives the request its body or its problem. `leave_out` names columns that are not about the request."""
        try:
            _refuse_faults(rows)
            whole, lines = self.layout.combine([row.values for row in rows], self._by_line)
            own = {name: value for name, value in whole.items() if name not in leave_out} if leave_out else whole
            request.whole = whole
            request.body = self.layout.body(book, own, lines, self.notation)
        except Problem as problem:
            request.problem = problem.with_traceback(None)


def _are_blank_or_zero(first: list[Cell], rest: list[list[Cell]]) -> bool:
    """Tells whether a column's later cells are all blank, or its cells are all zero. Short rows lack the cell."""
    later = {cell for cells in rest for cell in cells if cell != ""}
    return not later or all(_ZERO.fullmatch(cell_text(cell)) for cell in (*first, *later))


def _refuse_faults(rows: list[RequestRow]) -> None:
    for row in rows:
        if row.faults:
            first = row.faults[0]
            raise InvalidRequest(f"Row {row.given[0]}{f', {first.column}' if first.column else ''}: {first.detail}")
