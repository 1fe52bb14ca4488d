"""A real Chromium on a real `ratebook demo`. Set SCREENSHOTS to a folder to keep a picture of each page visited."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import copy_of

# The headless shell is the fastest, as it builds no window around each page.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip)("There is no Chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def demo(chromium, built_demo, tmp_path_factory):
    """A Site that serves the demo, with its `key` and `password`. The tests of one module share it."""
    with copy_of(built_demo, tmp_path_factory.mktemp("demo")) as site:
        yield site.start("serve", "--workers", 1)


@pytest.fixture
def log_in(chromium, demo):
    """log_in("editor") is a page at laptop width. Script errors, server errors and remote requests fail the test."""
    contexts, faults = [], []

    def open_page(name):
        contexts.append(chromium.new_context(base_url=demo.url, viewport={"width": 1366, "height": 800}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("response", lambda reply: reply.status >= 500 and faults.append(f"{reply.status} {reply.url}"))
        page.on("request", lambda sent: sent.url.startswith((demo.url, "data:", "blob:")) or faults.append(sent.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/admin/")
        page.fill("[name=username]", name)
        page.fill("[name=password]", demo.password)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url("**/admin/")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def shoot():
    """shoot(page, name) checks that the page fits its width, and keeps it in light and dark if asked to."""

    def take(page, name):
        page.wait_for_load_state()
        page.evaluate("scrollTo(0, 0)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        for scheme in ("dark", "light") if os.environ.get("SCREENSHOTS") else ():
            page.evaluate("dark => document.documentElement.classList.toggle('dark', dark)", scheme == "dark")
            page.screenshot(
                path=Path(os.environ["SCREENSHOTS"], f"{name}-{scheme}.png"), full_page=True, animations="disabled"
            )

    return take
