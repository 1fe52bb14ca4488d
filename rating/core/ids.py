"""UUIDs of version 7, which sort by time to the microsecond. A period of history is therefore a range of ids."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from itertools import count
from secrets import randbits
from uuid import UUID

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_VERSION_7 = 0x7000
_RFC_VARIANT = 0x8000


def _time_bits(at: datetime) -> int:
    milliseconds, microseconds = divmod(max((at - _EPOCH) // _MICROSECOND, 0), 1000)
    fraction = microseconds * 4096 // 1000  # RFC 9562 lets the 12 bits after the version hold part of a millisecond.
    return (milliseconds << 16 | _VERSION_7 | fraction) << 64


def first_id(at: datetime) -> UUID:
    """Returns a lower bound for the ids that are made at that time or later."""
    return UUID(int=_time_bits(at))


def ids_at(at: datetime) -> Iterator[str]:
    """Yields ascending ids for that time, each as 32 hex digits. They differ only in their last 12 digits."""
    first_80_bits = _time_bits(at) >> 48 | _RFC_VARIANT | randbits(14)
    start = f"{first_80_bits:020x}"
    return (f"{start}{number:012x}" for number in count(randbits(47)))


def hyphenated(digits: str) -> str:
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def day_of(digits: str) -> date:
    """The day in UTC on which an id was made."""
    return date.fromordinal(_EPOCH.toordinal() + int(digits[:12], 16) // 86_400_000)
