"""Keeps the rates of versions in the form that their calculators use.

They never go stale, because a published version never changes and each edit of a draft gives it a new revision.
"""

import threading
from typing import Any

from rating.books.checks import check
from rating.books.content import Content, Loader
from rating.books.difference import Difference
from rating.books.memory import MEMORY, Kept
from rating.books.models import Version
from rating.books.timeline import current_cache_token
from rating.core.findings import Findings

_VERSION_WEIGHT = 100  # Each version counts as this many extra rows, so that small ones cannot pile up without limit.
_Identity = tuple[Any, ...]

_loaded: dict[_Identity, tuple[Any, Kept]] = {}
_loading: dict[_Identity, threading.Lock] = {}


def loaded_rates(version: Version) -> Any:
    """Raises `invalid_book` for a draft that has faults."""
    # The id alone is not enough, because a restored database may give it to another version.
    identity: _Identity = (version.pk, version.created_at, version.content_hash, *version.row_sets.values())
    if version.is_draft:
        # Its faults also depend on what is published, such as a base.
        identity += (version.revision, current_cache_token())
    rates, kept = _loaded.get(identity) or _load_once(identity, version)
    MEMORY.use(kept)
    return rates


def _load_once(identity: _Identity, version: Version) -> tuple[Any, Kept]:
    with _loading.setdefault(identity, threading.Lock()):
        try:
            return _loaded.get(identity) or _load(identity, version)
        finally:
            _loading.pop(identity, None)


def _load(identity: _Identity, version: Version) -> tuple[Any, Kept]:
    MEMORY.use(None)
    content = Content.of(version)
    if version.is_draft:
        content = content.as_published()
        Findings(check(Difference(Content.starting_from(version.book, version.base), content))).refuse_faults()
    rates = content.kind.part(Loader).load(content)
    kept = Kept(_loaded, identity, _VERSION_WEIGHT, set(content.indexes))
    MEMORY.keep(kept, (rates, kept))
    return rates, kept
