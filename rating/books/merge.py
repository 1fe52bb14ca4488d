"""The three-way merge that settles both kinds of conflict between versions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.breaks import Breaks
from rating.tables.table import Row, RowChange, Table

SIDES = MINE, THEIRS, BOTH = "mine", "theirs", "both"
EVERY_OTHER = "*"
# Maps a clash's name to one of SIDES. The name EVERY_OTHER stands for all clashes that are not named.
MergeChoices = Mapping[str, str]


@dataclass(frozen=True)
class Clash:
    """A row that both sides changed."""

    table: Table
    key: str
    ancestor: Row | None
    mine: Row | None
    theirs: Row | None

    @property
    def name(self) -> str:
        return f"{self.table.slug}:{self.key}"

    def choice(self, choices: MergeChoices) -> str | None:
        return choices.get(self.name) or choices.get(EVERY_OTHER)

    def sides(self) -> dict[str, Row | None]:
        """Returns the rows to choose from.

        BOTH is their row with the cells that I changed, so that a fix does not undo an increase in another cell.
        """
        if not (self.ancestor and self.mine and self.theirs):
            return {MINE: self.mine, THEIRS: self.theirs}
        both = with_cells_of(self.table, self.ancestor, self.mine, self.theirs)
        return {BOTH: both, MINE: self.mine, THEIRS: self.theirs}

    @property
    def needs_choice(self) -> bool:
        return self.ancestor not in (self.mine, self.theirs) and self.mine != self.theirs

    def outcome(self, choices: MergeChoices) -> Row | None:
        if self.needs_choice:
            return self.sides().get(self.choice(choices) or MINE, self.mine)
        return self.theirs if self.mine == self.ancestor else self.mine


def with_cells_of(table: Table, ancestor: Row | None, mine: Row | None, theirs: Row | None) -> Row | None:
    """Their row, with each cell in which mine differs from the ancestor."""
    if not (ancestor and mine and theirs):
        return theirs if mine == ancestor else mine
    sides = [row._asdict() for row in (ancestor, mine, theirs)]
    cells = _combined(*sides)
    if table.breaks:
        name = table.breaks.attribute
        # Each weight break counts as a cell of its own.
        by_weight = _combined(*(side[name].parts() for side in sides))
        breaks = Breaks.joined(by_weight[weight] for weight in sorted(by_weight))
        cells[name] = breaks or getattr(mine, name)
    return theirs._replace(**cells)


def _combined(old: Mapping[Any, Any], mine: Mapping[Any, Any], theirs: Mapping[Any, Any]) -> dict[Any, Any]:
    removed = dict.fromkeys(old.keys() - mine.keys())
    changed = {name: cell for name, cell in mine.items() if cell != old.get(name)}
    return {**theirs, **removed, **changed}


class Merge:
    def __init__(self, mine: Difference, theirs: Content, rewound: Mapping[tuple[str, str], Clash] = {}) -> None:
        """`mine` leads from the common ancestor to my content.

        `rewound` has the rows, by table and key, that must be merged from an earlier ancestor. See `carries`.
        """
        self.rewound = rewound
        self.mine = mine
        self.theirs = Difference(mine.old, theirs)
        self._tables = theirs.kind.tables

    def mine_lacks_theirs(self) -> bool:
        return any(
            self.mine.of(table).get(key) != change
            for table in self._tables
            for key, change in self.theirs.of(table).items()
        )

    def theirs_lacks_mine(self) -> bool:
        return any(
            self._lacks(table, key, change) for table in self._tables for key, change in self.mine.of(table).items()
        )

    def _lacks(self, table: str, key: str, my_change: RowChange) -> bool:
        """Whether their content is still without that change of mine."""
        their_change = self.theirs.of(table).get(key)
        clash = self.rewound.get((table, key))
        if clash is None:
            return their_change != my_change
        their_row = their_change.after if their_change else my_change.before
        return clash.needs_choice or clash.outcome({}) != their_row

    def agree_somewhere(self) -> bool:
        return any(
            self.theirs.of(table).get(key) == change
            for table in self._tables
            for key, change in self.mine.of(table).items()
        )

    def clashes(self) -> Iterator[Clash]:
        for table in self._tables:
            for key, mine in self.mine.of(table).items():
                rewound = self.rewound.get((table, key))
                theirs = self.theirs.of(table).get(key)
                if rewound:
                    if rewound.needs_choice:
                        yield rewound
                elif theirs and theirs.after != mine.after:
                    yield Clash(self._tables[table], key, mine.before, mine.after, theirs.after)

    def is_settled_by(self, choices: MergeChoices) -> bool:
        return all(clash.choice(choices) in SIDES for clash in self.clashes())

    def result(self, choices: MergeChoices) -> Content:
        chosen = {clash.name: clash.outcome(choices) for clash in (*self.clashes(), *self.rewound.values())}
        merged = self.theirs.new
        for table in filter(self.mine.touches, self._tables):
            if not self.theirs.touches(table) and not self.rewound:
                merged = merged.with_table_of(self.mine.new, table)
                continue
            my_rows = {key: chosen.get(f"{table}:{key}", change.after) for key, change in self.mine.of(table).items()}
            rows = self.theirs.new.rows(table) | my_rows
            merged = merged.with_rows({table: {key: row for key, row in rows.items() if row is not None}})
        return merged
