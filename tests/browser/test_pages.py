"""Every shared page opens on the demo, fits a laptop, and loads nothing from elsewhere."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_changing_rates import click


@pytest.mark.parametrize("kind", ["loyalty", "freight", "fares"])
def test_the_pages_of_a_book(log_in, shoot, kind):
    page = log_in("admin")
    page.goto(f"/admin/{kind}/")
    shoot(page, f"{kind}-books")
    click(page, "demo")
    shoot(page, f"{kind}-book")
    book = page.url
    click(page, "Rate a file")
    shoot(page, f"{kind}-rate-file")
    page.goto(book)
    click(page, "Review")
    click(page, "Measure impact")
    expect(page.get_by_text("Total after")).to_be_visible()
    shoot(page, f"{kind}-review")
    page.locator("#impact tbody a").first.click()
    shoot(page, f"{kind}-both-breakdowns")
    for tab in [link.get_attribute("href") for link in page.locator(".rb-tabs a").all()]:
        page.goto(tab)
        name = f"{kind}-{page.locator('.rb-tabs [aria-current]').inner_text().split()[0].lower()}"
        shoot(page, name)
        if page.locator("[data-rb-grid] [aria-label^=Open]").count():
            page.locator("tbody tr").first.get_by_role("link").last.click()
            expect(page.get_by_role("button", name="Save to draft")).to_be_visible()
            shoot(page, f"{name}-row")
    page.goto(f"/admin/calculations/?kind={kind}&outcome=rated")
    page.locator("tbody a").first.click()
    page.get_by_role("link", name="today?").click()
    expect(page.get_by_role("heading", name="Today")).to_be_visible()
    shoot(page, f"{kind}-invoice")


@pytest.mark.parametrize(
    "path",
    [
        "",
        "calculations/",
        "rating/change/",
        "jobs/",
        "freight/new/",
        "rating/apikey/",
        "rating/apikey/add/",
        "auth/user/",
        "auth/user/add/",
    ],
)
def test_the_other_pages(log_in, shoot, path):
    page = log_in("admin")
    assert page.goto(f"/admin/{path}").ok
    shoot(page, path.strip("/").replace("/", "-") or "home")


def test_an_import_with_faults_and_an_unknown_header(log_in, shoot):
    page = log_in("editor")
    page.goto("/admin/freight/")
    click(page, "Open rates")
    click(page, "Import")
    shoot(page, "import")
    sheet = b"From here;Dest;MC;L5C;M5C\n276;326;90,00;4,20;abc\n"
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "rates.csv", "mimeType": "text/csv", "buffer": sheet}
    )
    click(page, "Preview")
    expect(page.get_by_text("'abc' is not a number")).to_be_visible()
    shoot(page, "import-faults")


def test_swagger_ui_works_offline(log_in, shoot):
    page = log_in("viewer")
    page.goto("/api/v1/docs/")
    page.get_by_text("/api/v1/freight/quotes/", exact=True).click()
    expect(page.get_by_role("button", name="Try it out")).to_be_visible()
    shoot(page, "swagger")
