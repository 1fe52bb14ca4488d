"""Recomputing what is on record, to find anything that was altered behind the triggers."""

from collections.abc import Callable, Iterator
from functools import cache

from rating.books.digests import digest_again, version_hash
from rating.books.models import Version
from rating.db.guards import missing_guards
from rating.history.models import Calculation
from rating.history.replay import replay, stored_request
from rating.kinds import KINDS
from rating.tables.models import RowSet

_CHUNK = 2_000


def verify(on_progress: Callable[[int], None] = lambda count: None) -> Iterator[str]:
    """One sentence for each thing that differs. `on_progress` is told how many more calculations were replayed."""
    yield from (f"The trigger {name} is missing. Run 'ratebook migrate'." for name in missing_guards())
    versions = Version.objects.exclude(number=None).select_related("book").in_bulk()
    yield from _verify_versions(list(versions.values()))
    remaining = Calculation.objects.order_by("id")
    chunk = list(remaining[:_CHUNK])
    while chunk:
        for calculation in chunk:
            if calculation.version_id and calculation.version_id not in versions:
                # Published while this ran.
                versions |= Version.objects.select_related("book").in_bulk([calculation.version_id])
            if difference := _verify_calculation(calculation, versions.get(calculation.version_id)):
                yield f"Calculation {calculation.pk} {difference}."
        on_progress(len(chunk))
        chunk = list(remaining.filter(id__gt=chunk[-1].pk)[:_CHUNK])
    for kind in KINDS.values():
        yield from kind.verify()


def _verify_versions(versions: list[Version]) -> Iterator[str]:
    @cache
    def digest(kind: str, slug: str, pk: int) -> str | None:
        row_set = RowSet.objects.filter(pk=pk).first()
        return digest_again(KINDS[kind].tables[slug], row_set) if row_set else None

    for version in versions:
        digests = {slug: digest(version.book.kind, slug, pk) for slug, pk in version.row_sets.items()}
        if version_hash(digests) != version.content_hash:
            yield f"The rates of {version.book} {version} are not those that were published."


def _verify_calculation(calculation: Calculation, version: Version | None) -> str | None:
    if version is None and (calculation.version_id or calculation.total is not None):
        return "has lost its version"
    try:
        if not replay(calculation, version).matches:
            return "differs from its replay"
        request, _ = stored_request(calculation)
    except Exception as error:  # Altered rows can break a calculator in any way, and the rest must still be checked.
        return f"cannot be replayed ({error})"
    if request.reference != calculation.reference or (version and version.book_id != calculation.book_id):
        return "is filed under another reference or book than its request's"
    return None
