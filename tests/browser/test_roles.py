from playwright.sync_api import expect


def test_a_superuser_limits_an_editor_to_one_book(log_in, shoot):
    admin = log_in("admin")
    admin.goto("/admin/auth/user/")
    admin.get_by_role("link", name="editor", exact=True).first.click()
    admin.get_by_role("checkbox", name="editor").uncheck()
    admin.locator(".field-row", has_text="Editor of").get_by_role("searchbox").press_sequentially("freight/demo")
    admin.keyboard.press("Enter")
    shoot(admin, "user-with-a-limited-role")
    admin.get_by_role("button", name="Save", exact=True).click()
    expect(admin.locator("#result_list")).to_contain_text("editor of freight/demo")

    editor = log_in("editor")
    expect(editor.locator("body")).to_contain_text("freight/demo")
    expect(editor.locator("body")).not_to_contain_text("Loyalty", use_inner_text=True)
    shoot(editor, "home-of-a-limited-editor")
    assert editor.goto("/admin/loyalty/members/").status == 403
    shoot(editor, "refused")
