"""Versions arranged for their calculators. Published ones never change, so each process keeps the recent ones."""

import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.conf import settings

from rating.books.checks import check
from rating.books.content import Content, Index
from rating.books.difference import Difference
from rating.books.models import Version
from rating.core.findings import Findings

_VERSION_WEIGHT = 1_000  # Rows that a version counts for by itself, which bounds the number of small ones.
# Not the id alone, which a restored database may give again, nor with only the hash, which leaves out any base.
_Identity = tuple[int, str, datetime | None]


@dataclass(frozen=True)
class _Loaded:
    rates: Any
    indexes: list[Index]


_loaded: OrderedDict[_Identity, _Loaded] = OrderedDict()
_loading: dict[_Identity, threading.Lock] = {}
_bookkeeping = threading.Lock()


def loaded_rates(version: Version) -> Any:
    """Raises `invalid_book` for a draft that has faults."""
    if version.is_draft:
        content = Content.of(version).as_published()
        Findings(check(Difference(Content.starting_from(version.book, version.base), content))).refuse_faults()
        return content.kind.load(content)
    identity = (version.pk, version.content_hash, version.published_at)
    if found := _loaded.get(identity):
        with suppress(KeyError):
            _loaded.move_to_end(identity)
        return found.rates
    with _loading.setdefault(identity, threading.Lock()):
        try:
            return (_loaded.get(identity) or _load(identity, Content.of(version))).rates
        finally:
            _loading.pop(identity, None)


def _load(identity: _Identity, content: Content) -> _Loaded:
    """Makes room first, so that two large versions are never held at once."""
    row_sets = {row_set for each in (content, *content.bases.values()) for row_set in each.stored.values()}
    digests = {row_set.digest for row_set in row_sets}
    needed = _VERSION_WEIGHT + sum(row_set.size for row_set in row_sets)
    with _bookkeeping:
        # Held here, they outlive the version that they are shared with.
        shared = {index for index in _indexes() if index.digest in digests}
        needed -= sum(index.size for index in shared)
        while _loaded and rows_held() + needed > settings.RATEBOOK_CACHED_ROWS:
            _loaded.popitem(last=False)
    loaded = _loaded[identity] = _Loaded(content.kind.load(content), content.indexes)
    return loaded


def _indexes() -> set[Index]:
    return {index for version in list(_loaded.values()) for index in version.indexes}


def rows_held() -> int:
    return _VERSION_WEIGHT * len(_loaded) + sum(index.size for index in _indexes())
