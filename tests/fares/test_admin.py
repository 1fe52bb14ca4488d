import re
from html import unescape

import pytest
from django.urls import reverse

from rating.books.models import Version
from rating.history.models import Calculation
from tests.fares.support import LADDER

RULES = (
    "rule,days,first_travel_day,last_travel_day,blackouts,season_from,season_to,first_sale_day,last_sale_day,"
    "advance_days,round_trip_only,min_stay,max_stay,child_percent,infant_percent,change_fee,refundable\n"
    "saver,,,,,,,,,,,2d,,,,,\n"
    "<b>all,23,2027-01-01,2027-12-31,2027-07-04;2027-12-20..2027-12-31,Oct 1,Apr 30,2026-11-01,2027-06-30,"
    "21,yes,3d,3m,75,0,99,yes\n"
)
TRIP = {"lines": 0, "at": "2027-01-01", "origin": "MIA", "destination": "LGA", "adults": 1, "days": 1}
DATES = {"outbound": "2027-03-11", "inbound": "2027-03-12"}


@pytest.fixture
def version(api):
    api.publish("fares", "air", {"fares": LADDER, "rules": RULES})
    return Version.objects.get()


@pytest.fixture
def client(staff):
    return staff("admin")


def sentences(client, model, version, key):
    html = client.get(reverse(f"admin:fares_{model}_row"), {"version": version.pk, "key": key}).content.decode()
    assert "<b>all" not in html
    return [unescape(text) for text in re.findall(r"<li>([^<]+)</li>", html)]


def heat_map(client, version, **query):
    return client.get(reverse("fares-calendar", args=[version.pk]), query)


def totals(reply):
    return [[cell.get("total") for cell in cells] for _, cells in reply.context["rows"]]


def test_a_rules_page_reads_it_back_in_plain_words(client, version):
    assert sentences(client, "rule", version, "<b>all") == [
        "The fare is valid only on Tuesdays and Wednesdays.",
        "The fare is valid for travel from 1 Jan 2027.",
        "The fare is valid for travel until 31 Dec 2027.",
        "The fare is not valid on 4 Jul 2027 and from 20 Dec 2027 to 31 Dec 2027.",
        "The fare is for trips that start from Oct 1 to Apr 30.",
        "The fare goes on sale on 1 Nov 2026.",
        "The fare must be bought by 30 Jun 2027.",
        "The fare must be bought 21 days ahead.",
        "The fare is for round trips only.",
        "The fare needs a stay of at least 3 days.",
        "The fare allows a stay of at most 3 months.",
        "A child pays 75% of the adult fare.",
        "An infant pays no fare.",
        "The fare is refundable, and a change costs 99.00 for each passenger.",
    ]


def test_a_fares_page_reads_back_its_rule(client, version):
    assert sentences(client, "fare", version, "Q/MIA/LGA")[0] == "The fare needs a stay of at least 2 days."
    assert sentences(client, "fare", version, "Y/MIA/LGA") == [
        "The fare is valid for any trip.",
        "A child pays the adult fare.",
        "An infant pays the adult fare.",
        "The fare is not refundable, and changes are free.",
    ]


def test_the_heat_map_shows_a_drafts_own_prices_and_stores_nothing(api, client, version):
    draft = api.publish("fares", "air", {"fares": LADDER.replace("100", "110")}, publish="false")["draft"]
    assert totals(heat_map(client, version, **TRIP, **DATES))[0] == ["600.00", "200.00", "200.00"]
    assert totals(heat_map(client, Version.objects.get(pk=draft), **TRIP, **DATES)) == [
        ["600.00", "220.00", "220.00"],
        ["600.00", "600.00", "220.00"],
        [None, "600.00", "600.00"],
    ]
    assert not Calculation.objects.exists()


def test_each_cell_opens_the_breakdown_of_its_own_total(client, version):
    reply = heat_map(client, version, **TRIP, outbound="2027-03-11T18:00", inbound="2027-03-12T09:00", children=2)
    for cell in (cell for _, cells in reply.context["rows"] for cell in cells):
        assert client.get(cell["url"]).context["breakdown"].get("total") == cell.get("total")


