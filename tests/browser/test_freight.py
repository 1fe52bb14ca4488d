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
