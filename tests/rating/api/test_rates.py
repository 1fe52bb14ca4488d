"""A program reads rates, and takes a draft from its import to its end."""

import io

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from rating.books import publication
from rating.books.review import review_draft
from rating.core.callers import COMMAND_LINE, Caller, Scope
from rating.imports.examples import DEMO_CODE, example_sources
from rating.imports.service import ImportOptions, import_book
from rating.kinds import KINDS
from rating.models import Change, Version
from tests.support import Api, lanes, price, refused

BOOK = "freight/books/acme/"
LANE = {"origin": "276", "destination": "326", "minimum": "0.00", "0": "40.00", "500": "36.00"}


def draft_of(api, *rows, **fields):
    done = api.publish("freight", "acme", lanes(*rows), publish="false", effective="", **fields)
    return f"{BOOK}drafts/{done['draft']}/"


def all_of(api, path, **query):
    page = api.get(path, page_size=1, **query).json()
    found = page["results"]
    while page["next"]:
        page = api.client.get(page["next"]).json()
        found += page["results"]
    return found


def prices(api, at=None):
    return [price(api, destination=destination, at=at) for destination in ("326", "327")]


def approve(path, user):
    draft = Version.objects.get(pk=path.split("/")[-2])
    publication.approve(review_draft(draft, timezone.now()), Caller.of_user(user), accept_warnings=True)


def test_any_versions_rows_are_read_a_page_at_a_time(api, tariff):
    api.publish("freight", "acme", lanes("276,326,0,41,36"))
    first, second = all_of(api, f"{BOOK}versions/1/rows/lanes/")
    assert (first, second["key"]) == ({"key": "276/326", "cells": LANE}, "276/327")
    assert all_of(api, f"{BOOK}versions/2/rows/lanes/")[0]["cells"] == LANE | {"0": "41.00"}
    assert all_of(api, f"{BOOK}versions/2/rows/fuel/") == []
    assert api.get(f"{BOOK}versions/1/").json()["tables"]["lanes"] == 2
    for path in ("versions/3/", "versions/1/rows/lines/", f"versions/{10**30}/export/", "drafts/999/"):
        assert refused(api.get(BOOK + path)) == (404, "not_found")
    assert refused(api.get(f"{BOOK}versions/1/export/", format="csv")) == (400, "invalid_request")


@pytest.mark.parametrize("name", ["loyalty", "freight", "fares"])
def test_exports_import_again_unchanged_and_every_table_is_listed(api, name):
    options = ImportOptions(publish=True, accept_warnings=True, effective="2000-01-01")
    import_book(KINDS[name], DEMO_CODE, example_sources(KINDS[name], DEMO_CODE), options, COMMAND_LINE)
    version, table = f"{name}/books/{DEMO_CODE}/versions/1/", KINDS[name].rate_tables[0].slug
    for field, query in (("workbook", {}), (table, {"table": table, "format": "csv"}), (table, {"table": table})):
        exported = api.get(f"{version}export/", **query)
        file = exported.filename, exported.getvalue()
        done = api.publish(name, DEMO_CODE, {field: file}, publish="false", replace="true")
        assert (done["added"], done["changed"], done["removed"]) == (0, 0, 0)
    for slug, size in api.get(version).json()["tables"].items():
        assert len(api.get(f"{version}rows/{slug}/", page_size=10_000).json()["results"]) == size


def test_a_draft_shows_its_difference_and_findings_and_is_published(api, tariff):
    draft = draft_of(api, "276,326,0,400,360", "276,328,0,60,50", replace="true")
    seen = api.get(draft).json()
    assert [seen[name] for name in ("replaces", "added", "changed", "removed", "faults")] == [1, 1, 1, 1, []]
    assert "276/326" in [warning["key"] for warning in seen["warnings"]]
    assert [each["id"] for each in api.get(f"{BOOK}drafts/").json()["results"]] == [seen["id"]]
    changed, removed, added = all_of(api, f"{draft}difference/")
    assert (changed["before"], changed["after"]["0"]) == (LANE, "400.00")
    assert [(row["change"], row["key"]) for row in (removed, added)] == [("removed", "276/327"), ("added", "276/328")]
    assert (removed["after"], added["before"], all_of(api, f"{draft}difference/", table="fuel")) == (None, None, [])
    assert b"400.00" in api.get(f"{draft}export/", table="lanes", format="csv").getvalue()

    assert refused(api.post(f"{draft}publish/", {"reason": "Dearer.", "effective": "2090-01-01"})) == (422, "warnings")
    assert refused(api.post(f"{draft}publish/", {"revision": seen["revision"] + 1})) == (409, "version_conflict")
    assert refused(api.post(f"{draft}publish/", {"effective": "soon"})) == (400, "invalid_request")
    assert api.get(draft).json() == seen
    consent = {"revision": seen["revision"], "accept_warnings": True, "reason": "Dearer.", "effective": "2090-01-01"}
    published = api.post(f"{draft}publish/", consent).json()
    assert [published[name] for name in ("number", "reason", "effective_at")] == [2, "Dearer.", "2090-01-01T06:00:00Z"]
    assert (price(api), price(api, at="2090-01-01")) == (4000, 40000)
    assert api.post(f"{draft}publish/", consent).json().items() >= {"status": 409, "version": 2}.items()
    assert refused(api.post(f"{draft}discard/")) == (409, "version_conflict")


