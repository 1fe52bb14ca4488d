"""The three-way merge that settles both kinds of conflict between versions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rating.books.content import Content
from rating.books.diff import Difference
from rating.books.tables import Row

MINE, THEIRS = "mine", "theirs"
EVERY_OTHER = "*"
# MINE or THEIRS by a clash's name, with EVERY_OTHER for those not named.
Choices = Mapping[str, str]


@dataclass(frozen=True)
class Clash:
    """A row that the two sides changed in different ways."""

    table: str
    key: str
    ancestor: Row | None
    mine: Row | None
    theirs: Row | None

    @property
    def name(self) -> str:
        return f"{self.table}:{self.key}"

    def choice(self, choices: Choices) -> str | None:
        return choices.get(self.name) or choices.get(EVERY_OTHER)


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
                    yield Clash(table, key, mine.before, mine.after, theirs.after)

    def is_settled_by(self, choices: Choices) -> bool:
        return all(clash.choice(choices) in (MINE, THEIRS) for clash in self.clashes())

    def result(self, choices: Choices) -> Content:
        yielded = {(clash.table, clash.key) for clash in self.clashes() if clash.choice(choices) == THEIRS}
        merged = self.theirs.new
        for table in filter(self.mine.touches, self._tables):
            if not self.theirs.touches(table):
                merged = merged.with_table_of(self.mine.new, table)
                continue
            rows = self.theirs.new.rows(table) | {
                key: change.after for key, change in self.mine.of(table).items() if (table, key) not in yielded
            }
            merged = merged.with_rows({table: {key: row for key, row in rows.items() if row is not None}})
        return merged
