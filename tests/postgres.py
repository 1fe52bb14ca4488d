"""A throwaway PostgreSQL server. `python -m tests.postgres COMMAND...` runs a command with TEST_DATABASE_URL set."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.servers import free_port

# PostgreSQL refuses to run as root.
USER = "postgres" if os.geteuid() == 0 else None


def programs():
    """The folder of initdb and pg_ctl, which Debian keeps off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return Path(found[0]).parent if found[0] else None


class Postgres:
    def __init__(self, folder, options=""):
        self.folder, self.port, self.options = Path(folder), free_port(), options
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        if USER:
            shutil.chown(folder, USER)
        self._run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")

    def _run(self, program, *arguments, check=True):
        command = [programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=USER, cwd=self.folder, check=check, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "start", "-l", self.folder / "log", "-o", f"-p {self.port} -k {self.folder} {self.options}")

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "stop", "-m", "immediate", check=False)


@contextlib.contextmanager
def running_postgres(options=""):
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder, options)
        server.start()
        try:
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    # No test cuts the power, and with fsync it takes seconds to drop each test's database.
    with running_postgres("-c fsync=off") as postgres:
        status = subprocess.run(sys.argv[1:], env={**os.environ, "TEST_DATABASE_URL": postgres.url}).returncode
    sys.exit(status)
