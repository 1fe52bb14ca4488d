"""The three-way merge that settles both kinds of conflict between versions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.breaks import Breaks
from rating.tables.table import Row, Table

SIDES = MINE, THEIRS, BOTH = "mine", "theirs", "both"
EVERY_OTHER = "*"
# One of SIDES by a clash's name, with EVERY_OTHER for those not named.
Choices = Mapping[str, str]


@dataclass(frozen=True)
class Clash:
    """A row that the two sides changed in different ways."""

    table: Table
    key: str
    ancestor: Row | None
    mine: Row | None
    theirs: Row | None

    @property
    def name(self) -> str:
        return f"{self.table.slug}:{self.key}"

    def choice(self, choices: Choices) -> str | None:
        return choices.get(self.name) or choices.get(EVERY_OTHER)

    def sides(self) -> dict[str, Row | None]:
        """BOTH is their row with the cells that I changed, so that a fix does not undo an increase beside it."""
        if not (self.ancestor and self.mine and self.theirs):
            return {MINE: self.mine, THEIRS: self.theirs}
        old, mine, theirs = (row._asdict() for row in (self.ancestor, self.mine, self.theirs))
        cells = _combined(old, mine, theirs)
        if self.table.breaks:
            name = self.table.breaks.attribute
            cells[name] = Breaks.of(_combined(*(row[name].rates() for row in (old, mine, theirs)))) or mine[name]
        return {BOTH: self.theirs._replace(**cells), MINE: self.mine, THEIRS: self.theirs}


def _combined(old: Mapping[Any, Any], mine: Mapping[Any, Any], theirs: Mapping[Any, Any]) -> dict[Any, Any]:
    return {name: (theirs if mine.get(name) == old.get(name) else mine).get(name) for name in {*mine, *theirs}}


class Merge:
    def __init__(self, mine: Difference, theirs: Content) -> None:
        """`mine` leads from the common ancestor to my content."""
        self.mine, self.theirs = mine, Difference(mine.old, theirs)
        self._tables = theirs.kind.tables

    def _lacks(self, changed: Difference, other: Difference) -> bool:
        return any(
            other.of(table).get(key) != change for table in self._tables for key, change in changed.of(table).items()
        )

    def mine_lacks_theirs(self) -> bool:
        return self._lacks(self.theirs, self.mine)

    def theirs_lacks_mine(self) -> bool:
        return self._lacks(self.mine, self.theirs)

    def agree_somewhere(self) -> bool:
        return any(
            self.theirs.of(table).get(key) == change
            for table in self._tables
            for key, change in self.mine.of(table).items()
        )

    def clashes(self) -> Iterator[Clash]:
        for table in self._tables:
            for key, mine in self.mine.of(table).items():
                if (theirs := self.theirs.of(table).get(key)) and theirs.after != mine.after:
                    yield Clash(self._tables[table], key, mine.before, mine.after, theirs.after)

    def is_settled_by(self, choices: Choices) -> bool:
        return all(clash.choice(choices) in SIDES for clash in self.clashes())

    def result(self, choices: Choices) -> Content:
        chosen = {clash.name: clash.sides().get(clash.choice(choices) or MINE, clash.mine) for clash in self.clashes()}
        merged = self.theirs.new
        for table in filter(self.mine.touches, self._tables):
            if not self.theirs.touches(table):
                merged = merged.with_table_of(self.mine.new, table)
                continue
            rows = self.theirs.new.rows(table) | {
                key: chosen.get(f"{table}:{key}", change.after) for key, change in self.mine.of(table).items()
            }
            merged = merged.with_rows({table: {key: row for key, row in rows.items() if row is not None}})
        return merged
