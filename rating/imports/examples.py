"""The example books that ship with each kind."""

import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from rating.books import drafts
from rating.books.content import Content
from rating.books.models import Book, Version
from rating.core.callers import Caller
from rating.imports.service import Import
from rating.kinds import AnyKind
from rating.sheets.sources import Source

DEMO_CODE = "demo"


@dataclass(frozen=True)
class Examples:
    """The part of a kind that knows the books in its folders `examples` and `starters`."""

    # Makes a request, without `book` and `at`, that the book `demo` can rate on the given day.
    request: Callable[[Random, date], dict[str, Any]]
    # Makes requests from any book's own rows. The page "Try it" opens with the first one that can be rated.
    samples: Callable[[Content, date], Iterable[dict[str, Any]]] = lambda content, day: ()
    names: Mapping[str, str] = field(default_factory=dict)  # The name of each example book, by its code.
    rivals: tuple[str, ...] = ()  # The example books that the demo compares with its book `demo`.
    starting_points: Mapping[str, str] = field(default_factory=dict)  # Titles, by folder under `starters`.
    prepare_demo: Callable[[datetime], None] = lambda now: None  # Runs once the example books exist, before any quote.


def example_codes(kind: AnyKind) -> list[str]:
    return sorted(folder.name for folder in Path(kind.app.path, "examples").iterdir() if any(folder.glob("*.csv")))


def example_sources(kind: AnyKind, code: str = DEMO_CODE) -> list[Source]:
    return _sources_in(Path(kind.app.path, "examples", code))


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
