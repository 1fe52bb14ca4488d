"""Refunds and changes through the API, and what the rest of the product makes of them."""

import json
from datetime import date, timedelta
from uuid import uuid4

import pytest
from django.urls import reverse
from django.utils import timezone

from rating.books.models import Version
from rating.history.models import Calculation
from rating.history.totals import daily_totals
from rating.pricing.verify import verify
from rating.runs.reports.impact import stored_requests
from tests.fares.support import trip
from tests.releases.support import DUMPS, restore
from tests.servers import new_site
from tests.support import Api, refused

FARES = "fare_basis,origin,destination,amount,both_ways,rule\nMID,MIA,LGA,100,yes,mid\nFRI,MIA,LGA,150,yes,fri\n"
BOOK = {
    "fares": FARES,
    "rules": "rule,days,change_fee,infant_percent,refundable\nmid,Mon-Thu,30,0,no\nfri,Fri,10,0,yes\n",
    "refunds": "rule,from_hours,percent,fee\nmid,48,50,20\n",
    "taxes": "code,basis,rate,max_per_ticket,refundable\nAY,per_direction,6,10,\nBK,per_direction,1,,no\n",
    "extras": "code,amount\nbag,25\n",
}
WEDNESDAYS = "2027-03-10T12:00", "2027-03-17T12:00"


@pytest.fixture
def ticket(api):
    """200.00 of fares, 10.00 of AY after its cap, and 2.00 of BK."""
    api.publish("fares", "air", BOOK)
    return api.quote("fares", **trip(*WEDNESDAYS), billed=21200)


def ask(api, path, about, **fields):
    return api.post(f"fares/{path}/", {"book": "air", "calculation": about["id"], "at": "2027-02-01", **fields})


def answer(api, path, about, **fields):
    reply = ask(api, path, about, **fields)
    assert reply.status_code == 201, reply.json()
    return reply.json()


@pytest.mark.parametrize(
    ("at", "fare", "fees", "taxes", "departed"),
    [
        ("2027-03-08T12:00-05:00", 10000, 4000, 1000, []),
        ("2027-03-08T12:00:00.000001-05:00", 5000, 2000, 1000, []),
        ("2027-03-10T12:00-05:00", 5000, 2000, 400, ["outbound"]),
        # The clocks went forward in between.
        ("2027-03-17T11:00-05:00", 0, 0, 0, ["outbound", "inbound"]),
    ],
)
def test_a_refund_goes_by_the_exact_time_left(api, ticket, at, fare, fees, taxes, departed):
    result = answer(api, "refunds", ticket, at=at)["result"]
    assert [result[name] for name in ("fare", "fees", "taxes", "departed")] == [fare, fees, taxes, departed]
    assert (result["total"], result["paid"]) == (fare - fees + taxes, 21200)


def test_the_outbound_is_sold_anew_and_the_inbound_by_the_tickets_own_version(api, ticket):
    later = {"fares": FARES.replace("150", "170"), "settings": "setting,value\nchange_fee_per,direction\n"}
    api.publish("fares", "air", later, effective="2027-01-15")
    back = answer(api, "changes", ticket, outbound={"departs": "2027-03-10T17:00Z"}, inbound={"departs": "2027-03-19"})
    both = answer(api, "changes", ticket, outbound={"departs": "2027-03-12"}, inbound={"departs": "2027-03-19"})
    assert (back["version"], back["result"]["fee"], back["result"]["difference"]) == (1, 3000, 5000)
    assert (both["version"], both["result"]["fee"], both["result"]["difference"]) == (2, 3000, 14000)


def test_after_a_change_its_trip_and_price_are_the_ticket(api, ticket):
    first = answer(api, "changes", ticket, outbound={"departs": "2027-03-12"}, inbound={"departs": "2027-03-19"})
    second = answer(api, "changes", first, inbound={"extras": [{"code": "bag"}]})
    assert (second["result"]["fee"], second["result"]["difference"]) == (1000, 2500)
    result = answer(api, "refunds", second)["result"]
    assert (result["paid"], result["total"]) == (33700, 33500)


