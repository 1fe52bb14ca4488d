"""Publishing does what the page shows: its time, what it carries along, and who may do it."""

from datetime import UTC, datetime

import pytest

from rating.books import publication
from rating.core.callers import COMMAND_LINE
from rating.models import Run, Version
from tests.rating.admin.test_reviewing import merge_page
from tests.support import lanes, price

FEBRUARY = {"at": "2099-02-01"}


@pytest.fixture
def publisher(staff):
    return staff("publisher")


@pytest.fixture
def increase(api, tariff):
    """Version 2 raises both breaks of the first lane, and so 100 lb to 44.00, from February 2099."""
    api.publish("freight", "acme", lanes("276,326,0,44,39"), effective="2099-02-01")
    return Version.objects.get(number=2)


@pytest.fixture
def book_page(visit, publisher, tariff):
    return lambda: visit(publisher, f"/admin/books/{tariff.book_id}/")


def version(number):
    return Version.objects.get(number=number)


def go_back(publisher, visit, to):
    return visit(publisher, publisher.post(f"/admin/versions/{to.pk}/go-back/").url)


def test_the_day_survives_every_other_button(api, edit, publisher, tariff):
    review = edit(publisher, tariff, "41").press("Measure impact", effective="2099-02-01", reason="Raise")
    assert Run.objects.get().parameters["on"] == "2099-02-01"
    review.press("Save and check again").press("Schedule for 1 Feb 2099")
    assert (price(api), version(2).effective_at) == (4000, datetime(2099, 2, 1, 6, tzinfo=UTC))


def test_a_time_in_the_past_takes_a_tick_that_counts_calculations(api, edit, publisher, tariff):
    price(api), price(api)
    review = edit(publisher, tariff, "41").press(
        "Publish now", effective="2026-02-01", reason="Why", accept_warnings="on"
    )
    assert ("and 2 stored calculations lie after it" in review.text, "No faults" in review.text) == (True, False)
    review.press("Publish from 1 Feb 2026")
    assert not Version.objects.filter(number=2)
    review.press("Publish from 1 Feb 2026", accept_warnings="on")
    assert price(api, at="2026-02-01") == 4100


@pytest.mark.parametrize("sides", [["both"], ["mine"], ["theirs"], ["both", "both"]])
def test_going_back_from_wrong_fixes_leaves_the_increase(api, edit, visit, publisher, tariff, increase, sides):
    for rate, side in zip(("38", "37"), sides, strict=False):
        in_force = Version.objects.filter(effective_at__year__lt=2099).latest("number")
        merge_page(edit(publisher, in_force, rate)).press("Merge", **{"clash-0": side}).press(
            "Publish now", reason="No"
        )
    review = go_back(publisher, visit, tariff)
    if sides != ["theirs"]:
        review = merge_page(review).press("Merge")
    review.press("Publish now")
    assert (price(api), price(api, **FEBRUARY), price(api, weight=1000, **FEBRUARY)) == (4000, 4400, 39000)


def test_correcting_a_carried_fix_offers_the_increase_again(api, edit, publisher, tariff, increase):
    merge_page(edit(publisher, tariff, "38")).press("Merge", **{"clash-0": "both"}).press("Publish now", reason="No")
    merge = merge_page(edit(publisher, version(3), "39"))
    merge.press("Merge", **{"clash-0": "theirs"}).press("Publish now", reason="Yes")
    assert (price(api), price(api, **FEBRUARY)) == (3900, 4400)


def test_changes_of_a_version_that_took_a_fix_still_show_its_increase(edit, visit, publisher, tariff, increase):
    merge_page(edit(publisher, tariff, "51", row=1)).press("Merge").press("Publish now", reason="Fix")
    for shown in (version(4), increase):
        text = visit(publisher, f"/admin/versions/{shown.pk}/compare/").text
        assert ("44.00 40.00 +10.0%" in text, "0 added 1 changed" in text) == (True, True)


