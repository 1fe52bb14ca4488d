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
    page.get_by_role("link", name="Open weekend///adult,child", exact=True).click()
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
    page.locator(".fares-map td").last.scroll_into_view_if_needed()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator(".fares-map thead th").last).to_be_in_viewport(ratio=1)
    expect(page.locator(".fares-map tbody th").last).to_be_in_viewport(ratio=0.9)


def test_a_matrix_is_edited_in_place(log_in, shoot):
    page = log_in("admin")
    open_rates(page)
    open_tab(page, "Matrix")
    page.get_by_label("MIA to LGA").fill("two hundred")
    page.get_by_role("button", name="Save to draft").click()
    expect(page.get_by_text("MIA to LGA: ")).to_be_visible()
    page.get_by_label("MIA to LGA").fill("219")
    page.get_by_role("button", name="Save to draft").click()
    expect(page.get_by_text("Saved 1 fare in")).to_be_visible()
    expect(page.get_by_role("row", name="LGA").filter(has=page.get_by_label("LGA to LGA"))).to_contain_text("219.00")
    shoot(page, "fares-matrix")


def test_a_tickets_page_leads_to_its_refund_and_change(demo, log_in, shoot):
    outbound = {"origin": "MIA", "destination": "LGA", "departs": "2099-01-08T09:00", "fare_bases": ["B"]}
    trip = {"outbound": outbound | {"extras": [{"code": "bag", "quantity": 2}]}, "inbound": {"departs": "2099-01-14"}}
    _, quote = demo.call("POST", "fares/quotes/", {"book": "demo", "passengers": {"adult": 2, "child": 1}, **trip})
    page = log_in("auditor")
    page.goto(f"/admin/calculations/{quote['id']}/")
    page.get_by_role("link", name="Refund or change").click()
    expect(page.locator(".rb-invoice")).to_contain_text("80% of")
    page.get_by_label("At", exact=True).fill("2099-01-06 09:00")
    page.get_by_label("Inbound", exact=True).fill("2099-01-16")
    page.get_by_role("button", name="Calculate").click()
    expect(page.locator(".rb-invoice").first).to_contain_text("48 hours ahead")
    expect(page.locator(".rb-invoice").last).to_contain_text("Change fee, ticket: 2 adults and 1 child")
    shoot(page, "fares-after-sale")
    _, change = demo.call(
        "POST", "fares/changes/", {"book": "demo", "calculation": quote["id"], "inbound": {"departs": "2099-01-16"}}
    )
    page.goto(f"/admin/calculations/{change['id']}/?replay")
    expect(page.get_by_text("the outcome is the same")).to_be_visible()
    shoot(page, "fares-change")
