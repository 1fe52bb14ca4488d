"""The journeys of operations staff and auditors. They run in order, on one demo."""

from datetime import date, timedelta

from playwright.sync_api import expect

from tests.support import shipment

LANES = "origin,destination,minimum,0,500,1000\n276,326,90,42,36,30\n276,327,90,50,45,40\n"
START = date.today() + timedelta(days=30)


def quote(demo, weight=600, **fields):
    status, reply = demo.call("POST", "freight/quotes/", shipment(weight=weight, **fields))
    assert status == 201, reply
    return reply["version"], reply["result"]["total"]


def click(page, name):
    page.get_by_role("link", name=name, exact=True).or_(page.get_by_role("button", name=name, exact=True)).first.click()


def open_book(page):
    page.goto("/admin/freight/")
    click(page, "acme")


def change_rate(page, rate):
    open_book(page)
    click(page, "Open rates")
    page.locator("[name='0-breaks_500']").fill(rate)
    click(page, "Save to draft")
    click(page, "Review and publish")


def test_a_changed_rate_reaches_the_api_and_history_keeps_both_versions(demo, log_in):
    demo.import_book("freight", "acme", {"lanes": LANES})
    assert quote(demo, reference="before") == (1, 21600)
    page = log_in("publisher")
    change_rate(page, "37.00")
    expect(page.locator("#difference td.changed")).to_contain_text("37.00 36.00 +2.8%")
    page.get_by_label("Reason").fill("Fuel costs")
    click(page, "Publish now")
    expect(page.get_by_text("Published version 2")).to_be_visible()
    assert quote(demo, reference="after") == (2, 22200)
    click(page, "receipt_long Calculations")
    for reference, version, total in (("before", "1", "216.00"), ("after", "2", "222.00")):
        cells = (
            page.get_by_role("row").filter(has=page.get_by_role("link", name=reference, exact=True)).get_by_role("cell")
        )
        expect(cells.nth(3)).to_have_text(version)
        expect(cells.nth(5)).to_contain_text(total)


def test_going_back(demo, log_in):
    page = log_in("publisher")
    open_book(page)
    click(page, "Go back to version 1")
    click(page, "Publish now")
    expect(page.get_by_text("Published version 3")).to_be_visible()
    assert quote(demo) == (3, 21600)


def test_an_increase_goes_from_draft_to_impact_to_approval_to_its_scheduled_start(demo, log_in, shoot):
    admin, editor, publisher = map(log_in, ("admin", "editor", "publisher"))
    open_book(admin)
    admin.get_by_text("More", exact=True).click()
    click(admin, "Require a second person's approval")
    expect(admin.get_by_text("Needs approval")).to_be_visible()
    # More than are compared at once, so that the real worker does it.
    demo.call(
        "POST", "freight/quotes/batch/", {"requests": [shipment(weight=300 + step % 900) for step in range(3_100)]}
    )

    open_book(editor)
    click(editor, "Open rates")
    click(editor, "Raise or lower")
    editor.get_by_label("By", exact=True).fill("5.9")
    shoot(editor, "raise")
    click(editor, "Preview")
    shoot(editor, "preview")
    click(editor, "Apply to draft")
    click(editor, "Review and publish")
    click(editor, "Measure impact")
    expect(editor.locator(".rb-stats div", has_text="Go up")).to_contain_text("3,103")
    editor.get_by_label("Takes effect").fill(f"{START}")
    editor.get_by_label("Reason").fill("General rate increase")
    click(editor, "Submit for approval")
    expect(editor.get_by_text("It now waits for a publisher.")).to_be_visible()

    publisher.reload()
    publisher.get_by_role("link", name="freight/acme, draft").click()
    shoot(publisher, "approve")
    click(publisher, f"Approve and schedule for {START.day} {START:%b %Y}")
    expect(publisher.get_by_role("row", name="Version 4")).to_contain_text("Scheduled")
    assert (quote(demo, at=f"{START - timedelta(days=1)}"), quote(demo, at=f"{START}")) == ((3, 21600), (4, 22872))


def test_an_urgent_fix_under_a_scheduled_version_does_not_vanish(demo, log_in, shoot):
    editor, publisher = map(log_in, ("editor", "publisher"))
    change_rate(editor, "35.00")
    expect(editor.get_by_text("would undo this change")).to_be_visible()
    click(editor, "Merge with version 4")
    shoot(editor, "merge")
    editor.get_by_label("Both").check()
    click(editor, "Merge")
    editor.get_by_label("Reason").fill("Wrong since the start")
    click(editor, "Submit for approval")
    publisher.goto(editor.url)
    click(publisher, "Approve and publish now")
    expect(publisher.get_by_role("row", name="Version 6").first).to_contain_text("Scheduled")
    shoot(publisher, "book")
    later = {"at": f"{START}"}
    assert quote(demo, weight=300, **later) == (6, 13344)  # The lane's other breaks keep their increase.
    assert [quote(demo), quote(demo, **later), quote(demo, destination="327", **later)] == [
        (5, 21000),
        (6, 21000),
        (6, 28596),
    ]


def test_an_auditor_gets_from_a_reference_to_the_rate_as_it_then_stood(log_in, shoot):
    page = log_in("auditor")
    click(page, "receipt_long Calculations")
    page.get_by_label("Reference or id").fill("after")
    click(page, "Search")
    click(page, "after")
    expect(page.get_by_text("Fuel costs")).to_be_visible()
    click(page, "Replay")
    expect(page.get_by_text("the outcome is the same")).to_be_visible()
    page.emulate_media(media="print")
    expect(page.get_by_role("link", name="Change log")).to_be_hidden()
    shoot(page, "invoice-print")
    page.emulate_media(media="screen")
    click(page, "lanes:276/326")
    expect(page.locator("[name=breaks_500]")).to_have_value("37.00")
    expect(page.locator("[name=breaks_500]")).to_be_disabled()


def test_the_grid_takes_arrow_keys_and_a_pasted_block(log_in):
    page = log_in("editor")
    open_book(page)
    click(page, "Open rates")
    page.locator("[name='1-breaks_0']").press("ArrowUp")
    paste = """text => { const clipboardData = new DataTransfer(); clipboardData.setData("text", text);
        document.activeElement.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true })); }"""
    page.evaluate(paste, "43\t37\r\n51\t46\r\n")
    expect(page.get_by_text("4 unsaved cells")).to_be_visible()
    click(page, "Save to draft")
    expect(page.locator("td.changed")).to_have_count(4)
    expect(page.locator("[name='1-breaks_500']")).to_have_value("46.00")
