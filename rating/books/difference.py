"""What changed between two contents, row by row, matched on the rows' keys."""

from itertools import chain, islice
from operator import attrgetter, countOf

from msgspec import Struct

from rating.books import storage
from rating.books.content import Content, Rows
from rating.tables.table import Row, RowChange


class Difference:
    def __init__(self, old: Content, new: Content) -> None:
        self.old, self.new = old, new
        self._changes: dict[str, dict[str, RowChange]] = {}

    def of(self, table: str) -> dict[str, RowChange]:
        """By key, in key order."""
        if table not in self._changes:
            before, after = self._unequal(table)
            keys = sorted(before | after)  # Sorting is quick here, as each side is mostly in order already.
            changes = dict(zip(keys, map(RowChange, keys, map(before.get, keys), map(after.get, keys)), strict=True))
            if table == "settings" and self.old.book.currency and self.old.size(table):
                changes = {key: change for key, change in changes.items() if not self._goes_without_saying(change)}
            self._changes[table] = changes
        return self._changes[table]

    def _goes_without_saying(self, change: RowChange) -> bool:
        """Whether this is a setting that one side lacks, and that publishing would give the same value anyway.

        Versions from an earlier release lack the settings that were added since.
        """
        if change.before and change.after:
            return False
        lacking = self.new if change.before else self.old
        return lacking.as_published().rows("settings").get(change.key) == (change.before or change.after)

    def _unequal(self, slug: str) -> tuple[Rows, Rows]:
        old_set = self.old.row_sets.get(slug)
        new_set = self.new.row_sets.get(slug)
        if old_set and old_set == new_set:
            return {}, {}
        if old_set and new_set and not self.old.new_keys(slug) and not self.new.new_keys(slug):
            table = self.new.kind.tables[slug]
            return (
                {row.key: row for row in storage.rows_missing_from(table, old_set, new_set)},
                {row.key: row for row in storage.rows_missing_from(table, new_set, old_set)},
            )
        old = self.old.rows(slug)
        new = self.new.rows(slug)
        after = {key: row for key, row in new.items() if old.get(key) != row}
        return {key: row for key, row in old.items() if key in after or key not in new}, after

    def extended_to(self, new: Content, changed_table: str) -> "Difference":
        """Returns the difference to `new`, which differs from `self.new` in one table. Only that is compared again."""
        extended = Difference(self.old, new)
        extended._changes = {table: changes for table, changes in self._changes.items() if table != changed_table}
        return extended

    def written(self, table: str) -> list[Row]:
        """The rows that were added or changed, as they now are."""
        return [change.after for change in self.of(table).values() if change.after]

    def removes_from(self, table: str) -> bool:
        return any(change.after is None for change in self.of(table).values())

    def touches(self, *tables: str) -> bool:
        return any(self.of(table) for table in tables or self.new.kind.tables)

    def counts(self, *tables: str) -> dict[str, int]:
        changes = [*chain.from_iterable(self.of(table).values() for table in tables or self.new.kind.tables)]
        added = countOf(map(attrgetter("before"), changes), None)
        removed = countOf(map(attrgetter("after"), changes), None)
        return {"added": added, "changed": len(changes) - added - removed, "removed": removed}


ROWS_LOGGED = 50


class Described(Struct):
    """A change to many rows in words: the first rows of each table before and after, and the counts."""

    before: dict[str, str]
    after: dict[str, str]
    note: str
    keys: dict[str, list[str]] = {}  # The keys of all the changed rows, by table.


def describe_difference(difference: Difference) -> Described:
    before: dict[str, str] = {}
    after: dict[str, str] = {}
    notation = difference.new.notation
    for slug, table in difference.new.kind.tables.items():
        for change in islice(difference.of(slug).values(), ROWS_LOGGED):
            old, new = (table.texts_by_header(row, notation) for row in (change.before, change.after))
            for side, texts, other in ((before, old, new), (after, new, old)):
                if texts:
                    differing = (f"{header} {text}" for header, text in texts.items() if other.get(header) != text)
                    side[f"{slug}:{change.key}"] = ", ".join(differing)
    note = ", ".join(f"{count:,} {outcome}" for outcome, count in difference.counts().items())
    keys = {slug: list(difference.of(slug)) for slug in difference.new.kind.tables if difference.of(slug)}
    return Described(before, after, note, keys)
