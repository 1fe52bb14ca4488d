from playwright.sync_api import expect


def open_rates(page):
    page.goto("/admin/fares/")
    page.get_by_role("row").filter(has_text="Heron Air").get_by_role("link", name="Open rates").click()


def open_tab(page, name):
    page.locator(".rb-tabs").get_by_role("link", name=name).click()


def test_ticking_a_weekday_changes_the_drafts_heat_map_but_no_quote(demo, log_in, shoot):
    page = log_in("admin")
    open_rates(page)
    shoot(page, "fares-grid")
    open_tab(page, "Surcharges")
    shoot(page, "fares-surcharges")
    page.get_by_role("link", name="Open weekend", exact=True).click()
    expect(page.get_by_label("Fri", exact=True)).to_be_checked()
    page.get_by_label("Thu", exact=True).check()
    shoot(page, "fares-surcharge")
    page.get_by_role("button", name="Save to draft").click()

    open_tab(page, "Price calendar")
    expect(page.locator(".fares-map tbody tr")).to_have_count(15)
    shoot(page, "fares-calendar")
    for label, text in {"Origin": "ATL", "Destination": "DEN", "Outbound": "2099-01-08", "Inbound": ""}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Show prices").click()
    thursday = page.get_by_role("row", name="Thu 8 Jan").get_by_role("link")
    total = thursday.inner_text()
    expect(page.get_by_role("row", name="Fri 9 Jan")).to_contain_text(total)
    expect(page.get_by_role("row", name="Wed 7 Jan")).not_to_contain_text(total)
    shoot(page, "fares-calendar-one-way")
    thursday.click()
    expect(page.locator(".rb-invoice")).to_contain_text("Weekend, outbound: 1 adult")
    expect(page.get_by_text("The lower outbound fare Q14 is for round trips only")).to_be_visible()
    shoot(page, "fares-try")

    outbound = {"origin": "ATL", "destination": "DEN", "departs": "2099-01-08"}
    status, quote = demo.call(
        "POST", "fares/quotes/", {"book": "demo", "passengers": {"adult": 1}, "outbound": outbound}
    )
    # The draft's Thursday has 20.00 more, and 7.5% tax on that.
    assert (status, quote["result"]["total"]) == (201, int(total.replace(".", "")) - 2150)


def test_a_rule_is_read_back_and_leads_to_the_widest_calendar(log_in, shoot):
    page = log_in("admin")
    open_rates(page)
    page.get_by_role("link", name="Open L14/MIA/BOS").click()
    shoot(page, "fares-fare")
    page.get_by_role("link", name="Open the rule").click()
    expect(page.get_by_text("The fare is for trips that start from Nov 1 to Mar 31.")).to_be_visible()
    shoot(page, "fares-rule")
    page.go_back()
    page.get_by_role("link", name="This market's price calendar").click()
    expect(page.get_by_label("Destination", exact=True)).to_have_value("BOS")
    page.get_by_label("Days either side").select_option("15")
    page.get_by_role("button", name="Show prices").click()
    expect(page.locator(".fares-map td")).to_have_count(961)
    shoot(page, "fares-calendar-widest")
