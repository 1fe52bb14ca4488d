"""Committing new rows before their request is answered."""

import threading
from collections import deque
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from django.db import connections, models, transaction

from rating.db.bulk import insert_rows, rows_in_a_statement


@dataclass(slots=True)
class _Waiting:
    rows: Sequence[Sequence[Any]]
    is_settled: bool = False
    error: BaseException | None = None


class Committer:
    """SQLite has one writer and syncs at each commit, so the threads that wait for it share the next commit."""

    def __init__(self, model: type[models.Model], named: tuple[str, ...]) -> None:
        """Rows give the `named` columns, in that order. The model's other fields take their defaults."""
        self._others = [
            field
            for field in model._meta.fields
            if field.column not in named and field.db_default is models.NOT_PROVIDED
        ]
        self._model = model
        self._columns = (*named, *(str(field.column) for field in self._others))
        self._waiting: deque[_Waiting] = deque()
        self._turn = threading.Lock()

    def commit(self, rows: Sequence[Sequence[Any]]) -> None:
        """Returns once the rows are committed or, inside a transaction, part of it."""
        connection = connections["default"]
        if self._others:
            rows = [
                (*row, *(field.get_db_prep_save(field.get_default(), connection) for field in self._others))
                for row in rows
            ]
        if connection.vendor != "sqlite" or connection.in_atomic_block:
            # On PostgreSQL this is one statement, and so atomic by itself.
            insert_rows(self._model, self._columns, rows)
            return
        mine = _Waiting(rows)
        self._waiting.append(mine)
        with self._turn:
            if not mine.is_settled:
                self._commit_all(connection)
        if mine.error:
            raise mine.error

    def _commit_all(self, connection: Any) -> None:
        group: list[_Waiting] = []
        error = None
        try:
            with connection.turn_to_write():
                # The group is taken only now, because more rows may have arrived during the wait for the lock.
                group = self._take()
                rows = [row for waiting in group for row in waiting.rows]
                # One statement needs no transaction. BEGIN and COMMIT would each hand over the GIL while writers wait.
                with nullcontext() if len(rows) <= rows_in_a_statement(self._columns) else transaction.atomic():
                    insert_rows(self._model, self._columns, rows)
        except BaseException as failure:
            group = group or self._take()
            error = failure
        for waiting in group:
            waiting.is_settled, waiting.error = True, error

    def _take(self) -> list[_Waiting]:
        return [self._waiting.popleft() for _ in range(len(self._waiting))]
