"""Single sign-on between a real server and a real provider."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_changing_rates import LANES, click
from tests.provider import running_provider
from tests.servers import copy_of


@pytest.fixture(scope="module")
def company(chromium, migrated, tmp_path_factory):
    with (
        copy_of(migrated, tmp_path_factory.mktemp("company"), DJANGO_SUPERUSER_PASSWORD="secret") as site,
        running_provider(tmp_path_factory.mktemp("provider"), site.url) as provider,
    ):
        provider.set_claims("s1", preferred_username="ann", groups=["freight-team"])
        provider.set_claims("s2", preferred_username="bob", groups=["canteen"])
        site.env |= provider.settings
        site.env["RATEBOOK_OIDC_ROLES"] = "freight-team=editor:freight"
        site.run("createsuperuser", "--no-input", "--username", "root", "--email", "")
        assert site.start("serve", "--workers", 1).import_book("freight", "acme", {"lanes": LANES})[0] == 200
        yield site


@pytest.fixture
def new_page(chromium, company):
    contexts = []

    def open_page():
        contexts.append(chromium.new_context(base_url=company.url, viewport={"width": 1366, "height": 800}))
        page = contexts[-1].new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/admin/freight/")
        return page

    yield open_page
    for context in contexts:
        context.close()


def sign_on(page, subject):
    page.get_by_role("link", name="Use single sign-on").click()
    page.locator("input[name=sub]").fill(subject)
    page.get_by_role("button", name="Authorize").click()


def test_a_stranger_is_refused_and_an_editor_signs_on_and_keeps_edits_across_a_lapse(new_page, company, shoot):
    page = new_page()
    sign_on(page, "s2")
    expect(page.get_by_text("None of your groups gives a role")).to_be_visible()
    shoot(page, "sign-on-refused")
    sign_on(page, "s1")
    page.wait_for_url(f"{company.url}/admin/freight/")
    assert page.request.get("/admin/loyalty/").status == 403
    click(page, "acme")
    click(page, "Open rates")
    page.locator("[name='0-breaks_500']").fill("37.00")
    page.context.clear_cookies(name="sessionid")
    click(page, "Save to draft")
    sign_on(page, "s1")
    click(page, "Send it now")
    expect(page.get_by_text("Saved 1 lane")).to_be_visible()
    assert company.query("SELECT username FROM auth_user ORDER BY 1") == [("ann",), ("root",)]


def test_switching_passwords_off_ends_their_sessions_and_leaves_only_sign_on(new_page, company, shoot):
    page, opened_before = new_page(), new_page()

    def use_password(page):
        page.fill("[name=username]", "root")
        page.fill("[name=password]", "secret")
        page.get_by_role("button", name="Log in").click()

    use_password(page)
    page.wait_for_url(f"{company.url}/admin/freight/")
    company.stop()
    company.env["RATEBOOK_PASSWORD_LOGIN"] = "false"
    company.start("serve", "--workers", 1)
    use_password(opened_before)
    page.reload()
    for refused in (opened_before, page):
        expect(refused.locator("[name=password]")).to_have_count(0)
        expect(refused.get_by_role("link", name="Use single sign-on")).to_be_visible()
    shoot(page, "sign-on-only")
    sign_on(page, "s1")
    expect(page.get_by_role("link", name="acme").first).to_be_visible()
