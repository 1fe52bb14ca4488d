"""A ledger that a release wrote takes retries of its calls, and new calls about its entries."""

import pytest

from tests.releases.support import DUMPS, restore
from tests.servers import new_site

SCRIPT = """
import json
from django.test.utils import setup_test_environment
from loyalty.ledger.calls import OpeningBalance
from loyalty.ledger.service import Ledger
from loyalty.models import Entry
from rating.core.callers import COMMAND_LINE
from tests.loyalty.shop import Shop
from tests.support import Api

setup_test_environment()
shop, entries, seen = Shop(Api(), "demo"), list(Entry.objects.filter(book__code="demo").order_by("id")), set()
for entry in entries:
    member, origin = {"member": entry.member.code}, entry.origin
    if entry.kind == "opening":
        assert Ledger(COMMAND_LINE).already_posted(OpeningBalance(book="demo", points=entry.points, **member))
        continue
    choices = {
        "order": lambda: [json.loads(entry.calculation.request)],
        "refund": lambda: [{"order": origin.code}, {"order": origin.code, "lines": [{"id": 1}]}],
        "redemption": lambda: [member | {"points": -entry.points}],
        "cancellation": lambda: [{"redemption": origin.code}],
        "adjustment": lambda: [member | {"points": entry.points, "reason": entry.note}],
    }[entry.kind]()
    replies = [shop.send(entry.kind, **fields, **{entry.kind: entry.code}) for fields in choices]
    [again] = [reply for reply in replies if reply["status"] == 200]
    assert (again["points"], again["member"]["available"]) == (entry.points, entry.available)
    assert again["member"]["spend"] >= 0 and again.get("value", -entry.points) == -entry.points
    seen.add(entry.kind)
assert Entry.objects.filter(book__code="demo").count() == len(entries) and len(seen) == 5, seen

shop.api.publish("loyalty", "demo", {"settings": "setting,value\\nexpiry_from,activity\\n"}, effective="", force="true")
latest = {entry.kind: entry for entry in entries}
assert shop.order(None, 900, latest["order"].member.code)["status"] == 201
assert shop.refund(None, latest["order"].code)["status"] == 201
assert shop.send("cancellation", adjustment=latest["adjustment"].code)["status"] == 201
assert shop.cancel(None, latest["cancellation"].origin.code)["code"] == "duplicate"
assert shop.cancel(None, latest["redemption"].code, points=1)["points"] == 1
"""


@pytest.mark.parametrize("dump", DUMPS[:1], ids=lambda path: path.name)
def test_calls_posted_under_the_first_release_count_once_and_can_be_undone(tmp_path, dump):
    with new_site(tmp_path, "") as site:
        restore(site, dump)
        site.run("migrate")
        site.python(SCRIPT)
        site.run("verify")