def test_a_draft_is_discarded(api, tariff):
    draft = draft_of(api, "276,326,0,41,36")
    assert api.post(f"{draft}discard/", b"").status_code == 200
    assert (refused(api.get(draft)), Change.objects.filter(action="discarded").count()) == ((404, "not_found"), 1)


def test_a_key_cannot_get_round_approval(api, tariff, staff):
    publication.set_approval_rule(tariff.book, COMMAND_LINE, needed=True)
    draft = draft_of(api, "276,326,0,41,36")
    assert refused(api.post(f"{draft}publish/", {"force": True})) == (403, "forbidden")
    assert api.post(f"{draft}submit/").json()["submitted_by"]
    assert refused(api.post(f"{draft}publish/")) == (403, "forbidden")
    approve(draft, staff("publisher").user)
    for other in ({"effective": "2001-01-01"}, {"reason": "Another."}):
        assert refused(api.post(f"{draft}publish/", other)) == (403, "forbidden")
    assert api.post(f"{draft}submit/").json()["approved_by"] == "publisher"
    assert (api.post(f"{draft}publish/").json()["approved_by"], price(api)) == ("publisher", 4100)


def test_limited_keys_reach_no_rates_that_are_not_theirs(api, tariff):
    draft = draft_of(api, "276,326,0,41,36")
    api.publish("freight", "other", lanes("276,326,0,1,1"))
    reads = [BOOK + path for path in ("versions/1/", "versions/1/rows/lanes/", "versions/1/export/", "drafts/")]
    reads += [draft + path for path in ("", "difference/", "rows/lanes/", "export/")]
    writes = [draft + path for path in ("submit/", "publish/", "discard/")]
    for limited in (Api(customers=["zenith"]), Api(books=["freight/other"]), Api([Scope.QUOTE, Scope.HISTORY])):
        replies = [*map(limited.get, reads), *map(limited.post, writes)]
        assert set(map(refused, replies)) == {(403, "forbidden")}
    assert refused(api.post(draft.replace("acme", "other") + "discard/")) == (404, "not_found")


@pytest.fixture
def scheduled(api, tariff):
    """327 rises to 55.00 in 2090, and to 58.00 in 2091."""
    for year, rate in ((2090, 55), (2091, 58)):
        api.publish("freight", "acme", lanes(f"276,327,0,{rate},45"), effective=f"{year}-01-01")


MERGED = [[4100, 5000], [4100, 5500], [4100, 5800]]


def through_the_years(api):
    return [prices(api, at) for at in (None, "2090-06-01", "2091-06-01")]


def test_an_import_of_other_rows_is_merged_into_each_scheduled_version(api, scheduled, tmp_path):
    (file := tmp_path / "lanes.csv").write_text(lanes("276,326,0,41,36")["lanes"])
    command = "import_book", "freight", "acme", file, "--publish"
    with pytest.raises(CommandError, match="'merge' can merge them"):
        call_command(*command)
    call_command(*command, "--merge", stdout=(printed := io.StringIO()))
    assert "carried into version 3" in printed.getvalue()
    assert through_the_years(api) == MERGED
    assert Change.objects.filter(action="carried into").count() == 2


def test_an_import_of_the_same_rows_is_not_merged(api, scheduled):
    fix, count = lanes("276,326,0,41,36", "276,327,0,51,45"), Version.objects.count()
    reply = api.import_book("freight", "acme", fix, effective="", merge="true")
    assert (refused(reply), Version.objects.count()) == ((409, "version_conflict"), count)
    assert "Both changed lanes:276/327." in reply.json()["detail"]


def test_a_merged_import_that_awaits_approval_keeps_its_merge(api, tariff, scheduled, staff):
    publication.set_approval_rule(tariff.book, COMMAND_LINE, needed=True)
    done = api.publish("freight", "acme", lanes("276,326,0,41,36"), effective="", merge="true")
    approve(draft := f"{BOOK}drafts/{done['draft']}/", staff("publisher").user)
    api.post(f"{draft}publish/")
    assert through_the_years(api) == MERGED


def test_a_draft_takes_in_a_newer_version_and_is_carried_into_later_ones(api, scheduled):
    draft = draft_of(api, "276,326,0,41,36")
    api.publish("freight", "acme", lanes("276,328,0,60,50"), effective="", merge="true")
    assert [each["clashes"] for each in api.get(draft).json()["conflicts"]] == [[], [], []]
    assert refused(api.post(f"{draft}publish/")) == (409, "version_conflict")
    assert api.post(f"{draft}publish/", {"merge": True}).status_code == 200
    assert through_the_years(api) == MERGED
    assert [price(api, destination="328", at=at) for at in (None, "2091-06-01")] == [6000, 6000]


def test_what_a_submission_forces_is_settled_for_the_approver(api, scheduled):
    draft = draft_of(api, "276,327,0,51,45")
    assert [each["clashes"] for each in api.get(draft).json()["conflicts"]] == [["lanes:276/327"]] * 2
    assert api.post(f"{draft}submit/", {"merge": True, "force": True}).json()["submitted_by"]
    assert api.post(f"{draft}publish/").status_code == 200
    assert through_the_years(api) == [[4000, 5100], [4000, 5500], [4000, 5800]]
