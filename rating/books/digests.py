"""The hash of a version's content.

It covers values in key order, so another database does not change it. A sealed set remembers the columns that it was
hashed with, so a later release's columns and defaults do not change it either.
"""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

from msgspec.json import Encoder

from rating.books import storage
from rating.db.bulk import chunked
from rating.tables.models import RowSet
from rating.tables.table import Row, Table

SCHEME = 1
_encoder = Encoder(order="sorted", enc_hook=str)


def table_digest(table: Table, rows: Iterable[Row], defaults: Mapping[str, Any]) -> str:
    """Hashes the rows, which must come in key order.

    Only the key and the columns in `defaults` are hashed, and a value that equals its default is left out.
    """
    hashed = [
        (table.row_type._fields.index(name), name, default) for name, default in {"key": None, **defaults}.items()
    ]
    digest = sha256()
    for chunk in chunked(rows, 5_000):
        filled = [{name: row[place] for place, name, default in hashed if row[place] != default} for row in chunk]
        digest.update(_encoder.encode_lines(filled))
    return digest.hexdigest()


def digest_again(table: Table, sealed: RowSet) -> str | None:
    """Hashes a sealed set's rows again.

    Returns None if its columns have changed in a way that no migration explains.
    """
    if not sealed.hashed_columns.keys() <= table.columns.keys():
        return None
    rows = table.model._default_manager.filter(row_set=sealed)
    # A column that was added after sealing is not in the hash. Its migration gave every row the same value.
    if any(rows.values(name).distinct().count() > 1 for name in table.columns.keys() - sealed.hashed_columns.keys()):
        return None
    fields: Any = {field.name: field for field in table.model._meta.fields}
    defaults = {name: fields[name].to_python(default) for name, default in sealed.hashed_columns.items()}
    return table_digest(table, storage.scan(table, sealed.pk), defaults)


def version_hash(digests: Mapping[str, str | None]) -> str:
    return f"{SCHEME}:{sha256(_encoder.encode(digests)).hexdigest()}"
