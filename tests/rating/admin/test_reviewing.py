import re
from datetime import date, timedelta

import pytest
from django.utils import timezone

from rating.books import publication
from rating.core.callers import COMMAND_LINE
from rating.imports.examples import Examples, example_sources
from rating.imports.service import ImportOptions, import_book
from rating.kinds import KINDS
from rating.models import Calculation, Run, Version
from rating.runs.reports import impact
from tests.support import lanes, price, shipment


@pytest.fixture
def publisher(staff):
    return staff("publisher")


def merge_page(review):
    return review.press(next(text for text in review.buttons() if text.startswith("Merge with")))


def test_publishing_takes_a_reason_and_a_tick_for_warnings(api, edit, publisher, tariff):
    review = edit(publisher, tariff, "400")
    assert "Moves from 40.00 to 400.00 (+900.0%)" in review.text
    review = review.press("Publish now", accept_warnings="on")
    assert "Give a reason" in review.text
    review = review.press("Publish now", reason="Meant")
    assert ("warnings must be accepted" in review.text, price(api)) == (True, 4000)
    review.press("Publish now", accept_warnings="on")
    assert (price(api), Version.objects.get(number=2).published_by) == (18000, "publisher")  # Now cheaper as 500 lb.


def test_a_fault_blocks_publishing(api, visit, publisher, tariff):
    draft = api.publish("freight", "acme", lanes(), publish="false", replace="true")["draft"]
    review = visit(publisher, f"/admin/versions/{draft}/review/")
    assert ("1 fault to correct first" in review.text, "Publish now" in review.buttons()) == (True, False)


def test_what_was_edited_after_the_review_was_shown_is_not_published(api, edit, publisher, tariff):
    review = edit(publisher, tariff, "41")
    edit(publisher, tariff, "51", row=1)
    assert "The draft has changed" in review.press("Publish now", reason="Why").text
    assert price(api) == 4000


@pytest.mark.parametrize(("side", "cost"), [("mine", 4200), ("theirs", 4100)])
def test_two_drafts_of_one_version_are_merged(api, edit, visit, staff, publisher, tariff, side, cost):
    first = edit(publisher, tariff, "41")
    second_person = staff("publisher", "second")
    edit(second_person, tariff, "42")
    second = edit(second_person, tariff, "51", row=1)
    first.press("Publish now", reason="First")
    merge = merge_page(second.press("Publish now", reason="Second"))
    assert "Choose a side" in merge.press("Merge").text
    merge.press("Merge", **{"clash-0": side}).press("Publish now")
    assert (price(api), price(api, destination="327")) == (cost, 5100)


def test_an_urgent_fix_is_carried_into_the_scheduled_version(api, edit, visit, publisher, tariff):
    api.publish("freight", "acme", lanes("276,327,0,55,45"), effective="2099-01-01")
    review = edit(publisher, tariff, "41")
    assert "Publish now" not in review.buttons()
    merge_page(review).press("Merge").press("Publish now", reason="Urgent")
    prices = [price(api, destination=to, **at) for at in ({}, {"at": "2099-01-01"}) for to in ("326", "327")]
    assert prices == [4100, 5000, 4100, 5500]
    assert list(Version.objects.exclude(withdrawn_at=None).values_list("number", flat=True)) == [2]


def test_a_fix_can_knowingly_be_left_to_end(api, edit, visit, publisher, tariff):
    api.publish("freight", "acme", lanes("276,327,0,55,45"), effective="2099-01-01")
    review = merge_page(edit(publisher, tariff, "41")).press("Let my change end then")
    assert "This change ends on 1 Jan 2099" in review.text
    review.press("Publish now", reason="For now")
    assert (price(api), price(api, at="2099-01-01")) == (4100, 4000)


def test_approval_takes_a_second_person_and_any_edit_voids_it(api, edit, visit, staff, publisher, tariff):
    publication.set_approval_rule(tariff.book, COMMAND_LINE, needed=True)
    submitted, second = (
        edit(publisher, tariff, "41").press("Submit for approval", reason="Why"),
        staff("publisher", "second"),
    )
    draft = Version.objects.get(number=None)

    def force(client, action):
        draft.refresh_from_db()
        form = {"revision": draft.revision, "shown": f"{tariff.pk}/0/None"}
        return client.post(f"/admin/versions/{draft.pk}/{action}/", form).status_code

    assert (force(publisher, "approve"), force(second, "publish")) == (403, 403)
    visit(second, submitted.url).press("Approve only")
    edited = edit(publisher, draft, "42")
    assert (force(publisher, "publish"), price(api)) == (403, 4000)
    edited.press("Submit for approval")
    visit(second, submitted.url).press("Approve and publish now")
    assert (price(api), Version.objects.get(number=2).approved_by) == (4200, "second")