@pytest.mark.parametrize(
    ("day", "words", "prices"), [("01-15", "15 Jan", [4400] * 3), ("03-01", "1 Mar", [4000, 4000, 4400])]
)
def test_a_scheduled_version_is_moved(api, book_page, increase, day, words, prices):
    book_page().press("Review it", effective=f"2099-{day}").press(f"Schedule for {words} 2099")
    assert [price(api, at=f"2099-{at}") for at in ("01-15", "02-01", "03-01")] == prices
    assert version(2).withdrawn_by == "publisher"


def test_a_move_is_refused_once_its_version_has_been_replaced(edit, visit, publisher, book_page, tariff, increase):
    move = book_page().press("Review it", effective="2099-03-01")
    merge_page(edit(publisher, tariff, "51", row=1)).press("Merge").press("Publish now", reason="Fix")
    assert "so this draft cannot move it" in visit(publisher, move.url).text


def test_a_copy_for_an_earlier_day_moves_the_version_and_is_never_empty(api, visit, publisher, increase):
    def choice():
        publisher.post(f"/admin/versions/{increase.pk}/draft/")
        review = visit(publisher, f"/admin/versions/{Version.objects.latest('pk').pk}/review/")
        return review.press("Save and check again", effective="2099-01-15", reason="Sooner").press("Choose what moves")

    empty = choice().press("Keep only my own edits")
    assert ("nothing to publish" in empty.text, "Schedule for 15 Jan 2099" in empty.buttons()) == (True, False)
    choice().press("Move version 2 to this time").press("Schedule for 15 Jan 2099")
    assert (price(api), price(api, at="2099-01-15"), bool(version(2).withdrawn_at)) == (4000, 4400, True)


def test_a_withdrawn_version_is_used_again_with_what_was_published_since(api, book_page, increase):
    book_page().press("Withdraw", reason="Not yet")
    api.publish("freight", "acme", lanes("276,327,0,51,45"), effective="2001-01-01")
    merge_page(book_page().press("Review it")).press("Merge").press("Schedule for 1 Feb 2099", reason="Now")
    assert (price(api), price(api, **FEBRUARY), price(api, destination="327", **FEBRUARY)) == (4000, 4400, 5100)


def test_todays_fix_stays_out_of_drafts_for_other_things(api, edit, visit, publisher, tariff):
    api.publish("freight", "acme", lanes("276,327,0,51,45"), effective="2001-01-01")
    edit(publisher, version(2), "55", row=1).press("Save and check again", effective="2099-02-01")
    go_back(publisher, visit, tariff)
    assert "meant for 1 Feb 2099" in visit(publisher, f"/admin/versions/{version(2).pk}/").text
    edit(publisher, version(2), "39")
    visit(publisher, f"/admin/versions/{version(2).pk}/").press("Start a new draft")
    edit(publisher, version(2), "41").press("Publish now", reason="Fix")
    assert (price(api), price(api, destination="327"), Version.objects.filter(number=None).count()) == (4100, 5100, 3)


@pytest.fixture
def submitted(edit, staff, tariff):
    publication.set_approval_rule(tariff.book, COMMAND_LINE, needed=True)
    return edit(staff("editor"), tariff, "41").press("Submit for approval", reason="Wy")


def test_a_draft_is_sent_back_with_a_note(api, visit, publisher, submitted):
    seen_before = visit(publisher, submitted.url)
    seen_before.press("Send it back", note="Agreed was 40.50")
    assert "publisher: Agreed was 40.50" in visit(submitted.client, "/admin/").text
    assert "The draft has changed" in seen_before.press("Approve and publish now").text
    assert "Agreed was" not in visit(submitted.client, submitted.url).press("Submit for approval").text
    visit(publisher, submitted.url).press("Approve and publish now")
    assert price(api) == 4100


def test_the_only_publisher_rewords_merges_and_still_approves(api, visit, publisher, tariff, submitted):
    publication.set_approval_rule(tariff.book, COMMAND_LINE, needed=False)
    api.publish("freight", "acme", lanes("276,327,0,51,45"), effective="2001-01-01")
    publication.set_approval_rule(tariff.book, COMMAND_LINE, needed=True)
    merge = visit(publisher, submitted.url).press("Merge with version 2", reason="Why")
    merge.press("Merge").press("Approve and publish now")
    assert (price(api), version(3).reason, version(3).approved_by) == (4100, "Why", "publisher")


