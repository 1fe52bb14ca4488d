from playwright.sync_api import expect

TARIFF = b"Rate sheet 2027\nVon,Dest ZIP,MC ($),LTL,Heavy,Rep\n2134,326,$95,50.5,40,Ann\n276,326,90,48,38.25,Bo\n"


def test_an_editor_corrects_how_a_carriers_sheet_is_read(log_in, shoot):
    page = log_in("editor")
    page.goto("/admin/freight/")
    page.get_by_role("link", name="bluejay", exact=True).first.click()
    page.get_by_role("link", name="Open rates").first.click()
    page.get_by_role("link", name="Import", exact=True).click()
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "acme.csv", "mimeType": "text/csv", "buffer": TARIFF}
    )
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("faults to correct first")).to_be_visible()
    shoot(page, "upload-unclear")
    page.get_by_label("Meaning of Von").select_option("origin")
    page.get_by_label("Break of Heavy").fill("7500")
    page.get_by_label("Meaning of Rep").select_option("Pass over")
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_text("read as 02134", exact=True)).to_be_visible()
    shoot(page, "upload-read")
    expect(page.get_by_role("button", name="Apply to draft")).to_be_visible()