def test_an_infant_pays_no_change_fee_and_a_return_can_be_added(api, ticket):
    one_way = api.quote("fares", **trip(WEDNESDAYS[0], passengers={"adult": 2, "infant": 1}))
    result = answer(api, "changes", one_way, inbound={"departs": "2027-03-17"})["result"]
    assert (result["fee"], result["difference"]) == (6000, 20000 + 3 * 500)
    assert refused(ask(api, "changes", one_way, inbound={"via": []})) == (400, "invalid_request")


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({}, (400, "invalid_request")),
        ({"outbound": {}}, (400, "invalid_request")),
        ({"outbound": {"origin": "mia"}}, (400, "invalid_request")),
        ({"outbound": {"departs": "soon"}}, (400, "invalid_request")),
        ({"outbound": {"departs": "2027-03-18"}}, (400, "invalid_request")),
        ({"outbound": {"via": ["ATL,ORD"]}}, (400, "invalid_request")),
        ({"inbound": {"departs": "2027-03-20"}}, (422, "no_fare")),
        ({"inbound": {"departs": "2027-03-11"}, "at": "2027-03-15"}, (422, "departed")),
        ({"outbound": {"departs": "2027-03-11"}, "at": "2027-03-10T12:00-05:00"}, (422, "departed")),
        ({"outbound": {"departs": "2027-03-18"}, "at": "2027-03-12"}, (422, "departed")),
        ({"inbound": {"departs": "2027-03-09"}, "at": "2027-03-18"}, (422, "departed")),
        ({"outbound": {"departs": "2027-03-11"}, "at": "1999-01-01"}, (422, "no_version")),
        ({"calculation": str(uuid4()), "inbound": {"departs": "2027-03-19"}}, (404, "not_found")),
        ({"calculation": "12", "inbound": {"departs": "2027-03-19"}}, (400, "invalid_request")),
    ],
)
def test_a_change_that_cannot_be_is_refused_and_stored_only_if_well_formed(api, staff, ticket, fields, outcome):
    assert refused(ask(api, "changes", ticket, **fields)) == outcome
    stored = Calculation.objects.exclude(pk=ticket["id"])
    assert len(stored) == (outcome[0] == 422)
    for calculation in stored:
        assert (
            "outcome is the same" in staff("admin").get(reverse("calculation", args=[calculation.pk]) + "?replay").text
        )


def test_only_a_ticket_of_that_book_which_the_key_may_read_is_refunded(api, ticket):
    api.publish("fares", "sea", BOOK)
    refusal = {"id": api.post("fares/quotes/", trip("2027-03-13")).json()["calculation"]}
    assert refused(ask(api, "refunds", refusal)) == (400, "invalid_request")
    assert refused(ask(api, "refunds", answer(api, "refunds", ticket))) == (400, "invalid_request")
    assert refused(ask(api, "refunds", ticket, book="sea")) == (404, "not_found")
    assert refused(ask(Api(["quote"]), "refunds", ticket, at=None)) == (404, "not_found")
    assert refused(ask(Api(books=["fares/sea"]), "refunds", ticket)) == (403, "forbidden")
    assert ask(Api(["quote", "history"]), "refunds", ticket).status_code == 201


def test_a_shop_fronts_key_cannot_pick_the_time(ticket):
    shop = Api(["quote"])
    own = shop.quote("fares", **trip("2999-01-02", at=None))
    assert refused(ask(shop, "refunds", own, at=(timezone.now() - timedelta(hours=2)).isoformat())) == (
        403,
        "forbidden",
    )
    assert answer(shop, "refunds", own, at=None)["result"]["total"] == 3000 + 600


def test_they_are_in_the_history_and_replay_but_are_no_sales(api, staff, ticket):
    refund, change = answer(api, "refunds", ticket), answer(api, "changes", ticket, inbound={"departs": "2027-03-19"})
    assert [each["follow_up"] for each in api.get("calculations/").json()["results"]] == ["change", "refund", None]
    assert list(verify()) == []
    (total,) = daily_totals(date(2000, 1, 1))[0].values()
    assert (total.rated, total.value) == (1, 21200)
    version, client = Version.objects.get(), staff("admin")
    assert stored_requests(version, date(2000, 1, 1), date(2999, 1, 1)).count() == 1
    assert client.get(reverse("try", args=[version.pk])).context["breakdown"]["total"] == "212.00"
    for quote, can_follow in ((ticket, True), (refund, False), (change, True)):
        page = client.get(reverse("calculation", args=[quote["id"]]) + "?replay&today")
        assert "the outcome is the same" in page.text
        assert ("Refund or change" in page.text) == can_follow


