"""Which version of a book is in force when."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from secrets import token_hex

from django.db.models import Q, QuerySet
from django.utils import timezone

from rating.books.models import Book, CacheToken, Version
from rating.core.problems import NotFound, Refusal, UnknownBook
from rating.core.times import format_time
from rating.kinds import AnyKind


@dataclass(frozen=True)
class Timeline:
    book: Book
    # The versions that are ever in force, in order, and the time at which each takes effect.
    versions: list[Version]
    starts: list[datetime]

    @classmethod
    def of(cls, book: Book, versions: Iterable[Version] | None = None) -> "Timeline":
        """A caller that has already loaded all of the book's versions can pass them, to save a query."""
        if versions is None:
            versions = book.versions.exclude(number=None) if book.pk else ()
        standing = (version for version in versions if not version.is_draft and not version.withdrawn_at)
        by_start = {
            version.effective_at: version for version in sorted(standing, key=attrgetter("effective_at", "number"))
        }
        return cls(book, list(by_start.values()), [start for start in by_start if start])

    @classmethod
    def of_each(cls, books: QuerySet[Book]) -> list["Timeline"]:
        """Returns the timelines of all these books, in two queries."""
        return [cls.of(book, book.versions.all()) for book in books.prefetch_related("versions")]

    @classmethod
    def around(cls, draft: Version) -> "Timeline":
        """Returns the timeline that a draft is published into, which leaves out the version that the draft moves."""
        if not draft.moves_id:
            return cls.of(draft.book)
        return cls.of(draft.book, draft.book.versions.exclude(pk=draft.moves_id))

    def latest_by(self, at: datetime) -> Version | None:
        """The version in force, were the book not retired."""
        position = bisect_right(self.starts, at)
        return self.versions[position - 1] if position else None

    def in_force(self, at: datetime) -> Version | None:
        return None if self.book.is_retired(at) else self.latest_by(at)

    def base_for(self, at: datetime) -> Version | None:
        """Returns the version that a draft for that time starts from: the one in force then, or else the first."""
        return self.latest_by(at) or next(iter(self.versions), None)

    def after(self, at: datetime) -> list[Version]:
        return self.versions[bisect_right(self.starts, at) :]

    def require(self, at: datetime) -> Version:
        version = self.in_force(at)
        if version is None:
            raise self.no_version(at)
        return version

    def no_version(self, at: datetime) -> Refusal:
        book = self.book
        if book.retired_from and book.is_retired(at):
            why = f"It was retired from {format_time(book.retired_from, book.zone)}."
        elif self.starts:
            why = f"Its first version takes effect on {format_time(self.starts[0], book.zone)}."
        else:
            why = "Publish one first."
        return Refusal("no_version", f"The book '{book.code}' has no version in force at that time. {why}")


def replaced_by(draft: Version) -> Version | None:
    """Returns the version whose place the draft would take, if it were published now."""
    return Timeline.around(draft).base_for(draft.effective_at or timezone.now())


def predecessor(version: Version) -> Version | None:
    """Returns the version that this one takes over from or, if this one was withdrawn, would have taken over from."""
    if version.is_draft:
        return version.base
    until = version.withdrawn_at
    same_time = Q(effective_at=version.effective_at, number__lt=version.number)
    others = version.book.versions.exclude(number=None)
    if until:
        others = others.filter(Q(withdrawn_at=None) | Q(withdrawn_at__gt=until), published_at__lt=until)
    else:
        others = others.filter(withdrawn_at=None)
    earlier = Q(effective_at__lt=version.effective_at)
    others = others.filter(earlier if fix_carried_into(version) else earlier | same_time)
    return others.order_by("effective_at", "number").last()


def fix_carried_into(version: Version) -> Version | None:
    """If this version was made by carrying a fix into a later version, returns that fix.

    The two are recognised by having been published at the same instant.
    """
    if version.created_at != version.published_at:
        return None
    together = version.book.versions.filter(published_at=version.published_at, number__lt=version.number)
    return together.order_by("number").first()


def current_cache_token() -> str | None:
    return CacheToken.objects.values_list("token", flat=True).first()


def renew_cache_token() -> None:
    """Call it in the transaction that changes a book or its timeline."""
    CacheToken.objects.update_or_create(pk=1, defaults={"token": token_hex(16)})


def find_book(kind: AnyKind, code: str) -> Book:
    book = None if "\0" in code else Book.objects.filter(kind=kind.name, code=code.strip().lower()).first()
    if book is None:
        raise UnknownBook(f"There is no {kind.name} book '{code[:100]}'.")
    return book


def version_to_export(book: Book, number: int | None, now: datetime) -> Version:
    """Returns the version with that number. Without one, it is the version in force, the first, or the last draft."""
    if number is not None:
        version = book.versions.filter(number=number).first()
    else:
        version = Timeline.of(book).base_for(now) or book.versions.order_by("pk").last()
    if version is None:
        raise NotFound(f"{book} has no such version.")
    return version


_timelines: dict[tuple[str, str], tuple[str | None, Timeline]] = {}


def cached_timeline(kind: AnyKind, code: str, cache_token: str | None) -> Timeline:
    """Returns the book's timeline from the cache. Threads share it, so the caller must not change it."""
    name = kind.name, code.strip().lower()
    known = _timelines.get(name)
    if known is None or known[0] != cache_token:
        known = _timelines[name] = cache_token, Timeline.of(find_book(kind, code))
    return known[1]


def cache_timelines(kind: AnyKind, codes: Iterable[str], cache_token: str | None) -> None:
    """Loads the timelines of many books in two queries, so that `cached_timeline` finds them."""
    stale = []
    for given in codes:
        code = given.strip().lower()
        known = _timelines.get((kind.name, code))
        if known is None or known[0] != cache_token:
            stale.append(code)
    if stale:
        for timeline in Timeline.of_each(Book.objects.filter(kind=kind.name, code__in=stale)):
            _timelines[kind.name, timeline.book.code] = cache_token, timeline
