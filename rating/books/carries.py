"""Looking behind the fixes that were carried into a later version.

A carried fix overwrites cells of that version, such as a scheduled increase. A draft that changes those cells again
is merged with what the version had of its own, so that undoing the fix brings the increase back.
"""

from collections.abc import Iterator
from datetime import datetime

from rating.books.content import Content
from rating.books.difference import Difference
from rating.books.merge import Clash, with_cells_of
from rating.books.models import Version
from rating.books.timeline import fix_carried_into
from rating.sheets.widgets import Notation
from rating.tables.table import Row, Table


def _lineage(later: Version, at: datetime) -> Iterator[Version]:
    """Yields the version and those that it was copied from, back to the first that takes effect by `at`."""
    version: Version | None = later
    while version:
        yield version
        if not version.effective_at or version.effective_at <= at:
            return
        version = version.moves or version.base


def _changed_cells(table: Table, old: Row | None, new: Row | None) -> set[str]:
    before, after = (table.texts_by_header(row, Notation()) for row in (old, new))
    return {header for header in before | after if before.get(header) != after.get(header)}


def rows_before_carries(mine: Difference, later: Version, at: datetime) -> dict[tuple[str, str], Clash]:
    """Finds the rows that must be merged from another ancestor than the one that `mine` starts from.

    The result is keyed by table and row key. Each clash holds the true common ancestor, and the later version's row as
    it was before fixes were carried into it.
    """
    *copies, origin = _lineage(later, at)
    carries = []  # For each fix: the versions before and after it, and the later one before and after it was carried.
    for copy in copies:
        if fix := fix_carried_into(copy):
            carries.append((fix.base, fix, copy.base, copy))
    found = {}
    for slug, table in mine.new.kind.tables.items():
        changes = mine.of(slug)
        has_my_ancestor = not carries and origin.row_sets.get(slug) == mine.old.row_sets.get(slug)
        if not changes or has_my_ancestor:
            continue

        def rows_in(version: Version | None, slug: str = slug) -> dict[str, Row]:
            return Content.starting_from(later.book, version).fetch(slug, mine.of(slug))

        later_rows = rows_in(later)
        origin_rows = rows_in(origin)
        carried_rows = [[rows_in(version) for version in carry] for carry in carries]
        for key, change in changes.items():
            ancestor = change.before
            theirs = later_rows.get(key)
            for sides in carried_rows:
                unfixed, fixed, own, carried = (rows.get(key) for rows in sides)
                if own == carried or ancestor == change.after:
                    continue
                cells_of_fix = _changed_cells(table, unfixed, fixed)
                if cells_of_fix & _changed_cells(table, change.before, change.after):
                    # Take the fix back out of both, so that the later version shows what it had of its own.
                    ancestor = with_cells_of(table, fixed, ancestor, unfixed)
                    theirs = with_cells_of(table, carried, theirs, own)
            if theirs != ancestor and origin_rows.get(key) == change.after:
                ancestor = change.after  # The later version was built on the very row that the draft goes back to.
            if ancestor != change.before:
                found[slug, key] = Clash(table, key, ancestor, change.after, theirs)
    return found
