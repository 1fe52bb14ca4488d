"""The pages of bills, offers and impact on a file."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from rating.models import Calculation, Run
from tests.support import lanes, shipment

BILLS = """reference,invoice,at,origin,destination,weight,billed,billed_discount
a,1,2026-01-05,276,326,100,40.00,0
<b>,2,2026-01-05,276,327,100,25.10,
<b>,3,2026-01-05,276,327,100,25.10,
c,4,2026-01-05,276,999,100,9,
c,5,2026-01-05,276,999,100,9,
"""


@pytest.fixture
def editor(staff):
    return staff("editor")


def upload(text=BILLS):
    return SimpleUploadedFile("bills.csv", text.encode())


def downloaded(client, url):
    return b"".join(client.get(url).streaming_content).decode().splitlines()


def test_the_outcome_leads_to_a_claim_with_the_bill_beside_the_right_lines(api, visit, editor, staff, tariff):
    api.publish("freight", "acme", {"discounts": "percent\n50"})
    form = visit(editor, "/admin/bills/?kind=freight")
    assert "Give an amount" in form.press("Preview", file=upload(), book=tariff.book_id, tolerance="x").text
    preview = visit(editor, "/admin/bills/").press("Preview", file=upload(), book=tariff.book_id, tolerance="1%")
    outcome = preview.press("Rate the file")
    assert "To claim 54.10 USD" in outcome.text
    assert ("Discount left out 1 bill 20.00" in outcome.text, "<b>" in outcome.html) == (True, False)
    claim = visit(editor, url := re.search(r'href="([^"]*/claims/2/)"', outcome.html)[1])
    assert "Left out 50% discount -20.00 Billed 40.00 Due 20.00" in claim.text
    assert "Discount 0.00 20.00 -20.00" in claim.text
    assert visit(editor, url.removesuffix("2/")).text.count("Claim for") == 3
    assert (staff("editor", "other").get(url).status_code, Calculation.objects.count()) == (200, 3)


def test_offers_are_compared_on_what_all_can_rate(api, visit, editor, tariff):
    api.publish("freight", "beta", lanes("276,326,0,30,30"))
    form = visit(editor, "/admin/offers/?kind=freight")
    assert "Tick another" in form.press("Preview", file=upload(), first="acme", against="acme").text
    page = (
        visit(editor, "/admin/offers/").press("Preview", file=upload(), first="acme", against="beta").press("Compare")
    )
    assert "25.0%, less than acme, on the 1 request that all can rate" in page.text
    assert ("276 to 326 1 40.00 30.00 -25.0%" in page.text, Calculation.objects.count()) == (True, 0)


@pytest.fixture
def review(api, tariff):
    draft = api.publish("freight", "acme", lanes("276,326,0,44,36"), publish="false")["draft"]
    return f"/admin/versions/{draft}/review/"


def test_impact_counts_a_references_latest_request_and_exports_its_rows(api, visit, editor, staff, review):
    for weight, reference in ((100, "a"), (200, "a"), (100, None), (100, None)):
        api.quote("freight", **shipment(weight=weight, reference=reference))
    text = visit(editor, review).press("Measure impact").text
    assert ("276 to 326 160.00 176.00 +16.00 +10.0%" in text, "sample" in text) == (True, False)
    rows = downloaded(staff("auditor"), visit(editor, review).link("output/"))
    assert (len(rows), rows[-1].endswith(",a,276 to 326,80.00,88.00,8.00,")) == (4, True)


def test_a_file_stands_in_for_the_stored_requests(visit, editor, review):
    preview = visit(editor, review.replace("review", "impact/file")).press("Preview", file=upload())
    assert "Total before" not in visit(editor, review).text
    assert "Total before 90.00 USD Total after 94.00 USD" in preview.press("Measure impact").text
    assert downloaded(editor, visit(editor, review).link("output/"))[1].endswith(",40.00,44.00,4.00,")
    assert not Calculation.objects.exists()


def test_a_promos_impact_falls_on_its_own_category(api, visit, editor):
    api.publish("loyalty", "shop", {"tiers": "tier,percent\nbase,100"})
    lines = [{"category": "toys", "amount": 1000}, {"category": "food", "amount": 3000}]
    api.quote("loyalty", book="shop", tier="base", lines=lines)
    draft = api.publish("loyalty", "shop", {"promos": "name,category,multiplier\nSale,toys,3"}, publish="false")[
        "draft"
    ]
    visit(editor, f"/admin/versions/{draft}/review/").press("Measure impact")
    groups = Run.objects.get().result["measured"]["groups"]
    totals = {group["name"]: group["totals"] for each in groups.values() for group in each}
    assert totals == {"base": [40, 60], "toys": [10, 30], "food": [30, 30]}
