from playwright.sync_api import expect


def test_carriers_are_compared_and_a_line_leads_to_its_lanes_chart(log_in, shoot):
    page = log_in("editor")
    page.get_by_role("link", name="Compare carriers").click()
    page.fill("[name=customer]", "Harbor Foods")
    page.fill("[name=accessorials]", "liftgate")
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.locator("#offers")).to_contain_text("General rates")
    expect(page.locator("#offers tbody tr")).to_have_count(2)
    expect(page.locator("#offers tbody tr").first).to_contain_text("Cheapest")
    shoot(page, "freight-compare")
    page.get_by_role("link", name="lanes:276/326/70").first.click()
    expect(page.get_by_text("Deficit rating takes over")).to_be_visible()
    page.wait_for_function("Chart.getChart(document.querySelector('canvas'))?.data.datasets.length === 2")
    shoot(page, "freight-lane")


def test_a_diesel_price_is_imported_and_corrected_and_quotes_follow(demo, log_in, shoot, tmp_path):
    def fuel_label():
        shipment = {
            "book": "demo",
            "origin": "276",
            "destination": "326",
            "items": [{"weight": 900}],
            "at": "2100-01-08",
        }
        return demo.call("POST", "freight/quotes/", shipment)[1]["result"]["lines"][-1]["label"]

    page = log_in("editor")
    page.get_by_role("link", name="Diesel prices").click()
    shoot(page, "freight-diesel")
    (file := tmp_path / "prices.csv").write_text("date,price\n2100-01-04,39.10\n")
    page.get_by_role("button", name="Import").click()
    page.set_input_files("[name=file]", file)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("The price jumps")).to_be_visible()
    shoot(page, "freight-diesel-preview")
    page.get_by_label("These prices are right").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("1 added")).to_be_visible()
    assert "diesel at 39.100 on 4 Jan 2100" in fuel_label()

    page.get_by_role("link", name="4 Jan 2100").click()
    shoot(page, "freight-diesel-change")
    page.fill("[name=price]", "3.910")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_label("This price is right").check()
    shoot(page, "freight-diesel-jump")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    assert "diesel at 3.910" in fuel_label()

    page.get_by_role("link", name="4 Jan 2100", exact=True).click()
    page.get_by_role("link", name="Delete").click()
    shoot(page, "freight-diesel-delete")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("was deleted successfully")).to_be_visible()
    page.get_by_title("Add diesel price").click()
    shoot(page, "freight-diesel-add")


def test_a_customer_is_frozen_on_a_base_and_its_page_says_so(log_in, shoot):
    page = log_in("editor")
    page.goto("/admin/freight/")
    page.get_by_role("row", name="Cardinal Freight Lines").get_by_role("link", name="Open rates").click()
    page.locator(".rb-tabs").get_by_role("link", name="Contracts").click()
    page.fill("[name='0-base']", "demo/1")
    shoot(page, "freight-contracts")
    page.get_by_role("button", name="Save to draft").click()
    page.locator(".rb-tabs").get_by_role("link", name="Accessorials").click()
    shoot(page, "freight-accessorials")
    page.get_by_role("link", name="Customers").click()
    expect(page.locator("#customers")).to_contain_text("Frozen on demo/1")
    shoot(page, "freight-customers")
    page.get_by_role("link", name="Acme").click()
    expect(page.get_by_text("62.5% off from NC to FL, but at least 98.00 USD.")).to_be_visible()
    shoot(page, "freight-contract")
    page.set_viewport_size({"width": 390, "height": 800})
    shoot(page, "freight-contract-phone")


def test_the_european_carrier_is_tried_in_kilograms(log_in, shoot):
    page = log_in("viewer")
    page.goto("/admin/freight/")
    page.get_by_role("row", name="Kestrel Spedition").get_by_role("link", name="Open rates").click()
    expect(page.get_by_role("columnheader", name="300 kg")).to_be_visible()
    shoot(page, "freight-metric-lanes")
    page.get_by_role("link", name="Try it").click()
    expect(page.locator(".rb-invoice")).to_contain_text("/100 kg")
    page.select_option("[name='0-stackable']", "no")
    page.fill("[name=given_quantities]", "waiting=50")
    page.get_by_role("button", name="Calculate").click()
    expect(page.locator(".rb-invoice")).to_contain_text("500 kg charged as 740 kg, for 0.4 m of the trailer")
    expect(page.locator(".rb-invoice")).to_contain_text("2 steps of 15")
    shoot(page, "freight-metric-try")


def test_the_pages_of_contracts_fit_a_phone(log_in, shoot):
    page = log_in("publisher")
    page.goto("/admin/freight/")
    page.get_by_role("row", name="Kestrel Spedition").get_by_role("link", name="Open rates").click()
    tabs = page.locator(".rb-tabs")
    links = [tabs.get_by_role("link", name=name) for name in ("Contracts", "Pallets", "Accessorials", "Settings")]
    links += [page.get_by_role("link", name=name) for name in ("Try it", "Compare carriers", "Diesel prices")]
    addresses = [link.evaluate("link => link.href") for link in (*links, page.get_by_role("link", name="Customers"))]
    page.set_viewport_size({"width": 390, "height": 800})
    for number, address in enumerate(addresses):
        page.goto(address)
        shoot(page, f"freight-phone-{number}")
    page.locator("#customers a").first.click()
    expect(page.get_by_role("link", name="All customers")).to_be_visible()
    shoot(page, "freight-phone-contract")
