"""The edits that a later release will make, on a copy of the source, against the database of 0.1.0."""

import shutil
import sys

import pytest

from tests.releases.support import DUMPS, alter, restore
from tests.servers import ROOT, Site, new_site

EDITS = {
    "freight/models.py": """
from decimal import Decimal
Lane.add_to_class("handling", fields.MoneyField(default=Decimal(5), help_text="New, with a default."))
Discount._meta.get_field("from_weight").default = 100
""",
    "loyalty/models.py": """
Promo.add_to_class("channel", fields.TextField(default="shop", key=True, help_text="A new part of the key."))
""",
    "rating/history/models.py": """
Calculation.add_to_class("channel", models.TextField(default="api"))
""",
    "loyalty/calculator/types.py": """
class LoyaltyResult(LoyaltyResult, kw_only=True):
    streak: int = 0
""",
    "loyalty/calculator/__init__.py": """
_calculate = calculate
def calculate(*arguments):
    result = _calculate(*arguments)
    for line in result.lines:
        line.label += ", reworded"
    return result
""",
}
USE_IT = """
import json
from django.contrib.auth.models import User
from django.test import Client
from loyalty.resources import Promos
from rating.core.callers import COMMAND_LINE
from rating.kinds import KINDS
from rating.models import Calculation
from rating.quotes.service import Rater

client = Client(SERVER_NAME="localhost")
client.force_login(User.objects.get(username="admin"), "django.contrib.auth.backends.ModelBackend")
old = Calculation.objects.filter(result__contains='"promos:').last()
page = client.get(f"/admin/calculations/{old.pk}/?replay")
assert "the outcome is the same" in page.text and "reworded" not in page.text
source = next(line["source"] for line in json.loads(old.result)["lines"] if line["code"] == "promo")
key = source.removeprefix("promos:")
assert client.get("/admin/loyalty/promo/row/", {"version": old.version_id, "key": key}).status_code == 200
grid = client.get("/admin/loyalty/promo/", {"version": old.version_id})
assert f'value="{key}/shop"' in grid.text

rater = Rater(KINDS["loyalty"], COMMAND_LINE)
new = rater.quote(json.dumps(json.loads(old.request) | {"at": json.loads(old.facts)["at"]}))
rater.store()
assert source in [line.source for line in new.result.lines]
assert Calculation.objects.get(pk=new.id).channel == "api"

yesterday = Promos().export(book="demo")
del yesterday["channel"]
assert Promos().import_data(yesterday, dry_run=True, book="demo", replace=True).totals["skip"] == len(yesterday)
yesterday.append(["New", "books", 2, *[None] * (yesterday.width - 3)])
done = Promos().import_data(yesterday, raise_errors=True, book="demo", publish=True, force=True).imported
assert (done.added, done.changed, done.removed) == (1, 0, 0)
"""


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    folder = tmp_path_factory.mktemp("later")
    for package in ("config", "rating", "loyalty", "freight", "fares"):
        shutil.copytree(ROOT / package, folder / package)
    shutil.copy(ROOT / "manage.py", folder)
    for path, code in EDITS.items():
        (folder / path).write_text((folder / path).read_text() + code)
    with new_site(folder / "home", "") as site:
        site.command = lambda *arguments: [sys.executable, str(folder / "manage.py"), *map(str, arguments)]
        restore(site, DUMPS[0])
        site.run("migrate")
        site.head = Site(site.home).run("seal").stdout.strip()  # By this release.
        site.refusal = site.run("serve", "--port", site.port, check=False).stderr
        site.run("makemigrations")
        site.run("migrate")
        yield site


def test_serve_refuses_a_database_that_lacks_a_column(later):
    assert "freight_lane.handling" in later.refusal


def test_new_columns_key_parts_result_fields_and_wording_are_no_tampering(later):
    assert "2,620 calculations" in later.run("verify").stdout
    later.python(USE_IT)
    later.run("seal")
    later.run("verify", "--head", later.head)


def test_a_new_column_is_guarded_too(later):
    alter(later, "UPDATE freight_lane SET handling = 0 WHERE id = 1")
    alter(later, "UPDATE rating_calculation SET channel = 'x' WHERE id = (SELECT min(id) FROM rating_calculation)")
    found = later.run("verify", check=False).stdout
    assert "are not those that were published" in found
    assert "differ in 'channel', which was added after both were sealed" in found


def test_a_book_outlives_its_currency(tmp_path):
    # No list of currencies has ZZZ. The settings' own digests are of no interest here.
    withdrawn = """
    UPDATE rating_book SET currency = 'ZZZ' WHERE kind = 'freight';
    UPDATE rating_settingrow SET value = 'ZZZ' WHERE setting = 'currency'
      AND row_set_id IN (SELECT id FROM rating_rowset WHERE kind = 'freight')
    """
    with new_site(tmp_path / "home", "") as site:
        restore(site, DUMPS[0], withdrawn)
        site.run("migrate")
        assert "Calculation" not in site.run("verify", check=False).stdout
        site.run("export_book", "freight", "demo", tmp_path / "book")
        assert "currency,ZZZ" in (tmp_path / "book/settings.csv").read_text()
        assert "0 added, 0 changed, 0 removed" in site.run("import_book", "freight", "demo", tmp_path / "book").stdout
