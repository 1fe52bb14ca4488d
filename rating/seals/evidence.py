"""One calculation with all that stands behind it, as a file for an auditor to keep."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from rating.books.bases import version_behind
from rating.books.content import Content
from rating.books.models import Version
from rating.core.codec import encode
from rating.core.problems import Problem
from rating.core.quotes import base_behind
from rating.history.models import Calculation
from rating.history.stored import stored_outcome
from rating.pricing.replay import replay
from rating.seals.models import Checkpoint
from rating.seals.sealing import checkpoint_of
from rating.seals.series import all_series
from rating.seals.verify import verify_records

_OF_CALCULATION = ("id", "created_at", "kind", "follow_up", "caller", "customer", "reference", "release", "total")
_OF_VERSION = (
    "number",
    "effective_at",
    "published_at",
    "published_by",
    "approved_by",
    "reason",
    "content_hash",
    "withdrawn_at",
)


@dataclass(frozen=True)
class Seal:
    checkpoint: Checkpoint
    is_intact: bool  # Whether the record and its own checkpoint are unchanged. Only `verify` checks the whole chain.


def seal_of(calculation: Calculation) -> Seal | None:
    key = calculation.pk.hex
    checkpoint = checkpoint_of(all_series()[Calculation._meta.db_table], key)
    if not checkpoint:
        return None
    is_intact = checkpoint.computed_hash() == checkpoint.hash and not any(verify_records(checkpoint, [key], {}))
    return Seal(checkpoint, is_intact)


def evidence_for(calculation: Calculation) -> bytes:
    book = calculation.book
    version = calculation.version
    seal = seal_of(calculation)
    stored = {name: msgspec.Raw(getattr(calculation, name)) for name in ("request", "facts", "result")}
    evidence: dict[str, object] = {
        "calculation": {name: getattr(calculation, name) for name in _OF_CALCULATION} | stored,
        "book": {name: getattr(book, name) for name in ("code", "name", "currency", "decimals", "time_zone")},
        "versions": list(_versions_used(calculation, version)) if version else [],
        "replay_matches": replay(calculation, version).matches,
        "seal": None,
    }
    if seal:
        evidence["seal"] = {
            "checkpoint": seal.checkpoint.number,
            "at": seal.checkpoint.at,
            "hash": seal.checkpoint.hash,
            "digest": seal.checkpoint.digests()[calculation.pk.hex],
            "is_intact": seal.is_intact,
        }
    return msgspec.json.format(encode(evidence))


def _versions_used(calculation: Calculation, own: Version) -> Iterator[dict[str, Any]]:
    """Describes the calculation's version and then each base, with all settings and the rows that the lines name."""
    kind = calculation.book.get_kind()
    outcome = stored_outcome(calculation)
    sources: dict[Version, list[str]] = defaultdict(list, {own: []})
    lines = [] if isinstance(outcome, Problem) else outcome.lines
    for line in lines:
        sources[version_behind(own, base_behind(line))].append(line.source)
    for version, named in sources.items():
        content = Content.of(version)
        rows = {}
        for slug, table in kind.tables.items():
            keys = [source.removeprefix(f"{slug}:") for source in named if source.startswith(f"{slug}:")]
            if not keys:
                continue
            for key, row in content.fetch(slug, keys).items():
                rows[f"{slug}:{key}"] = table.texts_by_header(row, content.notation)
        about = {"book": version.book.code} | {name: getattr(version, name) for name in _OF_VERSION}
        yield about | {"settings": {row.setting: row.value for row in content.scan("settings")}, "rows": rows}
