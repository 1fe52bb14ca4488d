"""docs/tutorial.md, followed from an empty folder in one shell and a browser."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.servers import ROOT, new_site, wait_until

_, START, SHEET, LOAD, QUOTE, WHY, CHANGE, _ = (ROOT / "docs/tutorial.md").read_text().split("\n## ")
PASSWORD = "a long enough password"


def blocks(section, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


@pytest.fixture
def site(tmp_path):
    """Its process is the reader's shell, so whatever that starts is stopped with it."""
    with new_site(tmp_path, DJANGO_SUPERUSER_PASSWORD=PASSWORD) as site:
        env = site.env | {"PATH": f"{Path(sys.executable).parent}:{site.env['PATH']}"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        site.process = shell = subprocess.Popen(["bash", "-e"], cwd=tmp_path, env=env, start_new_session=True, **pipes)
        with shell.stdin, shell.stdout:
            yield site


def run(site, commands):
    """As they stand, but for the port and for typing a password."""
    commands = commands.replace(":8000", f":{site.port}").replace(
        "ratebook serve", f"ratebook serve --port {site.port}"
    )
    print(commands.replace("createsuperuser", "createsuperuser --noinput"), "echo; echo DONE", file=site.process.stdin)
    site.process.stdin.flush()
    printed = ""
    while (line := site.process.stdout.readline()) != "DONE\n":
        assert line, printed
        printed += line
    return printed


def choose(page, section, *names):
    for name in names:
        assert f"**{name}**" in " ".join(section.split())
        # It may follow an icon's name. Playwright takes no slash in a pattern.
        named = {"name": re.compile(rf"(^| ){re.escape(name).replace('/', '.')}$")}
        page.get_by_role("link", **named).or_(page.get_by_role("button", **named)).first.click()


def expect_lines(page, section):
    lines = re.findall(r"^\| (.+) \| ([0-9].*) \|$", section, re.MULTILINE)
    assert lines
    for label, amount in lines:
        expect(page.get_by_role("row").filter(has_text=label).last).to_contain_text(amount)


def test_the_tutorial_gives_what_it_shows(chromium, site, shoot):
    run(site, "".join(blocks(START + SHEET)))
    wait_until(site.answers)
    page = chromium.new_page(base_url=site.url, viewport={"width": 1366, "height": 800})
    page.goto("/admin/")
    page.fill("[name=username]", "admin")
    page.fill("[name=password]", PASSWORD)
    page.get_by_role("button", name="Log in").click()
    choose(page, LOAD, "New freight book")
    page.get_by_label("Code").fill("acme")
    choose(page, LOAD, "Create book", "Import")
    page.get_by_label("File", exact=True).set_input_files(site.home / "lanes.csv")
    choose(page, LOAD, "Preview", "Apply to draft")
    expect(page.get_by_text("Applied to draft 1: 2 added")).to_be_visible()
    choose(page, LOAD, "Review and publish")
    page.get_by_label("Reason").fill("Opening rates")
    choose(page, LOAD, "Publish now")
    expect(page.get_by_text("Published version 1")).to_be_visible()

    reply, shown = json.loads(run(site, *blocks(QUOTE))), json.loads(*blocks(QUOTE, "json"))
    assert reply == shown | {"id": reply["id"], "created_at": reply["created_at"]}
    choose(page, WHY, "Calculations", "first")
    expect_lines(page, WHY)
    choose(page, WHY, "lanes:276/326")
    page.wait_for_url("**/lane/row/*")
    page.go_back()

    publish, stop = blocks(CHANGE)
    assert "Published version 2" in run(site, publish)
    choose(page, CHANGE, "Replay")
    expect(page.get_by_text("the outcome is the same")).to_be_visible()
    choose(page, CHANGE, "What would this cost today?")
    expect_lines(page, CHANGE)
    shoot(page, "tutorial")
    run(site, stop)
    wait_until(lambda: not site.answers())
