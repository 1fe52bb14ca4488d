"""A form is acted on once, and waits for a login that has lapsed."""

import pytest
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from rating.models import ApiKey, Calculation, Version
from tests.rating.admin.conftest import Page


def drafts():
    return Version.objects.filter(number=None)


def test_a_repeated_form_leads_to_its_first_outcome(visit, staff, tariff):
    editor = staff("editor")
    book = visit(editor, f"/admin/books/{tariff.book_id}/")
    first, second = book.press("Start draft"), book.press("Start draft")
    assert (drafts().count(), second.url, "not acted on again" in second.text) == (1, first.url, True)
    visit(editor, book.url).press("Start draft")
    assert drafts().count() == 2


def test_a_file_is_rated_once_but_a_corrected_one_again(visit, staff, tariff):
    page = visit(staff("editor"), f"/admin/books/{tariff.book_id}/rate/")
    for weight in (100, 100, 200):
        rows = f"origin,destination,weight,date\n276,326,{weight},2026-01-05\n"
        checked = page.press("Preview", file=SimpleUploadedFile("bills.csv", rows.encode()))
        if "Rate the file" in checked.buttons():
            checked.press("Rate the file")
            checked.press("Rate the file")
    assert sorted(Calculation.objects.values_list("total", flat=True)) == [4000, 8000]


def test_reloading_a_new_key_makes_no_second_one(staff):
    admin, form = staff("admin"), {"name": "till", "scopes": "quote", "csrfmiddlewaretoken": "of one page"}
    replies = [admin.post("/admin/rating/apikey/add/", form) for _ in range(2)]
    assert ([reply.status_code for reply in replies], ApiKey.objects.count()) == ([201, 302], 1)


def test_a_refused_form_can_be_sent_again_and_comes_back_filled_in(visit, staff, tariff):
    grid = visit(staff("editor"), f"/admin/versions/{tariff.pk}/")
    for _ in range(2):
        page = grid.press("Preview", by="five")
        assert ("Say by how much" in page.text, '"by": ["five"]' in page.html) == (True, True)


def test_edits_wait_for_a_lapsed_login(visit, staff, tariff):
    editor = staff("editor")
    editor.user.set_password("right")
    editor.user.save()
    editor.force_login(editor.user, "django.contrib.auth.backends.ModelBackend")
    grid = visit(editor, f"/admin/versions/{tariff.pk}/")
    Session.objects.all().delete()
    login = grid.press("Save to draft", **{"0-breaks_0": "41"})
    kept = Page(editor, editor.post(login.url, {"username": "editor", "password": "right"}, follow=True))
    assert ("What you typed was kept" in kept.text, drafts().count()) == (True, 0)
    assert "Saved 1 lane" in kept.press("Send it now").text


@pytest.mark.parametrize(("origin", "status"), [("http://testserver", 302), ("http://elsewhere.example", 403)])
def test_only_this_sites_own_form_is_kept_when_its_token_is_outdated(staff, tariff, origin, status):
    client = Client(enforce_csrf_checks=True)
    client.cookies = staff("editor").cookies
    form = {"csrfmiddlewaretoken": "a" * 64}
    reply = client.post(f"/admin/books/{tariff.book_id}/draft/", form, headers={"Origin": origin})
    assert (reply.status_code, "unsent_form" in client.session, drafts().count()) == (status, status == 302, 0)
