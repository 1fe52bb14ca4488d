"""What a user says about how a file is to be read, in the admin, a command or the API."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from rating.core.problems import InvalidRequest

_MOST_SKIPPED = 10_000
PASS_OVER = "-"  # What a header is mapped to when its column is to be ignored.


class Choices(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Whatever is left open is read from the file, or asked about."""

    sheet: str | None = None
    columns: dict[str, str] = {}  # Maps a header, or 'column C', to our column's name, a break's weight or PASS_OVER.
    values: dict[str, str] = {}  # Maps our column's name to the text that all rows get in it.
    skip_rows: list[int] = []
    dates: Literal["day-first", "month-first"] | None = None
    decimals: Literal["point", "comma"] | None = None
    hidden: Literal["read", "skip"] | None = None  # What to do with hidden rows and columns.
    tables: dict[str, "Choices"] = {}  # What holds for one table only.

    def of(self, table: str) -> "Choices":
        return replace(self.updated(self.tables.get(table, Choices())), tables={})

    def updated(self, later: "Choices") -> "Choices":
        given = {name: value for name, value in asdict(later).items() if value}
        # One column has one source, so a later choice for it displaces the earlier.
        taken = {*later.columns.values(), *later.values} - {PASS_OVER}
        given["columns"] = {theirs: ours for theirs, ours in self.columns.items() if ours not in taken} | later.columns
        given["values"] = {ours: text for ours, text in self.values.items() if ours not in taken} | later.values
        given["skip_rows"] = sorted({*self.skip_rows, *later.skip_rows})
        given["tables"] = {
            table: self.tables.get(table, Choices()).updated(later.of(table)) for table in self.tables | later.tables
        }
        return replace(self, **given)

    def for_another_file(self) -> "Choices":
        """Returns these choices without the skipped rows, whose numbers mean nothing in another file."""
        return replace(self, skip_rows=[], tables={name: own.for_another_file() for name, own in self.tables.items()})


def row_numbers(text: str) -> list[int]:
    """Reads a list of row numbers and ranges, such as '7, 12-14'."""
    numbers: list[int] = []
    for part in re.sub(r"\s*-\s*", "-", text).replace(",", " ").split():
        found = re.fullmatch(r"([0-9]{1,7})(?:-([0-9]{1,7}))?", part)
        rows = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not rows or len(numbers) + len(rows) > _MOST_SKIPPED:
            raise InvalidRequest(f"'{part[:60]}' names no rows to skip. Write up to {_MOST_SKIPPED:,}, as in 7, 12-14.")
        numbers += rows
    return numbers
