import sys

import pytest
from django.db import connection, transaction

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="Of Ratebook's own SQLite backend.")


def test_threads_switch_sooner_only_while_the_write_lock_is_held(committing):
    usual = sys.getswitchinterval()
    with transaction.atomic():
        assert sys.getswitchinterval() < usual / 10
        transaction.set_rollback(True)
    assert sys.getswitchinterval() == usual


@pytest.mark.parametrize(
    ("sql", "values", "row"),
    [("%s, %s", ["%s", 2], ("%s", 2)), ("'%%s', %s", [1], ("%s", 1)), ("%(size)s", {"size": 3}, (3,))],
)
def test_placeholders_are_those_of_django(db, sql, values, row):
    assert connection.cursor().execute(f"SELECT {sql}", values).fetchone() == row