def test_impact_counts_each_outcome_and_stores_nothing(api, visit, publisher, tariff, monkeypatch):
    api.publish("freight", "acme", lanes("276,328,0,10,9", "276,329,0,10,9"))
    requests = [shipment(destination=to, reference=to) for to in ("326", "326", "327", "328", "329", "330", "331")]
    requests[0]["reference"] = None
    api.post("freight/quotes/batch/", {"requests": requests})
    changed = lanes("276,326,0,44,36", "276,327,0,49,45", "276,328,0,10,9", "276,330,0,10,9")
    draft = api.publish("freight", "acme", changed, publish="false", replace="true")["draft"]
    review = visit(publisher, f"/admin/versions/{draft}/review/").press("Measure impact")
    result = Run.objects.get().result["measured"]
    assert result["outcomes"] == {"up": 2, "down": 1, "same": 1, "lost": 1, "gained": 1, "refused": 1}
    assert (result["before"], result["after"], Calculation.objects.count()) == (14000, 14700, 7)
    assert [bar for bar in result["histogram"] if bar[1]] == [
        ["down 2 to 5%", 1],
        ["no change", 1],
        ["up 10 to 25%", 2],
    ]
    assert "276 to 326 326 40.00 44.00" in review.text
    both = visit(publisher, re.findall(r'href="([^"]*/impact/[0-9a-f-]{36}[^"]+)"', review.html)[1])
    assert ("Total 40.00 USD" in both.text, "Total 44.00 USD" in both.text) == (True, True)
    monkeypatch.setattr(impact, "SAMPLE", 4)
    monkeypatch.setattr(impact, "_CHUNK", 2)
    assert "This is a sample: the latest 4 of 7" in review.press("Measure impact").text


def test_impact_goes_stale_with_the_rates_and_not_with_the_reason(api, edit, publisher, tariff):
    price(api)
    review = edit(publisher, tariff, "41").press("Measure impact").press("Save and check again", reason="Why")
    assert "Measure it again" not in review.text
    assert "Measure it again" in edit(publisher, tariff, "51", row=1).text


def test_impact_shows_next_months_mistyped_promo(api, visit, publisher):
    api.publish("loyalty", "shop", {"tiers": "tier,percent\nbase,100"})
    api.quote("loyalty", book="shop", tier="base", lines=[{"category": "toys", "amount": 1000}])
    promo = {"promos": f"name,category,multiplier,first_day\nSale,toys,20,{date.today() + timedelta(days=30)}"}
    draft = api.publish("loyalty", "shop", promo, publish="false", effective="")["draft"]
    assert "Total after 200 points" in visit(publisher, f"/admin/versions/{draft}/review/").press("Measure impact").text


def test_impact_moves_travel_dates_by_whole_weeks(api, visit, publisher):
    api.publish("fares", "air", {"fares": "fare_basis,origin,destination,amount\nY,MIA,LGA,100"})
    saturday = {"origin": "MIA", "destination": "LGA", "departs": "2020-01-04"}
    api.quote("fares", book="air", at="2020-01-04", passengers={"adult": 1}, outbound=saturday)
    draft = api.publish("fares", "air", {"surcharges": "name,days,amount\nWeekend,Sat,25"}, publish="false")["draft"]
    review = visit(publisher, f"/admin/versions/{draft}/review/")
    assert "MIA to LGA, 1 adult 100.00 125.00" in review.press("Measure impact").text
    for days in range(7):
        assert (
            "Total after 125.00" in review.press("Measure impact", on=timezone.now().date() + timedelta(days=days)).text
        )


def test_going_back_publishes_the_old_content_again(api, visit, publisher, tariff):
    api.publish("freight", "acme", lanes("276,326,0,41,36"), effective="2001-01-01")
    visit(publisher, f"/admin/books/{tariff.book_id}/").press("Go back to it").press("Publish now")
    assert (price(api), Version.objects.get(number=3).content_hash) == (4000, tariff.content_hash)


def test_a_difference_is_exported_old_beside_new(api, publisher, tariff):
    api.publish("freight", "acme", lanes("276,326,0,41,36"))
    reply = publisher.get(f"/admin/versions/{Version.objects.get(number=2).pk}/compare/?with={tariff.pk}&format=csv")
    assert b"".join(reply.streaming_content).decode().splitlines()[1:] == ["lanes,276/326,changed,0,40.00,41.00"]


@pytest.mark.parametrize("kind", ["loyalty", "freight", "fares"])
def test_try_it_opens_on_a_request_that_the_example_book_rates(visit, publisher, kind):
    import_book(KINDS[kind], "demo", example_sources(KINDS[kind]), ImportOptions(), COMMAND_LINE)
    KINDS["freight"].part(Examples).prepare_demo(timezone.now())
    page = visit(publisher, f"/admin/versions/{Version.objects.get().pk}/try/")
    assert ("Total" in page.text, 'role="alert"' in page.html, Calculation.objects.count()) == (True, False, 0)
