"""The example books that ship with each kind."""

import io
from functools import cache
from pathlib import Path

from rating.books import drafts
from rating.books.content import Content
from rating.books.models import Book, Version
from rating.core.callers import Caller
from rating.imports.service import Import
from rating.kinds import AnyKind
from rating.sheets.sources import Source

DEMO_CODE = "demo"


def example_codes(kind: AnyKind) -> list[str]:
    return sorted(folder.name for folder in kind.examples.iterdir() if any(folder.glob("*.csv")))


def example_sources(kind: AnyKind, code: str = DEMO_CODE) -> list[Source]:
    return _sources_in(kind.examples / code)


def _sources_in(folder: Path) -> list[Source]:
    return [Source(path.name, io.BytesIO(path.read_bytes())) for path in sorted(folder.glob("*.csv"))]


def start_from(book: Book, starting_point: str, by: Caller) -> Version:
    """A new book's first draft, with the tables of one of its kind's starting points."""
    sources = _sources_in(Path(book.get_kind().app.path, "starters", starting_point))
    draft = drafts.new_draft(book, by, base=None)
    draft.row_sets = Import(drafts.starting_content(book, None)).read(sources).difference.new.store()
    return drafts.save_new(draft)


@cache
def example_content(kind: AnyKind) -> Content:
    book = Book(kind=kind.name)
    content = Import(Content.starting_from(book, None)).read(example_sources(kind)).difference.new
    return content.with_default_settings()
