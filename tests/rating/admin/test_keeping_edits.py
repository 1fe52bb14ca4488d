"""What was typed into a grid or a form outlives whatever happened meanwhile."""

import html
import re

import pytest

from rating.models import Version
from tests.rating.admin.test_editing import breaks, draft
from tests.support import lanes


@pytest.fixture
def open_page(visit, staff, tariff):
    editor = staff("editor")
    return lambda path="lane/", query="", version=tariff: visit(
        editor, f"/admin/freight/{path}?version={version.pk}{query}"
    )


def publish(api, *rows):
    api.publish("freight", "acme", lanes(*rows), effective="2001-01-01")


def test_edits_build_on_what_a_colleague_has_published(api, open_page):
    grid = open_page()
    publish(api, "276,327,0,51,45")
    assert "version 2 has taken its place" in grid.press("Save to draft", **{"0-breaks_0": "41"}).text
    assert (draft().base.number, breaks(draft())) == (2, {"276/326": "0:41 500:36", "276/327": "0:51 500:45"})


@pytest.mark.parametrize(
    ("path", "query", "name"), [("lane/", "", "0-breaks_0"), ("lane/row/", "&key=276/326", "breaks_0")]
)
def test_a_row_that_a_colleague_changed_comes_back_with_both_edits(api, open_page, path, query, name):
    page = open_page(path, query)
    wider = {"lanes": "origin,destination,minimum,0,500,1000\n276,326,0,40,35,30"}
    api.publish("freight", "acme", wider, effective="2001-01-01")
    page = page.press("Save to draft", **{name: "41"})
    assert (bool(re.search(r"since you opened it: 500.* to 35.00", page.text)), Version.objects.count()) == (True, 2)
    page.press("Save to draft")
    assert breaks(draft())["276/326"] == "0:41 500:35 1000:30"


def test_a_row_that_was_removed_meanwhile_can_be_brought_back(api, open_page):
    grid = open_page()
    api.publish("freight", "acme", lanes("276,327,0,50,45"), effective="2001-01-01", replace="true")
    grid.press("Save to draft", **{"0-breaks_0": "41"}).press("Save to draft")
    assert breaks(draft())["276/326"] == "0:41 500:36"


def test_edits_outlive_the_discarding_of_their_draft(visit, staff, open_page):
    grid = open_page().press("Save to draft", **{"1-breaks_0": "51"})
    visit(staff("publisher"), f"/admin/versions/{draft().pk}/review/").press("Discard draft")
    assert "publisher discarded draft" in grid.press("Save to draft", **{"0-breaks_0": "41"}).text
    assert breaks(draft()) == {"276/326": "0:41 500:36", "276/327": "0:50 500:45"}


def test_settings_are_saved_at_the_second_try(api, visit, staff, tariff):
    page = visit(staff("editor"), f"/admin/versions/{tariff.pk}/settings/")
    api.publish("freight", "acme", {"settings": "setting,value\nmaximum_weight,9000"}, effective="2001-01-01")
    page = page.press("Save to draft", maximum_weight="8000")
    assert "changed to 9000 since you opened it" in page.text
    assert "Saved 1 setting" in page.press("Save to draft").text


@pytest.mark.parametrize(
    "new", [{"new_weight": "1000"}, {"new_rate": "30"}, {"new_weight": "1,5 kg", "new_rate": "30"}]
)
def test_half_a_break_keeps_the_rest_of_the_form(open_page, new):
    page = open_page("lane/row/", "&key=276/326").press("Save to draft", minimum="77", **new)
    fields = page.buttons()["Save to draft"][0]["fields"]
    assert (page.status, fields["minimum"], fields["origin"], fields["breaks_0"]) == (400, ["77"], ["276"], ["40.00"])


def test_the_filter_and_the_page_outlast_removing_a_row(api, visit, open_page):
    publish(api, *(f"277,{to},0,40,36" for to in range(300, 352)))
    grid = open_page(query="&by_origin=277&page=2", version=Version.objects.get(number=2))
    for page in ("2", "1"):
        link = html.unescape(re.search(r'href="([^"]*key=[^"]*)"', grid.html)[1])
        grid = visit(grid.client, link).press("Remove")
        assert grid.url.endswith(f"&by_origin=277&page={page}")


@pytest.mark.parametrize(
    ("origin", "left_out", "raised"),
    [("276", [], ["276/326", "276/327"]), ("276*", ["276/327"], ["276/326", "27606/326"])],
)
def test_a_raise_takes_exactly_the_rows_that_were_asked_for(api, open_page, origin, left_out, raised):
    publish(api, "27606,326,0,40,36")
    before = breaks(Version.objects.get(number=2))
    grid = open_page(query=f"&by_origin={origin}", version=Version.objects.get(number=2))
    grid.press("Preview", by="10", left_out=left_out).press("Apply to draft")
    assert sorted(key for key, rates in breaks(draft()).items() if rates != before[key]) == raised
