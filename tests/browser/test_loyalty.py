from urllib.parse import urljoin

from django.urls import reverse
from playwright.sync_api import expect


def test_the_demo_rates_with_the_example_book_as_written(demo):
    basket = [{"category": "electronics", "amount": 15_099}, {"category": "grocery", "amount": 851}]
    quote = demo.call("POST", "loyalty/quotes/", {"book": "demo", "tier": "gold", "lines": basket})[1]
    assert quote["result"]["total"] == 538


def test_an_editor_finds_a_member_adjusts_the_points_and_assigns_a_tier(demo, log_in, shoot):
    before = demo.call("GET", "loyalty/books/demo/members/chen/")[1]["available"]
    page = log_in("editor")
    page.get_by_role("link", name="Members").click()
    shoot(page, "loyalty-members")
    page.get_by_placeholder("Part of a member's id").fill("CHE")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="chen").click()

    page.get_by_role("button", name="Adjust points").click()
    page.locator("#adjust").get_by_label("Points").fill("250")
    page.locator("#adjust").get_by_label("Reason").fill("A parcel went missing")
    shoot(page, "loyalty-adjust")
    page.get_by_role("button", name="Adjust", exact=True).click()
    expect(page.locator("#available")).to_have_text(f"{before + 250:,}")
    expect(page.locator("#statement")).to_contain_text("A parcel went missing")

    page.get_by_role("button", name="Assign a tier").click()
    page.locator("#assign select").select_option("silver")
    page.locator("#assign").get_by_label("Reason").fill("Agreed by phone")
    page.get_by_role("button", name="Assign", exact=True).click()
    expect(page.get_by_text("editor assigned silver")).to_be_visible()
    assert demo.call("GET", "loyalty/books/demo/members/chen/")[1]["tier"] == "silver"
    shoot(page, "loyalty-member")

    page.locator("#statement a").first.click()
    expect(page.get_by_text("eligible, at a point for each").first).to_be_visible()
    shoot(page, "loyalty-calculation")


def test_a_publisher_reads_the_liability_exports_it_and_closes_last_month(demo, log_in, shoot):
    report = demo.call("GET", "loyalty/books/demo/liability/")[1]
    assert all(report[name] for name in ("earned", "reversed", "redeemed", "adjusted", "expired", "debt"))
    page = log_in("publisher")
    page.get_by_role("link", name="Liability").click()
    expect(page.locator("#closing")).to_have_text(f"{report['closing']:,}")
    page.wait_for_function("Chart.getChart(document.querySelector('canvas'))?.data.labels.length === 13")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 14
    page.get_by_role("button", name="Close a period").click()
    page.get_by_role("button", name="Close period").click()
    expect(page.locator(".rb-table .rb-badge")).to_have_count(12)
    shoot(page, "loyalty-liability")


def test_an_editor_imports_opening_balances(demo, log_in, shoot):
    page = log_in("editor")
    page.get_by_role("link", name="Members").click()
    page.get_by_role("link", name="Post past orders").click()
    shoot(page, "loyalty-orders")
    page.go_back()
    page.get_by_role("link", name="Import opening balances").click()
    file = {"name": "balances.csv", "mimeType": "text/csv", "buffer": b"member;points\nzed;120\n"}
    page.get_by_label("File").set_input_files(file)
    shoot(page, "loyalty-balances")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("How this was read")).to_be_visible()
    shoot(page, "loyalty-balances-read")
    page.get_by_role("button", name="Post the balances").click()
    expect(page.get_by_text("Posted 1 opening balance: 120 points")).to_be_visible()
    assert demo.call("GET", "loyalty/books/demo/members/zed/")[1]["available"] == 120
    assert demo.run("verify").returncode == 0


def test_a_large_adjustment_is_confirmed_and_then_undone(demo, log_in, shoot):
    before = demo.call("GET", "loyalty/books/demo/members/amara/")[1]["available"]
    page = log_in("editor")
    page.get_by_role("link", name="Members").click()
    page.get_by_text("Export balances").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="As CSV").click()
    assert download.value.path().read_text().startswith("member,points,last_day,tier")
    shoot(page, "loyalty-export")
    page.get_by_role("link", name="amara").click()
    page.get_by_role("button", name="Adjust points").click()
    page.locator("#adjust").get_by_label("Points").fill("250000")
    page.locator("#adjust").get_by_label("Reason").fill("A slip of the hand")
    page.get_by_role("button", name="Adjust", exact=True).click()
    shoot(page, "loyalty-confirm")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.locator("#available")).to_have_text(f"{before + 250_000:,}")
    expect(page.locator("#rewards")).to_contain_text("Affordable")
    shoot(page, "loyalty-rewards")
    page.get_by_role("row", name="A slip of the hand").get_by_role("button", name="Undo").click()
    page.locator("dialog[open]").get_by_label("Reason").fill("Three zeros too many")
    page.get_by_role("button", name="Undo adjustment").click()
    expect(page.locator("#available")).to_have_text(f"{before:,}")


def test_export_takes_the_dates_as_typed(log_in):
    page = log_in("auditor")
    page.get_by_role("link", name="Liability").click()
    page.get_by_label("From").fill("2020-01-05")
    page.get_by_label("To (blank is now)").fill("2020-02-20")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    rows = download.value.path().read_text().splitlines()[1:]
    assert [row[:21] for row in rows] == ["2020-01-05,2020-01-31", "2020-02-01,2020-02-20"]


def test_a_new_programme_starts_from_made_up_rules_and_its_terms_print_alone(log_in, shoot):
    page = log_in("editor")
    page.goto(urljoin(page.url, reverse("loyalty-new")))
    page.get_by_label("Code").fill("club")
    page.get_by_label("Start from").select_option("tiers")
    shoot(page, "loyalty-new")
    page.get_by_role("button", name="Create book").click()
    page.get_by_role("link", name="Terms").click()
    shoot(page, "loyalty-terms")
    page.emulate_media(media="print")
    expect(page.get_by_text("Points earned as patron do not expire.")).to_be_visible()
    expect(page.get_by_role("link", name="Terms")).to_be_hidden()


def test_the_ledgers_pages_fit_a_phone(log_in, shoot):
    page = log_in("editor")
    for name, links in (
        ("members", ["Members"]),
        ("member", ["Members", "amara"]),
        ("orders", ["Members", "Post past orders"]),
        ("liability", ["Liability"]),
    ):
        page.set_viewport_size({"width": 1366, "height": 800})
        page.goto("/admin/")
        for link in links:
            page.get_by_role("link", name=link).click()
        page.set_viewport_size({"width": 390, "height": 800})
        page.reload()
        shoot(page, f"loyalty-phone-{name}")
    page.goto(reverse("loyalty-terms", args=[1]))
    shoot(page, "loyalty-phone-terms")
