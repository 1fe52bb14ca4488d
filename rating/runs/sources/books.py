"""The books that a file's rows may name."""

from collections.abc import Iterable

from django.utils import timezone

from rating.books.content import Content
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.names import fold
from rating.core.problems import InvalidRequest
from rating.core.reach import Reach
from rating.sheets.layouts import Values

OTHER_UNITS = "Not all are metric, so say what the file is in, with a column named units."


class FileBooks:
    """A file is read in the currency and the units of one book, `own`, which also rates the rows that name none."""

    def __init__(self, own: Book, reach: Reach) -> None:
        self.own = own
        self._books = {book.code: book for book in Book.objects.within(reach).filter(kind=own.kind)}
        names = [fold(book.name) for book in self._books.values()]
        self._codes = {name: code for name, code in zip(names, self._books, strict=True) if names.count(name) == 1}
        self._metric: dict[str, bool] = {}

    def code(self, named: str | None) -> str:
        """From a book's code or its name."""
        if not named:
            return self.own.code
        name = fold(named)
        return name if name in self._books else self._codes.get(name, name)

    def reach_of(self, names: Iterable[str]) -> Reach | None:
        """The books that have those names, and the file's own. None if one of the names is not known."""
        codes = {self.own.code, *map(self.code, names)}
        is_known = codes - {self.own.code} <= self._books.keys()
        return Reach.of(f"{self.own.kind}/{code}" for code in codes) if is_known else None

    def unlikeness(self, code: str, body: Values) -> InvalidRequest | None:
        """Why that book cannot rate a request that was read for `own`."""
        own, book = self.own, self._books.get(code)
        if book and book.currency and book.currency != own.currency:
            detail = (
                f"'{code}' is in {book.currency}, and this file is read in {own.currency}. Give it a file of its own."
            )
            return InvalidRequest.of("book", detail)
        if book and book.currency and "units" not in body and self._is_metric(book) != self._is_metric(own):
            return InvalidRequest.of("book", f"'{code}' is not like '{own.code}'. {OTHER_UNITS}")
        return None

    def _is_metric(self, book: Book) -> bool:
        if book.code not in self._metric:
            version = Timeline.of(book).base_for(timezone.now())
            self._metric[book.code] = bool(version and Content.of(version).notation.metric)
        return self._metric[book.code]
