"""Following the chain, and hashing every sealed record again."""

from collections.abc import Iterator, Sequence
from typing import Any

from rating.audit.actions import Action
from rating.audit.models import Change
from rating.books.models import Book, Version
from rating.seals.models import ORIGIN, Checkpoint
from rating.seals.series import Series, all_series

_CHECKPOINTS_AT_ONCE = 20
# By series and column: the first record that was sealed without that column, and its value there.
Witnesses = dict[tuple[str, str], tuple[str, Any]]


def verify_seals(kept_heads: Sequence[str] = ()) -> Iterator[str]:
    """Yields a sentence for each sign of tampering. Each hash in `kept_heads` must belong to a checkpoint."""
    number = 0
    head = ORIGIN
    unseen = set(kept_heads) - {ORIGIN}
    witnesses: Witnesses = {}
    for checkpoint in _chain():
        if checkpoint.number > number + 2:
            yield f"Checkpoints {number + 1} to {checkpoint.number - 1} are missing."
        elif checkpoint.number == number + 2:
            yield f"Checkpoint {number + 1} is missing."
        elif checkpoint.previous != head:
            yield f"Checkpoint {checkpoint.number} does not follow from the one before it."
        if checkpoint.computed_hash() == checkpoint.hash:
            yield from verify_records(checkpoint, list(checkpoint.digests()), witnesses)
            unseen.discard(checkpoint.hash)
        else:
            yield f"Checkpoint {checkpoint.number} was altered."
        number, head = checkpoint.number, checkpoint.hash
    for kept in sorted(unseen):
        yield f"No checkpoint has the hash {kept}. The chain was rewritten or shortened, or is another database's."
    yield from _unlogged_withdrawals()


def _chain() -> Iterator[Checkpoint]:
    ordered = Checkpoint.objects.order_by("number")
    chunk = list(ordered[:_CHECKPOINTS_AT_ONCE])
    while chunk:
        yield from chunk
        chunk = list(ordered.filter(number__gt=chunk[-1].number)[:_CHECKPOINTS_AT_ONCE])


def verify_records(checkpoint: Checkpoint, keys: list[str], witnesses: Witnesses) -> Iterator[str]:
    series = all_series().get(checkpoint.series)
    hashed = checkpoint.columns
    if not series or not keys or not set(hashed) <= set(series.columns):
        yield f"Checkpoint {checkpoint.number} seals records or columns that this release does not have."
        return
    added = [name for name in series.columns if name not in hashed]
    rows = series.rows_of(keys, [*hashed, *added])
    sealed = checkpoint.digests()
    found = series.digests([row[: len(hashed)] for row in rows])
    for key in keys:
        if found.get(key) != sealed[key]:
            fate = "was altered" if key in found else "is missing"
            yield f"{_named(series, key)} {fate}. It was sealed in {checkpoint}."
    # A column that was added after sealing is not in the hash. Its migration gave every row the same value, so the
    # check is that all of those records still agree in it.
    for place, name in enumerate(added, len(hashed)):
        for row in rows:
            key = series.key_of(row[0])
            witness, value = witnesses.setdefault((series.name, name), (key, row[place]))
            if row[place] != value:
                pair = f"{_named(series, key)} and {series.name_of(witness)}"
                yield f"{pair} differ in '{name}', which was added after both were sealed."
                break


def _named(series: Series, key: str) -> str:
    name = series.name_of(key)
    version = Version.objects.filter(pk=int(key)).first() if series.model is Version else None
    if version:
        name += f" ({_version_name(version)})"
    return name[0].upper() + name[1:]


def _version_name(version: Version) -> str:
    return f"{Book.objects.filter(pk=version.book_id).first() or 'a lost book'} {version}"


def _unlogged_withdrawals() -> Iterator[str]:
    """Finds withdrawals that the change log lacks. A version's seal cannot show them, as it may be withdrawn later."""
    logged = Change.objects.filter(action=Action.WITHDREW, version_id__isnull=False).values("version_id")
    for version in Version.objects.exclude(withdrawn_at=None).exclude(pk__in=logged):
        yield f"The change log has no entry for the withdrawal of {_version_name(version)}."
