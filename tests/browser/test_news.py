"""A superuser sets up a webhook and sends a message again. An auditor sees the seals and takes a calculation away."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.rating.news.conftest import receiver
from tests.servers import copy_of, wait_until
from tests.support import lanes

__all__ = ["receiver"]


@pytest.fixture(scope="module")
def demo(chromium, built_demo, tmp_path_factory):
    with copy_of(built_demo, tmp_path_factory.mktemp("demo"), RATEBOOK_WEBHOOK_NETWORKS="127.0.0.1") as site:
        yield site.start("serve", "--workers", 1)


def test_a_webhook_is_set_up_and_resent(log_in, demo, receiver, shoot):
    page, server = log_in("admin"), receiver()
    page.goto("/admin/rating/webhook/add/")
    page.fill("[name=name]", "Data warehouse")
    page.fill("[name=url]", server.url)
    page.get_by_label("A version is published").check()
    page.locator("[name=_save]").click()
    expect(page.get_by_text("whsec_")).to_be_visible()
    shoot(page, "webhook")
    demo.import_book("freight", "acme", lanes("276,326,0,40,36"))
    wait_until(lambda: demo.query("SELECT 1 FROM rating_delivery WHERE state = 'delivered'"))
    page.get_by_role("link", name="Deliveries").first.click()
    expect(page.get_by_text("Answered 204.")).to_be_visible()
    shoot(page, "deliveries")
    page.get_by_role("button", name="Resend", exact=True).click()
    expect(page.get_by_text("Queued 1 message again.")).to_be_visible()
    wait_until(lambda: len(server.received) == 2)


def test_an_auditor_sees_the_head_and_downloads_a_calculation(log_in, demo, shoot):
    page, head = log_in("auditor"), demo.run("seal").stdout.strip()
    page.get_by_role("link", name="Sealed history").click()
    expect(page.get_by_text(head)).to_be_visible()
    shoot(page, "seals")
    for kind in ("loyalty", "fares", "freight"):
        [stored] = demo.call("GET", f"calculations/?kind={kind}&outcome=rated&page_size=1")[1]["results"]
        page.goto(f"/admin/calculations/{stored['id']}/")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download with its rates").click()
        evidence = json.loads(Path(download.value.path()).read_text())
        held = {name for version in evidence["versions"] for name in version["rows"]}
        sources = {line["source"] for line in stored["result"]["lines"]}
        assert evidence["seal"]["is_intact"]
        assert {source for source in sources if not source.startswith("settings")} <= held
    shoot(page, "sealed-calculation")
