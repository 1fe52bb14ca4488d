"""A file is rated and stored in parts, which any process can do."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from os import SEEK_END
from typing import IO, Any, NamedTuple

from django.utils import timezone

from rating.db.bulk import chunked

REQUESTS_AT_ONCE = 500


class Part(NamedTuple):
    position: int
    now: datetime  # Its calculations' ids are made from it, so the history has them in the file's order.
    items: list[Any]


def parts_of(items: Iterable[Any], size: int = REQUESTS_AT_ONCE) -> Iterator[Part]:
    return (Part(position, timezone.now(), chunk) for position, chunk in enumerate(chunked(items, size)))


def likely_requests(file: IO[bytes]) -> int:
    """In a sheet that is yet to be read."""
    size = file.seek(0, SEEK_END)
    file.seek(0)
    return size // 60
