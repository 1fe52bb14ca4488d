"""Recomputing what is on record, to find anything that was altered behind the triggers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, Sum, TextField
from django.db.models.functions import Cast

from rating.books.digests import digest_again, version_hash
from rating.books.models import Version
from rating.db.guards import missing_guards
from rating.db.plans import read_in_order
from rating.history.models import Calculation
from rating.history.stored import Stored, stored_request
from rating.kinds import KINDS
from rating.pricing.replay import replay
from rating.process_pool import ProcessPool
from rating.tables.models import RowSet

_PART = 1_000
_ROWS_FOR_A_REPLAY = 20  # Hashing this many rate rows takes about as long as one replay.
_Part = tuple[int | None, Q]  # A version's id, and some of its calculations.


@dataclass(frozen=True)
class OwnRecords:
    """The part of a kind that keeps records of its own, such as a ledger."""

    verify: Callable[[], Iterable[str]] = lambda: ()  # One sentence for each thing that differs.


def verify(on_progress: Callable[[int], None] = lambda count: None) -> Iterator[str]:
    """Yields a sentence for each thing that differs. `on_progress` is told how many more were replayed."""
    rate_rows = RowSet.objects.aggregate(rows=Sum("size", default=0))["rows"]
    with ProcessPool(Calculation.objects.all()[: 1_000 * _PART].count() + rate_rows // _ROWS_FOR_A_REPLAY) as pool:
        yield from (f"The trigger {name} is missing. Run 'ratebook migrate'." for name in missing_guards())
        yield from _verify_versions(list(Version.objects.exclude(number=None).select_related("book")), pool)
        for count, differences in pool.map(_verify_part, _parts()):
            yield from differences
            on_progress(count)
    for kind in KINDS.values():
        yield from kind.part(OwnRecords).verify()


def _parts() -> Iterator[_Part]:
    """Splits the history by version, so that each version is loaded only once."""
    ids = Calculation.objects.order_by("id").values_list("id", flat=True)
    for version_id in (None, *_versions_named()):
        rest = own = Q(version_id=version_id)
        while last := read_in_order(ids.filter(rest)[_PART - 1 : _PART]):
            yield version_id, rest & Q(id__lte=last[0])
            rest = own & Q(id__gt=last[0])
        yield version_id, rest


def _versions_named() -> Iterator[int]:
    """Yields the id of each version that a calculation names, whether or not that version still exists."""
    ids = Calculation.objects.exclude(version=None).order_by("version_id").values_list("version_id", flat=True)
    version_id = ids.first()
    while version_id is not None:
        if not isinstance(version_id, int):  # SQLite takes anything, and Django would round it in a query.
            raise ValueError(f"A calculation names {version_id!r} as its version.")
        yield version_id
        version_id = ids.filter(version_id__gt=version_id).first()


def _verify_part(part: _Part) -> tuple[int, list[str]]:
    version_id, wanted = part
    version = Version.objects.filter(pk=version_id).select_related("book").first() if version_id else None
    rows = (
        Calculation.objects.filter(wanted)
        .order_by("id")
        .values_list(Cast("id", TextField()), *Stored.__struct_fields__)
    )
    found = ((pk, _verify_calculation(Stored(*values), version)) for pk, *values in rows)
    return len(rows), [f"Calculation {UUID(pk)} {difference}." for pk, difference in found if difference]


def _digest(table: tuple[str, str, int]) -> str | None:
    kind, slug, pk = table
    row_set = RowSet.objects.filter(pk=pk).first()
    return digest_again(KINDS[kind].tables[slug], row_set) if row_set else None


def _verify_versions(versions: list[Version], pool: ProcessPool) -> Iterator[str]:
    tables = list(dict.fromkeys((one.book.kind, slug, pk) for one in versions for slug, pk in one.row_sets.items()))
    found = dict(zip(tables, pool.map(_digest, tables), strict=True))
    for version in versions:
        digests = {slug: found[version.book.kind, slug, pk] for slug, pk in version.row_sets.items()}
        if version_hash(digests) != version.content_hash:
            yield f"The rates of {version.book} {version} are not those that were published."


def _verify_calculation(calculation: Stored, version: Version | None) -> str | None:
    if version is None and (calculation.version_id or calculation.total is not None):
        return "has lost its version"
    try:
        again = replay(calculation, version)
        if not again.matches:
            return "differs from its replay"
        request = again.request or stored_request(calculation)[0]
    except Exception as error:  # Altered rows can break a calculator in any way, and the rest must still be checked.
        return f"cannot be replayed ({error})"
    if request.reference != calculation.reference or (version and version.book_id != calculation.book_id):
        return "is filed under another reference or book than its request's"
    return None