def test_an_approver_cannot_slip_in_another_time(api, visit, publisher, submitted):
    page = visit(publisher, submitted.url).press("Approve and publish now", effective="2099-02-01")
    assert ("has to be submitted again" in page.text, price(api, **FEBRUARY)) == (True, 4000)


def test_only_its_owner_or_a_publisher_discards_a_draft(visit, staff, publisher, submitted):
    other, draft = staff("editor", "other"), Version.objects.get(number=None)
    assert "Discard draft" not in visit(other, submitted.url).buttons()
    assert other.post(f"/admin/versions/{draft.pk}/discard/", {"revision": draft.revision}).status_code == 403
    visit(publisher, submitted.url).press("Discard draft")
    assert "was discarded by publisher" in visit(submitted.client, submitted.url).text


def test_a_new_book_keeps_its_currency_without_its_first_draft(visit, publisher):
    first = visit(publisher, "/admin/freight/new/").press("Create book", code="nord", currency="EUR")
    assert "Three steps to its first price" in first.text
    book = visit(publisher, f"/admin/versions/{Version.objects.get().pk}/review/").press("Discard draft")
    assert "Money is in EUR" in book.press("Start draft").text


def merge_all(review, side=""):
    while any(text.startswith("Merge with") for text in review.buttons()):
        review = merge_page(review).press("Merge", **{"clash-0": side})
        assert "Choose a side" not in review.text
    return review


def test_going_back_restores_each_of_two_increases_even_after_a_move(api, edit, visit, publisher, tariff, increase):
    api.publish("freight", "acme", lanes("276,326,0,46,41"), effective="2099-06-01")
    merge_all(edit(publisher, tariff, "38"), "both").press("Publish now", reason="No")
    move = publisher.post(f"/admin/versions/{version(6).pk}/use-again/", {"effective": "2099-07-01"})
    visit(publisher, move.url).press("Schedule for 1 Jul 2099", accept_warnings="on")
    merge_all(go_back(publisher, visit, tariff)).press("Publish now")
    assert [price(api, **at) for at in ({}, FEBRUARY, {"at": "2099-07-01"})] == [4000, 4400, 4600]


def test_a_version_moved_before_another_takes_only_its_own_changes(api, visit, publisher, increase):
    api.publish("freight", "acme", lanes("276,327,0,55,45"), effective="2099-06-01")
    move = publisher.post(f"/admin/versions/{version(3).pk}/use-again/", {"effective": "2099-01-01"})
    merge_all(visit(publisher, move.url)).press("Schedule for 1 Jan 2099", reason="Sooner")
    prices = [price(api, destination=to, at=at) for at in ("2099-01-01", "2099-02-01") for to in ("326", "327")]
    assert prices == [4000, 5500, 4400, 5500]


def test_moving_past_a_version_that_holds_the_change_is_warned_of(api, visit, publisher, increase):
    api.publish("freight", "acme", lanes("276,327,0,55,45"), effective="2099-06-01")
    move = publisher.post(f"/admin/versions/{increase.pk}/use-again/", {"effective": "2099-07-01"})
    assert "Version 3 holds these changes too" in visit(publisher, move.url).text


def test_retiring_in_the_past_takes_a_tick(api, book_page, tariff):
    price(api)
    assert (
        "1 stored calculation lies after it"
        in book_page().press("Retire", reason="Gone", **{"from": "2020-01-01"}).text
    )
    assert (
        "retired from 1 Jan 2020"
        in book_page().press("Retire", reason="Gone", accept_past="on", **{"from": "2020-01-01"}).text
    )


def test_empty_tables_are_under_add(visit, publisher, tariff):
    tabs, _, folded = visit(publisher, f"/admin/versions/{tariff.pk}/").html.partition("<summary>Add</summary>")
    assert (">Discounts" in tabs, ">Discounts</a>" in folded, ">Lanes " in tabs) == (False, True, True)
