"""While the database cannot store a quote, callers get 503 and no price. Afterwards service resumes by itself."""

import contextlib
import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.operations.conftest import with_books
from tests.postgres import USER, programs, running_postgres
from tests.servers import POSTGRES_URL, free_port, group_of, new_site, stored_ids, wait_until
from tests.support import shipment

on_sqlite = pytest.mark.skipif(bool(POSTGRES_URL), reason="It is about SQLite.")
on_postgres = pytest.mark.skipif(not POSTGRES_URL or not programs(), reason="It needs PostgreSQL's programs.")


def expect_outage(site, outage):
    acknowledged = set()

    def send():
        reply, raw = site.send("POST", "freight/quotes/", shipment())
        if reply.status == 201:
            acknowledged.add(json.loads(raw)["id"])
        else:
            assert (reply.status, json.loads(raw)["code"], bool(reply.headers["Retry-After"])) == (
                503,
                "unavailable",
                True,
            )
        return reply.status

    assert {send() for _ in range(16)} == {201}
    with outage:
        assert any(send() == 503 for _ in range(5_000))
        # Together, so that they share a commit that fails.
        with ThreadPoolExecutor(8) as pool:
            assert any(503 in list(pool.map(lambda _: send(), range(8))) for _ in range(50))
    wait_until(lambda: send() == 201)
    assert {send() for _ in range(16)} == {201}
    assert acknowledged <= stored_ids(site)
    site.run("verify")


def test_a_locked_database(site):
    site.env["RATEBOOK_DATABASE_WAIT"] = "1"
    expect_outage(with_books(site.start()), site.locking("rating_calculation"))


@on_sqlite
def test_a_writer_that_hangs_with_the_write_lock(site):
    @contextlib.contextmanager
    def held():
        with (site.home / "ratebook.sqlite3.lock").open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    site.env["RATEBOOK_DATABASE_WAIT"] = "1"
    expect_outage(with_books(site.start()), held())


@on_sqlite
def test_a_full_disk_under_sqlite(served):
    def limit_files_to(size):
        for pid in group_of(served.process.pid):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    @contextlib.contextmanager
    def full():
        limit_files_to(4096)
        yield
        limit_files_to(resource.RLIM_INFINITY)

    expect_outage(served, full())


@on_postgres
def test_postgresql_crashes_and_restarts(tmp_path):
    @contextlib.contextmanager
    def down():
        postgres.stop()
        assert site.call("GET", "/healthz")[0] == 503
        yield
        postgres.start()

    with running_postgres() as postgres, new_site(tmp_path, postgres.url) as site:
        expect_outage(with_books(site.set_up().start()), down())


@on_postgres
def test_a_full_disk_under_postgresql(tmp_path):
    import psycopg

    @contextlib.contextmanager
    def full():
        with contextlib.suppress(OSError):
            (disk / "filler").write_bytes(bytes(8 * 2**20))
        yield
        (disk / "filler").unlink()

    with running_postgres() as postgres, contextlib.ExitStack() as mounted:
        (disk := postgres.folder / "disk").mkdir()
        options = f"size=4m,mode=700,uid={postgres.folder.stat().st_uid}"
        if os.geteuid() or subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", disk]).returncode:
            pytest.skip("A small disk cannot be mounted here.")
        mounted.callback(subprocess.run, ["umount", "--lazy", disk])
        with new_site(tmp_path, postgres.url) as site:
            with psycopg.connect(site.set_up().database_url, autocommit=True) as connection:
                connection.execute(f"CREATE TABLESPACE small LOCATION '{disk}'")
                connection.execute("ALTER TABLE rating_calculation SET TABLESPACE small")
            expect_outage(with_books(site.start()), full())


@on_postgres
def test_a_worker_of_its_own_outlives_a_restart_of_postgresql(tmp_path):
    start = """
from django.contrib.auth.models import User
from rating.runs.runner import Run, start_run
from tests.operations.jobs import Finish
start_run(Run(user=User.objects.get_or_create(username="ann")[0], title="Test"), Finish())
"""
    with running_postgres() as postgres, new_site(tmp_path, postgres.url) as site, site.log.open("w") as log:
        site.set_up().python(start)
        site.process = subprocess.Popen(site.command("worker"), env=site.env, stderr=log, start_new_session=True)
        wait_until(lambda: site.query("SELECT state FROM rating_job") == [("done",)])
        postgres.stop()
        wait_until(lambda: "unavailable" in site.log.read_text())
        postgres.start()
        site.python(start)
        wait_until(lambda: site.query("SELECT state FROM rating_job") == [("done",)] * 2)
        site.process.send_signal(signal.SIGTERM)
        assert site.process.wait(20) == 0


@on_postgres
def test_pgbouncer_in_session_mode(tmp_path):
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        assert not os.environ.get("REQUIRE_TOOLS"), "It needs PgBouncer."
        pytest.skip("It needs PgBouncer.")
    with running_postgres() as postgres, new_site(tmp_path, postgres.url) as site:
        port, configuration = free_port(), postgres.folder / "pgbouncer.ini"
        configuration.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nauth_type = any\nunix_socket_dir =\n"
        )
        with subprocess.Popen([program, configuration], user=USER, stderr=subprocess.DEVNULL) as pooler:
            try:
                site.env["DATABASE_URL"] = site.database_url.replace(f":{postgres.port}/", f":{port}/")
                with_books(site.set_up().start())
                assert {site.call("POST", "freight/quotes/", shipment())[0] for _ in range(8)} == {201}
                show = (
                    "from django.db import connection as c; print(c.cursor().execute('SHOW lock_timeout').fetchone())"
                )
                assert "10s" in site.python(show)
            finally:
                pooler.kill()
