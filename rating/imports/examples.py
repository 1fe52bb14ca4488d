"""The example books that ship with each kind."""

import io
from functools import cache

from rating.books.content import Content
from rating.books.models import Book
from rating.imports.service import Import
from rating.kinds import AnyKind
from rating.sheets.sources import Source

DEMO_CODE = "demo"


def example_codes(kind: AnyKind) -> list[str]:
    return sorted(folder.name for folder in kind.examples.iterdir() if any(folder.glob("*.csv")))


def example_sources(kind: AnyKind, code: str = DEMO_CODE) -> list[Source]:
    return [Source(path.name, io.BytesIO(path.read_bytes())) for path in sorted((kind.examples / code).glob("*.csv"))]


@cache
def example_content(kind: AnyKind) -> Content:
    book = Book(kind=kind.name)
    content = Import(Content.starting_from(book, None)).read(example_sources(kind)).difference.new
    return content.with_default_settings()
