"""Django's PostgreSQL backend, with session settings made after connecting: PgBouncer refuses them at startup."""

from django.conf import settings
from django.db.backends.postgresql import base

# A setting is left alone if DATABASE_URL gives it in `options`, or if the server does not support it. lz4 is chosen
# because the default compression of a long result takes as long as all the rest of storing it.
_SET_UP_SESSION = """
SELECT set_config(name, wanted, false)
FROM (VALUES ('lock_timeout', %s), ('jit', 'off'), ('default_toast_compression', 'lz4')) AS ours (name, wanted)
JOIN pg_settings USING (name)
WHERE source <> 'client' AND (enumvals IS NULL OR wanted = ANY(enumvals))
"""


class DatabaseWrapper(base.DatabaseWrapper):
    def init_connection_state(self) -> None:
        super().init_connection_state()
        with self.wrap_database_errors:
            self.connection.execute(_SET_UP_SESSION, [f"{settings.RATEBOOK_DATABASE_WAIT}s"])
