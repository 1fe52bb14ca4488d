import sqlite3
from contextlib import closing

import pytest

from tests.releases.support import DUMPS, restore
from tests.servers import POSTGRES_URL, new_site

OPEN_EVERYTHING = """
from django.contrib.auth.models import User
from django.test import Client
from rating.models import Calculation, Version
client = Client(SERVER_NAME="localhost")
client.force_login(User.objects.get(username="admin"), "django.contrib.auth.backends.ModelBackend")
pages = [f"versions/{version.pk}/{page}/" for version in Version.objects.all() for page in ("review", "settings")]
pages += [f"calculations/{calculation.pk}/" for calculation in list(Calculation.objects.all())[::100]]
print({client.get(f"/admin/{page}", follow=True).status_code for page in ("", "rating/change/", *pages)})
"""
COUNT_ROWS = """
from django.db import connection
print([connection.cursor().execute(f'SELECT count(*) FROM "{{table}}"').fetchone()[0] for table in {tables}])
"""


def test_there_is_a_dump():
    assert DUMPS


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.name)
def test_a_released_database_opens_whole(tmp_path, dump):
    with new_site(tmp_path / "sqlite", "") as old, new_site(tmp_path / "new") as new:
        with closing(sqlite3.connect(file := restore(old, dump))) as database:
            names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            tables = [name for name in names if name.startswith(("rating", "loyalty", "freight", "fares", "auth_user"))]
            counts = [database.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0] for table in tables]
        old.run("migrate")
        head = old.run("seal").stdout.strip()
        [(calculations,)] = old.query("SELECT count(*) FROM rating_calculation")
        assert old.query("SELECT sum(count) FROM rating_checkpoint WHERE series = 'rating_calculation'") == [
            (calculations,)
        ]
        if POSTGRES_URL:
            new.run("migrate")
            new.run("copy_from_sqlite", file)
            assert "already has" in new.run("copy_from_sqlite", file, check=False).stderr
        site = new if POSTGRES_URL else old
        assert site.python(COUNT_ROWS.format(tables=tables)).strip() == str(counts)
        assert site.run("seal").stdout.strip() == head
        site.run("verify", "--head", head)
        assert site.python(OPEN_EVERYTHING).strip() == "{200}"
        site.run("create_key", "after the upgrade")


OLD_JOBS = """
INSERT INTO rating_job (id, title, handler, parameters, permission, reach, back_url, state, created_at, percent, done,
    total, result, upload, output, upload_name, output_name, user_id)
SELECT printf('%032d', column1), 'Old', 'rating.admin.quotes.files.RateFile', '{"book": 1}', 'rating.change_book',
    '{"rating.change_book": ["freight/demo"]}', '/admin/', column2, datetime('now'), 0, 0, 0, column3, '', column4, '',
    'old.csv', (SELECT min(id) FROM auth_user)
FROM (VALUES (1, 'done', '{"lines": ["Rated 2 shipments."], "verdict": "partly"}', 'old.output'),
    (2, 'done', '{"verdict": "to_apply", "url": "/admin/jobs/2/upload/"}', ''), (3, 'running', '{}', ''));
INSERT INTO rating_storedpart (run, position, calculations) VALUES ('abc', 0, '[]')
"""
OPEN_OLD_JOBS = """
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone
from rating.models import Run, StoredPart
from rating.runs.runner import forget_old_runs
client = Client(SERVER_NAME="localhost")
client.force_login(User.objects.get(username="admin"), "django.contrib.auth.backends.ModelBackend")
runs = Run.objects.filter(title="Old").order_by("pk")
pages = [client.get(run.get_absolute_url()).text for run in runs]
assert [run.state for run in runs] == ["partly", "failed", "failed"]
assert all(run.books == ["freight/demo"] for run in runs)
assert "Rated 2 shipments." in pages[0] and "Download old.csv" in pages[0]
assert all("Start it again" in page for page in pages[1:])
forget_old_runs(timezone.now())
assert StoredPart.objects.count() == 1
"""


def test_the_jobs_of_the_second_release_become_runs(tmp_path):
    with new_site(tmp_path, "") as site:
        restore(site, DUMPS[1], OLD_JOBS)
        site.run("migrate")
        site.python(OPEN_OLD_JOBS)
