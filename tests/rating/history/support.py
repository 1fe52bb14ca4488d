from contextlib import contextmanager

from django.db import connection


@contextmanager
def work_counted():
    """Gives a list that gets the rows read on PostgreSQL, or tens of SQLite's steps."""
    counted = [0]
    if connection.vendor == "sqlite":
        connection.connection.set_progress_handler(lambda: counted.append(1), 10)
        yield counted
        connection.connection.set_progress_handler(None, 0)
        return
    read = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname = 'rating_calculation'
    OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = 'rating_calculation'::regclass)
    """
    (before,) = connection.cursor().execute(read).fetchone()
    yield counted
    counted.append(connection.cursor().execute(read).fetchone()[0] - before)
