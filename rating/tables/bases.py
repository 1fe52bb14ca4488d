"""The name of a base: a published version whose tables other versions use in place of their own."""

import re
from typing import Any

from rating.sheets.cells import Cell, cell_text
from rating.sheets.widgets import Notation, Widget

_NAME = re.compile(r"([a-z0-9][a-z0-9_-]{0,59}) ?/ ?v?0*([1-9][0-9]{0,8})")


def base_name(code: str, number: int | None) -> str:
    return f"{code}/{number}"


def code_and_number(name: str) -> tuple[str, int]:
    code, _, number = name.partition("/")
    return code, int(number)


class BaseWidget(Widget):
    """Reads the name of a base. A column or setting with this widget makes its version use that base's tables."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = cell_text(cell).strip()
        if found := _NAME.fullmatch(text.lower()):
            return base_name(found[1], int(found[2]))
        raise ValueError(f"'{text[:80]}' is not a base. Write a book's code and a version's number, as in acme/3.")
