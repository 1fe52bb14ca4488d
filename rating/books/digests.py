"""The hash of a version's content.

It covers values in key order and leaves blanks out, so that neither a new column nor another database changes it.
"""

from collections.abc import Iterable, Mapping
from hashlib import sha256

from msgspec.json import Encoder

from rating.db.bulk import chunked
from rating.tables.table import Row, Table

SCHEME = 1
_encoder = Encoder(order="sorted")


def table_digest(table: Table, rows: Iterable[Row]) -> str:
    """The rows come in key order."""
    names = table.row_type._fields
    blanks = [None, *(None if column.required else column.blank for column in table.columns.values())]
    digest = sha256()
    for chunk in chunked(rows, 5_000):
        filled = [
            {name: value for name, value, blank in zip(names, row, blanks, strict=True) if value != blank}
            for row in chunk
        ]
        digest.update(_encoder.encode_lines(filled))
    return digest.hexdigest()


def version_hash(digests: Mapping[str, str]) -> str:
    return f"{SCHEME}:{sha256(_encoder.encode(digests)).hexdigest()}"
