"""What a hurried person does beside the straight path. Each test has a book of its own."""

from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.browser.test_changing_rates import LANES, click
from tests.support import shipment

START = date.today() + timedelta(days=30)
START_IN_WORDS = f"{START.day} {START:%b %Y}"
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
RATE = "[name='0-breaks_500']"


@pytest.fixture
def code(demo, request):
    code = request.node.name.removeprefix("test_")[:50].replace("[", "-").rstrip("]")
    assert demo.import_book("freight", code, {"lanes": LANES})[0] == 200
    return code


@pytest.fixture
def open_book(log_in, code):
    def open_as(name="publisher", size=LAPTOP):
        page = log_in(name)
        page.set_viewport_size(size)
        page.goto("/admin/freight/")
        click(page, code)
        return page

    return open_as


@pytest.fixture
def cost(demo, code):
    def total(**fields):
        return demo.call("POST", "freight/quotes/", shipment(code, weight=600, **fields))[1]["result"]["total"]

    return total


def type_rate(page, rate="37.00"):
    click(page, "Open rates")
    page.locator(RATE).fill(rate)
    return page


def review(page, rate="37.00"):
    click(type_rate(page, rate), "Save to draft")
    click(page, "Review and publish")
    return page


def is_in_sight(locator):
    """Whether a click on its middle, without scrolling, would reach it."""
    return locator.evaluate(
        """element => { const { x, y, width, height, right } = element.getBoundingClientRect();
        const hit = document.elementFromPoint(x + width / 2, y + height / 2);
        return x >= 0 && right <= innerWidth && element.contains(hit); }"""
    )


def test_the_day_outlasts_an_impact_job_and_names_the_button(demo, code, open_book, cost, shoot):
    demo.call("POST", "freight/quotes/batch/", {"requests": [shipment(code, weight=600)] * 3_100})
    page = review(open_book())
    page.get_by_label("Takes effect").fill(str(START))
    expect(page.get_by_role("button", name=f"Schedule for {START_IN_WORDS}")).to_be_visible()
    click(page, "Measure impact")
    page.wait_for_url("**#impact")
    page.get_by_label("Reason").fill("Typed while the job ran")
    expect(page.locator(".rb-stats div", has_text="Go up")).to_contain_text("3,100")
    expect(page.get_by_role("link", name="276 to 326").first).to_be_visible()
    assert page.evaluate("Boolean(Chart.getChart(document.querySelector('canvas')))")
    shoot(page, "slips-review")
    click(page, f"Schedule for {START_IN_WORDS}")
    expect(page.get_by_role("row", name="Version 2")).to_contain_text("Typed while the job ran")
    assert (cost(), cost(at=str(START))) == (21600, 22200)

    click(page, "Reschedule")
    page.get_by_role("dialog").get_by_label("Takes effect").fill("")
    click(page, "Review it")
    click(page, "Publish now")
    expect(page.get_by_role("row", name="Version 2")).to_contain_text("Withdrawn")
    assert cost() == 22200


def test_a_mistyped_year_and_half_a_date_publish_nothing(open_book, cost):
    cost()
    page = review(open_book())
    page.get_by_label("Reason").fill("Raise")
    page.get_by_label("Takes effect").press_sequentially("0201")
    click(page, "Save and check again")
    assert page.get_by_label("Takes effect").evaluate("input => input.validity.badInput")
    page.get_by_label("Takes effect").fill("2020-02-01")
    click(page, "Publish from 1 Feb 2020")
    expect(page.get_by_text("1 stored calculation lies after it")).to_be_visible()
    expect(page.get_by_label("I have read the warning")).not_to_be_checked()
    assert cost() == 21600


def test_a_draft_goes_back_with_a_note(open_book):
    editor, publisher = review(open_book("editor")), open_book()
    editor.get_by_label("Reason").fill("Raise")
    click(editor, "Submit for approval")
    expect(editor.get_by_text("It now waits for a publisher.")).to_be_visible()
    publisher.goto(editor.url)
    click(publisher, "Send back")
    publisher.get_by_label("What should change").fill("We agreed 36.50")
    click(publisher, "Send it back")
    expect(publisher.get_by_text("Sent back by publisher")).to_be_visible()
    editor.goto("/admin/")
    expect(editor.get_by_text("publisher: We agreed 36.50")).to_be_visible()


def test_edits_outlast_a_lapsed_login_and_a_colleagues_version(demo, code, open_book):
    page = type_rate(open_book("editor"))
    page.context.clear_cookies(name="sessionid")
    demo.import_book("freight", code, {"lanes": LANES.replace("90,42", "90,43")}, effective="2001-01-01")
    click(page, "Save to draft")
    page.fill("[name=username]", "editor")
    page.fill("[name=password]", demo.password)
    page.get_by_role("button", name="Log in").click()
    click(page, "Send it now")
    expect(page.get_by_text("was changed since you opened it")).to_be_visible()
    click(page, "Save to draft")
    expect(page.get_by_text("Saved 1 lane")).to_be_visible()
    assert [page.locator(f"[name='0-breaks_{weight}']").input_value() for weight in (0, 500)] == ["43.00", "37.00"]


