"""Real `ratebook` processes, on SQLite or, with TEST_DATABASE_URL, on a PostgreSQL database of their own."""

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).parent.parent
POSTGRES_URL = os.environ.get("TEST_DATABASE_URL", "")
SQLITE_FILE = "ratebook.sqlite3"
ALL_SCOPES = [word for scope in ("quote", "history", "rates", "ledger") for word in ("--scope", scope)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(pause)
    return outcome


@contextlib.contextmanager
def scratch_database(url=POSTGRES_URL, template="template1"):
    """The URL of a new PostgreSQL database, empty unless it has a template, or "" for SQLite."""
    if not url:
        yield ""
        return
    import psycopg

    name = f"scratch_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield urlsplit(url)._replace(path=f"/{name}").geturl()
    finally:
        with psycopg.connect(url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Site:
    """One data folder, the commands run on it, and its server."""

    def __init__(self, home, database_url="", **env):
        self.home, self.database_url = Path(home), database_url
        self.home.mkdir(parents=True, exist_ok=True)
        self.env = {**os.environ, "RATEBOOK_HOME": str(home), "DATABASE_URL": database_url, **env}
        self.port, self.process, self.key, self.password = free_port(), None, None, None
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.home / "serve.log"

    def command(self, *arguments):
        return [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]

    def run(self, *arguments, check=True):
        done = subprocess.run(self.command(*arguments), env=self.env, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr + done.stdout
        return done

    def python(self, code):
        """Runs code with Django set up on this site, and returns what it printed."""
        return self.run("shell", "--no-imports", "-c", code).stdout

    def query(self, sql):
        """The committed rows, read beside the server and far sooner than `python` could."""
        if self.database_url:
            import psycopg

            connection = psycopg.connect(self.database_url)
        else:
            connection = sqlite3.connect(self.home / SQLITE_FILE)
        with contextlib.closing(connection):
            return connection.execute(sql).fetchall()

    @contextlib.contextmanager
    def locking(self, table):
        """Keeps everyone from writing to the table or, on SQLite, to any."""
        if self.database_url:
            import psycopg

            holder, statement = psycopg.connect(self.database_url), f"LOCK TABLE {table} IN EXCLUSIVE MODE"
        else:
            holder, statement = sqlite3.connect(self.home / SQLITE_FILE, timeout=30), "BEGIN IMMEDIATE"
        with contextlib.closing(holder):
            holder.execute(statement)
            yield

    def set_up(self):
        self.run("migrate")
        self.key = self.run("create_key", "tests", *ALL_SCOPES).stdout.split()[-1]
        return self

    def start(self, *arguments, **popen):
        """Runs `serve`, or the given command, until it answers."""
        return self._start(self.command(*(arguments or ("serve",)), "--port", self.port), **popen)

    def start_without_worker(self, web_workers):
        return self._start(
            [sys.executable, "-m", "config.server", "127.0.0.1", str(self.port), str(web_workers)], cwd=ROOT
        )

    def _start(self, command, **popen):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self.env, stdout=log, stderr=log, start_new_session=True, **popen
            )
        wait_until(self.answers, 120)
        return self

    def start_demo(self):
        printed = self.start("demo").log.read_text()
        self.key = re.findall(r"^API key: (\S+)$", printed, re.MULTILINE)[-1]
        self.password = re.findall(r"admin / (\S+)", printed)[-1]
        return self

    def answers(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        with contextlib.suppress(OSError, http.client.HTTPException):
            return self.call("GET", "/healthz")[0] == 200

    def stop(self, how=signal.SIGTERM):
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, how)
            self.process.wait(30)
            self.process = None

    def send(self, method, path, body=None, **headers):
        """The http.client response and its bytes."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        sent = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        sent |= {name.replace("_", "-"): value for name, value in headers.items()}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)) as connection:
            connection.request(method, path if path.startswith("/") else f"/api/v1/{path}", body, sent)
            response = connection.getresponse()
            return response, response.read()

    def call(self, method, path, body=None, **headers):
        """The status and the JSON."""
        response, raw = self.send(method, path, body, **headers)
        return response.status, json.loads(raw)

    def import_book(self, kind, code, files, **fields):
        """`files` gives each table's CSV text. Publishes from 2000-01-01 unless told otherwise."""
        boundary = uuid.uuid4().hex
        fields = {"publish": "true", "accept_warnings": "true", "effective": "2000-01-01", **fields}
        parts = [(f'name="{name}"', value) for name, value in fields.items()]
        parts += [(f'name="{table}"; filename="{table}.csv"', text) for table, text in files.items()]
        form = "".join(
            f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n{text}\r\n" for head, text in parts
        )
        content_type = f"multipart/form-data; boundary={boundary}"
        return self.call(
            "POST", f"{kind}/books/{code}/import/", f"{form}--{boundary}--\r\n".encode(), Content_Type=content_type
        )


@contextlib.contextmanager
def new_site(home, url=POSTGRES_URL, template="template1", **env):
    """A site with a new database, whose server is stopped at the end."""
    with scratch_database(url, template) as database_url:
        site = Site(home, database_url, **env)
        try:
            yield site
        finally:
            site.stop(signal.SIGKILL)


@contextlib.contextmanager
def copy_of(original, home, **env):
    """A site with the data of one that is not running. Copying takes far less time than migrating."""
    shutil.copytree(original.home, home, ignore=shutil.ignore_patterns(original.log.name), dirs_exist_ok=True)
    url = POSTGRES_URL if original.database_url else ""
    with new_site(home, url, template=original.database_url.rpartition("/")[2], **env) as site:
        site.key, site.password = original.key, original.password
        yield site


def group_of(leader):
    """The live processes of a process group that a test started, as pid and command line."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            state, _, group = (folder / "stat").read_text().rpartition(")")[2].split()[:3]
            if int(group) == leader and state != "Z":
                found[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ").strip()
    return found


def stored_ids(site):
    ids, path = set(), "calculations/?page_size=1000"
    while path:
        page = site.call("GET", path)[1]
        ids |= {calculation["id"] for calculation in page["results"]}
        path = page["next"] and page["next"].removeprefix(site.url)
    return ids
