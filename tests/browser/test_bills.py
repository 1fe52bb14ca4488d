import pytest
from playwright.sync_api import expect

PHONE, PAPER = {"width": 390, "height": 800}, {"width": 700, "height": 1000}


@pytest.mark.parametrize("kind", ["freight", "loyalty", "fares"])
def test_the_demos_bills_and_offers_are_one_click_away(log_in, shoot, kind):
    page = log_in("editor")
    page.get_by_label(f"Check {kind} bills").click()
    expect(page.get_by_role("heading", name="The worst bills")).to_be_visible()
    shoot(page, f"{kind}-bills")
    outcome = page.url
    page.locator(".rb-cases tr", has=page.locator(".rb-badge.bad")).first.get_by_role("link").click()
    expect(page.locator(".rb-beside .differs").first).to_be_visible()
    shoot(page, f"{kind}-claim")
    claim = page.url
    page.goto("/admin/")
    page.get_by_label(f"Compare {kind} offers").click()
    expect(page.locator("canvas")).to_be_visible()
    shoot(page, f"{kind}-offers")
    page.set_viewport_size(PHONE)
    for name, url in (("offers", page.url), ("bills", outcome), ("claim", claim)):
        page.goto(url)
        shoot(page, f"{kind}-{name}-phone")
    page.set_viewport_size(PAPER)
    page.emulate_media(media="print")
    expect(page.get_by_role("button", name="Print")).to_be_hidden()
    shoot(page, f"{kind}-claim-print")
