import io
from contextlib import contextmanager

from django.core.management import CommandError, call_command
from django.db import connection

from rating.db.guards import create_guards, drop_guards


def seal():
    call_command("seal", stdout=(printed := io.StringIO()), stderr=io.StringIO())
    return printed.getvalue().strip()


def differences(*options):
    """What `verify` lists. Nothing, if it passes."""
    said = io.StringIO()
    try:
        call_command("verify", *options, stdout=said, stderr=io.StringIO())
    except CommandError:
        assert said.getvalue()
        return said.getvalue()
    return ""


@contextmanager
def behind_the_triggers():
    """Gives a function that runs SQL. The triggers are back afterwards, so that they give nothing away."""
    if connection.vendor == "postgresql":
        connection.check_constraints()
    drop_guards()
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL session_replication_role = replica")  # Foreign keys go unchecked too.
        yield cursor.execute
    create_guards()
