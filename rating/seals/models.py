from contextlib import suppress
from hashlib import sha256

import msgspec
from django.db import models

from rating.db.fields import KeyField
from rating.db.guards import Record

ORIGIN = "0" * 64  # The head of a chain that has no checkpoint yet.


class Checkpoint(Record):
    """A link of the hash chain. It seals some records of one series, which need not be neighbours."""

    # The numbers have no gaps, so two sealers would pick the same next one, and only one can store it.
    number = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField()
    series = models.CharField(max_length=100)
    # The names of the columns that were hashed, in order. A later release may have more columns.
    columns = models.JSONField()
    first = KeyField()
    last = KeyField()
    count = models.IntegerField()
    previous = models.CharField(max_length=64)
    hash = models.CharField(max_length=64)
    records = models.TextField()  # A JSON object of each record's key and digest.

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["series", "last", "first", "count"], name="checkpoint_by_keys"),
            models.Index(fields=["series", "number"], name="checkpoint_by_series"),
        ]

    def __str__(self) -> str:
        return f"checkpoint {self.number}"

    def digests(self) -> dict[str, str]:
        """Returns each record's digest by its key.

        It returns nothing if the JSON was damaged. `verify` reports that, and it must not stop the sealing.
        """
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(self.records, type=dict[str, str])
        return {}

    def computed_hash(self) -> str:
        about = [self.previous, self.number, self.at, self.series, self.columns, self.first, self.last, self.count]
        return sha256(msgspec.json.encode(about) + self.records.encode()).hexdigest()


def latest_checkpoint() -> Checkpoint | None:
    return Checkpoint.objects.defer("records").order_by("number").last()