def test_edits_outlast_logging_in_again_in_another_tab(open_book):
    page = type_rate(open_book("editor"))
    page.context.add_cookies([{"name": "csrftoken", "value": "a" * 32, "url": page.url.split("/admin/")[0]}])
    click(page, "Save to draft")
    click(page, "Send it now")
    expect(page.get_by_text("Saved 1 lane")).to_be_visible()


def test_leaving_a_refused_form_asks_first(open_book):
    page, asked = type_rate(open_book("editor"), "abc"), []
    page.on("dialog", lambda dialog: asked.append(dialog.type))
    click(page, "Save to draft")
    expect(page.get_by_text("Nothing was saved")).to_be_visible()
    assert not asked
    click(page, "Settings")
    page.wait_for_url("**/settings/")
    assert asked == ["beforeunload"]


def test_a_refused_dialog_opens_again_as_it_was(open_book):
    page = open_book("editor")
    click(page, "Open rates")
    click(page, "Raise or lower")
    page.get_by_label("By", exact=True).fill("5,9x")
    page.get_by_role("dialog").get_by_label("Minimum").uncheck()
    click(page, "Preview")
    expect(page.get_by_role("dialog")).to_contain_text("Say by how much")
    expect(page.get_by_label("By", exact=True)).to_have_value("5,9x")
    expect(page.get_by_role("dialog").get_by_label("Minimum")).not_to_be_checked()


def test_a_double_click_and_a_reload_act_once(demo, open_book):
    page = open_book("admin")
    book = page.url
    click(page, "New draft")
    page.get_by_role("button", name="Start draft").dblclick()
    page.wait_for_url("**/lane/**")
    page.goto(book)
    expect(page.get_by_role("link", name="Review", exact=True)).to_have_count(1)
    page.goto("/admin/rating/apikey/add/")
    page.fill("[name=name]", "once")
    page.locator("[name=_save]").click()
    expect(page.locator("#secret")).to_be_visible()
    page.reload()
    expect(page.get_by_text("not acted on again")).to_be_visible()
    assert demo.query("SELECT count(*) FROM rating_apikey WHERE name = 'once'") == [(1,)]


def test_a_rows_history_is_one_click_from_the_row(demo, code, open_book, shoot):
    demo.import_book("freight", code, {"lanes": LANES.replace("42,36", "42,37")}, effective="2001-01-01", reason="Fuel")
    page = open_book("viewer")
    click(page, "Open rates")
    click(page, "Open 276/326")
    click(page, "History")
    expect(page.locator(".rb-card").first).to_contain_text("37.00 36.00 +2.8%")
    expect(page.locator(".rb-card").first).to_contain_text("Fuel")
    shoot(page, "slips-row-history")


def test_what_matters_is_in_sight_on_a_laptop(demo, code, open_book):
    header = "origin,destination,minimum,0,500,1000,2000,5000,10000,20000,30000,40000"
    rows = [f"277,{to},90,50,45,40,35,30,25,20,15,10" for to in range(300, 400)]
    demo.import_book("freight", code, {"lanes": "\n".join([header, *rows])}, effective="2001-01-01")
    demo.import_book("freight", code, {"lanes": LANES.replace("90", "91")}, effective=str(START), reason="Word " * 40)
    page = open_book()
    page.get_by_role("button", name="Withdraw").evaluate("button => button.closest('.rb-scroll').scrollIntoView()")
    assert is_in_sight(page.get_by_role("button", name="Withdraw"))
    click(page, "Open rates")
    assert is_in_sight(page.get_by_role("link", name="Next"))
    page.locator("[name='2-breaks_40000']").fill("11")
    click(page, "Save to draft")
    click(page, "Raise or lower")
    page.get_by_label("By", exact=True).fill("1")
    click(page, "Preview")
    page.wait_for_url("**/jobs/*/")
    assert is_in_sight(page.get_by_role("button", name="Apply to draft"))
    click(page, "Cancel")
    click(page, "Review and publish")
    page.wait_for_url("**/review/")
    assert is_in_sight(page.locator("#difference td.changed"))


def test_menus_stay_on_a_phone(open_book):
    page = open_book("admin", PHONE)
    for menu, entry in (("More", "Calculations"), ("Export", "Template"), ("Add", "Discounts")):
        page.locator(".rb-menu summary").get_by_text(menu, exact=True).click()
        link = page.locator(".rb-menu[open]").get_by_role("link", name=entry)
        expect(link).to_be_in_viewport(ratio=1)
        page.locator(".rb h2").click()
        if menu == "More":
            click(page, "Open rates")
