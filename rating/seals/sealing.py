"""Adding checkpoints for the records that no checkpoint holds yet.

Ids are made before their commit, and commits come in any order, so no mark can say "all is sealed up to here". In place
of one, a span of keys is counted in its table and in the checkpoints, and halved for as long as the counts differ.
"""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass

from django.db import IntegrityError, transaction
from django.db.models import Max, Q, QuerySet, Sum
from django.utils import timezone
from msgspec.json import encode

from rating.seals.models import ORIGIN, Checkpoint, latest_checkpoint
from rating.seals.series import RecordRange, RecordValues, Series, all_series

MOST_RECORDS = 2_000  # In one checkpoint.
RECENT_CHECKPOINTS = 100  # How many of a series' latest checkpoints `seal_recent` looks back over.
_OLDER_SHARE = 0.005  # The largest share of the time that may go to counting all of history.
_OLDER_AT_LEAST_EVERY = 3600
logger = logging.getLogger("ratebook")


def seal() -> Checkpoint | None:
    """Seals all that was committed before the call, and returns the head."""
    seal_recent()
    seal_older()
    return latest_checkpoint()


def seal_recent() -> None:
    """Seals new records, and recent ones that were committed late. Its cost does not grow with the history."""
    _seal(older=False)


def seal_older() -> None:
    """Seals records that were committed too late for `seal_recent`. It counts all of history to find them."""
    _seal(older=True)


def _seal(*, older: bool) -> None:
    for series in all_series().values():
        while not _seal_series(series, older):
            pass


def _seal_series(series: Series, older: bool) -> bool:
    """Returns False if another sealer added a checkpoint meanwhile. That may hold the same records, so try again."""
    head = latest_checkpoint()
    for span in _spans(series, older):
        for rows in _unsealed(series, span):
            head = _checkpoint_after(head, series, rows)
            try:
                with transaction.atomic():
                    head.save(force_insert=True)
            except IntegrityError:
                if Checkpoint.objects.filter(number=head.number).exists():
                    return False
                raise
    return True


def _checkpoint_after(head: Checkpoint | None, series: Series, rows: list[RecordValues]) -> Checkpoint:
    digests = series.digests(rows)
    checkpoint = Checkpoint(
        number=head.number + 1 if head else 1,
        previous=head.hash if head else ORIGIN,
        at=timezone.now(),
        series=series.name,
        columns=series.columns,
        first=min(digests),
        last=max(digests),
        count=len(digests),
        records=encode(digests).decode(),
    )
    checkpoint.hash = checkpoint.computed_hash()
    return checkpoint


def _checkpoints(series: Series) -> QuerySet[Checkpoint]:
    return Checkpoint.objects.filter(series=series.name)


def _recent_after(series: Series) -> str | None:
    ends = list(_checkpoints(series).order_by("-number").values_list("last", flat=True)[:RECENT_CHECKPOINTS])
    return min(ends) if len(ends) == RECENT_CHECKPOINTS else None


def _spans(series: Series, older: bool) -> list[RecordRange]:
    """Returns the ranges of keys to seal. Each has an upper bound, so that sealing ends although quotes keep coming."""
    floor = _recent_after(series)
    if older:
        return [RecordRange(None, floor)] if floor else []
    highest = series.keys(RecordRange(), 1, descending=True)
    if not highest:
        return []
    sealed = _checkpoints(series).aggregate(last=Max("last"))["last"]
    return [RecordRange(floor, sealed), RecordRange(sealed, highest[0])] if sealed else [RecordRange(None, highest[0])]


def _overlapping(series: Series, span: RecordRange) -> QuerySet[Checkpoint]:
    above = Q() if span.after is None else Q(last__gt=span.after)
    return _checkpoints(series).filter(above, Q() if span.through is None else Q(first__lte=span.through))


def _sealed_keys(checkpoints: QuerySet[Checkpoint], span: RecordRange) -> set[str]:
    return {key for checkpoint in checkpoints.only("records") for key in checkpoint.digests() if span.holds(key)}


def _sealed_count(series: Series, span: RecordRange) -> int:
    overlapping = _overlapping(series, span)
    inside = Q(first__gt=span.after or "") & (Q() if span.through is None else Q(last__lte=span.through))
    whole: int = overlapping.filter(inside).aggregate(records=Sum("count", default=0))["records"]
    return whole + len(_sealed_keys(overlapping.exclude(inside), span))


def _unsealed(series: Series, span: RecordRange) -> Iterator[list[RecordValues]]:
    sealed = _sealed_count(series, span)
    if not sealed:
        while rows := series.rows(span, MOST_RECORDS):
            yield rows
            span = span._replace(after=series.key_of(rows[-1][0]))
        return
    stored = series.count(span)
    if stored == sealed:
        return
    if stored > MOST_RECORDS:
        [middle] = series.keys(span, 1, skip=(stored - 1) // 2)
        yield from _unsealed(series, span._replace(through=middle))
        yield from _unsealed(series, span._replace(after=middle))
    elif late := set(series.keys(span, 2 * MOST_RECORDS)) - _sealed_keys(_overlapping(series, span), span):
        yield series.rows_of(list(late), series.columns)


def checkpoint_of(series: Series, key: str) -> Checkpoint | None:
    holding = _checkpoints(series).filter(last__gte=key, first__lte=key).order_by("last")
    # The checkpoint that ends soonest after the key holds it, unless the record was committed late.
    nearest = holding.first()
    if nearest is None or key in nearest.digests():
        return nearest
    return next((checkpoint for checkpoint in holding.iterator(20) if key in checkpoint.digests()), None)


@dataclass(frozen=True)
class Coverage:
    series: Series
    sealed: int
    waiting: int  # The unsealed records among the recent ones only, as counting all of them can take seconds.
    latest: Checkpoint | None


def coverage() -> Iterator[Coverage]:
    for series in all_series().values():
        recent = RecordRange(_recent_after(series))
        waiting = max(series.count(recent) - _sealed_count(series, recent), 0)
        latest = _checkpoints(series).defer("records").order_by("number").last()
        if latest or waiting:
            yield Coverage(series, _sealed_count(series, RecordRange()), waiting, latest)


class Sealer:
    EVERY_SECONDS = 15

    def __init__(self) -> None:
        self._older_due, self._logged = 0.0, ""

    def __call__(self) -> None:
        seal_recent()
        start = time.monotonic()
        if start >= self._older_due:
            seal_older()
            self._older_due = start + min((time.monotonic() - start) / _OLDER_SHARE, _OLDER_AT_LEAST_EVERY)
        head = latest_checkpoint()
        if head and head.hash != self._logged:
            # A log that is shipped elsewhere then holds heads for `verify --head`.
            logger.info("History is sealed through %s, whose hash is %s", head, head.hash)
            self._logged = head.hash