def test_the_page_quotes_both_for_any_time_and_stores_nothing(staff, ticket):
    client, url = staff("admin"), reverse("fares-after-sale", args=[ticket["id"]])
    assert client.get(url).context["change"] is None
    form = {"lines": 0, "origin": "MIA", "destination": "LGA", "outbound": WEDNESDAYS[0], "inbound": "2027-03-19"}
    context = client.get(url, form | {"at": "2027-03-11"}).context
    assert (context["refund"]["total"], context["change"]["total"]) == ("34.00", "80.00")
    assert "must be after the outbound" in client.get(url, form | {"at": "2027-02-01", "inbound": "2027-03-01"}).text
    assert Calculation.objects.count() == 1


REFUND_AND_CHANGE_OLD_TICKETS = """
import json
from datetime import timedelta
from rating.core.callers import COMMAND_LINE
from rating.pricing.replay import stored_request
from rating.kinds import KINDS
from rating.models import Calculation
from rating.quotes.service import Rater

rater, outcomes = Rater(KINDS["fares"], COMMAND_LINE), []
for old in Calculation.objects.filter(kind="fares", total__gt=0).order_by("pk")[:100]:
    request, facts = stored_request(old)
    about = {"book": request.book, "calculation": str(old.pk), "at": facts.at.isoformat()}
    refund = rater.follow_up(rater.kind.operations["refund"], json.dumps(about)).result
    assert refund.paid == old.total
    assert (refund.total == old.total) == json.loads(old.result)["refundable"]
    direction, departure = list(facts.departures.items())[-1]
    about[direction] = {"departs": str(departure.day + timedelta(days=1))}
    outcomes.append(rater.follow_up(rater.kind.operations["change"], json.dumps(about)).result.total)
rater.store()
print(json.dumps(outcomes))
"""
IMPORT_YESTERDAYS_FILES = """
import io
from rating.books.content import Content
from rating.core.callers import COMMAND_LINE
from rating.imports.service import ImportOptions, import_book
from rating.kinds import KINDS
from rating.models import Book, Version
from rating.sheets.sources import Source

files = {
    "surcharges": "name,days,percent,round_trip\\nWeekend,Sat Sun,25,OUTBOUND",
    "taxes": "code,airports,name,basis,rate,passengers\\nHD,Alder Bay,Example harbour dues,per_direction,1.25,adult",
    "settings": "setting,value\\ncurrency,CAD\\ntime_zone,America/Vancouver\\nfare_rounding,0.05",
}
Book.objects.update(needs_approval=False)
for _ in range(2):
    sources = [Source(f"{table}.csv", io.BytesIO(text.encode())) for table, text in files.items()]
    options = ImportOptions(publish=True, replace=True)
    done = import_book(KINDS["fares"], "ferry", sources, options, COMMAND_LINE)
    assert (done.added, done.changed, done.removed, done.published) == (0, 0, 0, False), done
rule = Source("rules.csv", io.BytesIO(b"rule\\nNew"))
options = ImportOptions(publish=True, force=True, accept_warnings=True)
import_book(KINDS["fares"], "ferry", [rule], options, COMMAND_LINE)
versions = Version.objects.filter(book__code="ferry").order_by("number")
assert [Content.of(version).settings.places for version in versions] == [None, None, "names"]
"""


def test_a_released_databases_tickets_are_refunded_and_changed_and_its_files_change_nothing(tmp_path):
    with new_site(tmp_path / "home", "") as site:
        restore(site, DUMPS[0])
        site.run("migrate")
        totals = json.loads(site.python(REFUND_AND_CHANGE_OLD_TICKETS))
        assert (len(totals), len(set(totals)) > 10) == (100, True)
        site.python(IMPORT_YESTERDAYS_FILES)
        site.run("verify")