def test_the_heat_map_opens_on_a_market_of_the_book(client, version):
    assert heat_map(client, version).context["lowest"] == "200.00"
    assert totals(heat_map(client, version, **TRIP, outbound="2027-03-11")) == [["100.00"]] * 3


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"destination": "<i>"}, "There is no economy fare for the outbound, MIA to &lt;I&gt;"),
        ({"inbound": "2027-03-01"}, "must be after the outbound"),
        ({"outbound": "soon"}, "is not a date"),
        ({"adults": "0"}, "from 1 to 999 passengers"),
    ],
)
def test_a_heat_map_without_prices_says_why(client, version, query, message):
    assert message in heat_map(client, version, **TRIP | DATES | query).content.decode()


def test_a_draft_with_a_fault_shows_the_fault_in_place_of_prices(api, client, version):
    pk = api.publish("fares", "air", {"rules": "rule\nother\n"}, publish="false", replace="true")["draft"]
    assert "There is no rule" in heat_map(client, Version.objects.get(pk=pk)).content.decode()
    fare = client.get(reverse("admin:fares_fare_row"), {"version": pk, "key": "Q/MIA/LGA"})
    assert "There is no such rule" in fare.content.decode()


def test_the_heat_map_uses_the_version_in_force_on_its_day_of_sale(api, client, version):
    api.publish("fares", "air", {"fares": LADDER.replace("100", "110")}, effective="2990-01-01")
    later = Version.objects.get(number=2)
    dates = {"outbound": "2991-03-11", "inbound": "2991-03-18"}
    for opened, at, total in ((version, "2990-01-01", "220.00"), (later, "2989-12-31", "200.00")):
        reply = heat_map(client, opened, **TRIP | dates | {"at": at})
        assert (totals(reply)[1][1], "which is in force then" in reply.text) == (total, True)
        assert client.get(reply.context["rows"][1][1][1]["url"]).context["breakdown"]["total"] == total
    assert "no version in force" in heat_map(client, version, **TRIP | dates | {"at": "1999-01-01"}).text
    assert [heat_map(client, each).context["used"] for each in (version, later)] == [version, later]


def test_a_rule_that_no_fare_has_is_pointed_out(api, client, version):
    def page_of(key):
        return client.get(reverse("admin:fares_rule_row"), {"version": version.pk, "key": key}).text

    assert ["No fare has this rule" in page_of(key) for key in ("<b>all", "saver")] == [True, False]
    draft = api.publish("fares", "air", {"fares": LADDER.replace("saver", "")}, publish="false")["draft"]
    assert "No fare has the rule &#x27;saver&#x27;" in client.get(reverse("review", args=[draft])).text


def test_times_refunds_taxes_and_extras_are_read_back(api, client):
    tables = {
        "rules": "rule,times\nsaver,7pm-4:29am\n",
        "refunds": "rule,from_hours,percent,fee\nsaver,48,50,5\n",
        "surcharges": "name,times,percent,passengers\nPeak,0700-0929,10,adult\n",
        "taxes": "code,airports,cabin,start,basis,rate,judged_by,on\nH,US:*,first,2027-04-01,percent,13,ticket,extras",
        "extras": "code,from_size,amount,per_size,refundable\ncar,22,30,2,no\n",
    }
    api.publish("fares", "air", {"fares": LADDER, **tables})
    version = Version.objects.get()
    rule = sentences(client, "refund", version, "saver/48")
    assert [rule[0], *rule[-2:]] == [
        "The fare is valid only for departures from 19:00 to 04:29.",
        "At least 48 hours before a direction departs, 50% of its fare comes back, less 5.00 for each passenger.",
        "Later than that, none of the fare comes back.",
    ]
    assert sentences(client, "surcharge", version, "peak///adult") == [
        "Each adult pays 10% of their fare each way.",
        "It is due only for departures from 07:00 to 09:29.",
    ]
    assert sentences(client, "tax", version, "H/US:*///FIRST/2027-04-01") == [
        "Each passenger pays 13% of fare, surcharges and extras in each direction.",
        "It holds from US:* to anywhere.",
        "It holds only in the cabin first.",
        "It holds for travel from 1 Apr 2027.",
        "The outbound decides: if this row fits it, the inbound pays this row too.",
        "A refund gives it back.",
    ]
    assert sentences(client, "extra", version, "car////22") == [
        "Each car costs 30.00 in each direction, plus 2.00 for each unit of size begun above 22.",
        "It holds from a size of 22, until a row with a higher one takes over.",
        "A refund does not give it back.",
    ]
    assert heat_map(client, version).context["rows"]
