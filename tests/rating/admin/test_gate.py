"""The admin, the API and the commands ask the same before a draft is published or discarded."""

import io

import pytest
from django.core.management import CommandError, call_command

from rating.models import Book, Version
from tests.support import lanes, price, refused

RAISED = lanes("276,326,0,41,36")


def draft_path(api, files=RAISED, **fields):
    draft = api.publish("freight", "acme", files, **{"publish": "false", "effective": ""} | fields)["draft"]
    return f"freight/books/acme/drafts/{draft}/"


def published():
    return Version.objects.exclude(number=None).count()


def test_a_time_before_stored_quotes_is_a_warning_everywhere(api, tariff, tmp_path):
    price(api)
    path, file = draft_path(api), tmp_path / "lanes.csv"
    file.write_text(RAISED["lanes"])
    by_draft = api.post(f"{path}publish/", {"effective": "2020-01-01"})
    by_import = api.import_book("freight", "acme", RAISED, effective="2020-01-01", accept_warnings="false")
    for reply in (by_draft, by_import):
        assert refused(reply) == (422, "warnings")
        assert "1 stored calculation lies after it" in reply.json()["errors"][0]["detail"]
    with pytest.raises(CommandError, match="1 stored calculation lies after it"):
        call_command("import_book", "freight", "acme", file, "--publish", "--effective", "2020-01-01")
    assert published() == 1
    assert api.post(f"{path}publish/", {"effective": "2020-01-01", "accept_warnings": True}).status_code == 200


def test_a_draft_that_changes_nothing_is_not_published(api, tariff):
    path = draft_path(api, lanes("276,326,0,40,36"))
    for action in ("publish", "submit"):
        reply = api.post(f"{path}{action}/")
        assert (refused(reply), "changes nothing" in reply.json()["detail"]) == ((400, "invalid_request"), True)


def test_an_import_that_changes_nothing_succeeds_and_makes_no_version(api, tariff, tmp_path):
    done = api.publish("freight", "acme", lanes("276,326,0,40,36"), effective="")
    assert (done["version"], done["draft"], done["changed"]) == (1, None, 0)
    (file := tmp_path / "lanes.csv").write_text(lanes("276,326,0,40,36")["lanes"])
    call_command("import_book", "freight", "acme", file, "--publish", stdout=(said := io.StringIO()))
    assert "Version 1 already has these rates" in said.getvalue()
    assert Version.objects.count() == 1


def test_a_reason_that_the_admin_would_refuse_is_refused(api, tariff):
    too_long = "x" * 2_001
    assert refused(api.post(f"{draft_path(api)}submit/", {"reason": too_long})) == (400, "invalid_request")
    assert refused(api.import_book("freight", "acme", RAISED, reason=too_long)) == (400, "invalid_request")


@pytest.fixture
def approved(api, tariff, staff, visit, edit):
    """A person's draft, which a second person has approved."""
    Book.objects.update(needs_approval=True)
    review = edit(staff("editor"), tariff, "41").press("Submit for approval", reason="A raise.")
    publisher = staff("publisher")
    visit(publisher, review.url).press("Approve only")
    return Version.objects.exclude(approved_by="").get(), publisher


def test_force_never_publishes_over_a_version_that_the_approver_did_not_see(api, approved, visit):
    draft, publisher = approved
    other = api.publish("freight", "acme", lanes("276,327,0,55,45"), effective="")["draft"]
    visit(publisher, f"/admin/versions/{other}/review/").press("Approve and publish now")
    reply = api.post(f"freight/books/acme/drafts/{draft.pk}/publish/", {"force": True})
    assert refused(reply) == (409, "version_conflict")
    assert "force" not in reply.json()["detail"]
    assert (published(), price(api, destination="327")) == (2, 5500)


def test_a_key_discards_its_own_drafts_and_not_a_persons(api, approved):
    draft, _ = approved
    assert refused(api.post(f"freight/books/acme/drafts/{draft.pk}/discard/")) == (403, "forbidden")
    submitted = api.publish("freight", "acme", RAISED, effective="")["draft"]
    assert api.post(f"freight/books/acme/drafts/{submitted}/discard/").status_code == 200
