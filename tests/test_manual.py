"""The manual's recipes, worked quotes and sample rows, run from its own text."""

import csv
import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import call_command, get_commands

from rating.kinds import KINDS
from tests.servers import ROOT
from tests.support import Api

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
KIND_NAMES = ["loyalty", "freight", "fares"]


# What a reader runs, and what the page then shows: a reply, the lines of a quote, or some columns of a file.
STEP = re.compile(
    r"```sh\n(?P<commands>(?s:.*?))```"
    r"|```json\n(?P<reply>(?s:.*?))```"
    r"|(?P<lines>^\| Line \|.*\n(?:\|.*\n)+)"
    r"|columns of `(?P<file>\S+)`.*\n\n(?P<columns>(?:\|.*\n)+)",
    re.MULTILINE,
)
HERE_DOCUMENT = re.compile(r"cat > (\S+) <<'END'\n(.*?)END\n", re.DOTALL)
# A command goes on over a line's end after a backslash, or inside single quotes.
COMMAND = re.compile(rf"{HERE_DOCUMENT.pattern}|(?:\\\n|'[^']*'|[^\n'])+", re.DOTALL)


def sections(page):
    _, *parts = (DOCS / page).read_text().split("\n## ")
    return dict(part.split("\n", 1) for part in parts)


RECIPES = sections("recipes.md")
SET_UP = RECIPES.pop("Before you start")


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def cells(table):
    header, _, *rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return header, rows


class Reader:
    """Follows a section in this process, because a shell would start Django again for each command."""

    def __init__(self, api):
        self.api = api
        self.reply = None

    def follow(self, section):
        """Gives the number of outcomes that it has checked."""
        checked = 0
        for step in STEP.finditer(section):
            if step["commands"]:
                for command in COMMAND.finditer(step["commands"]):
                    self.run(command[0])
                continue
            if step["reply"]:
                assert self.reply == json.loads(step["reply"])
            elif step["lines"]:
                self.check_lines(*cells(step["lines"]))
            else:
                self.check_columns(step["file"], *cells(step["columns"]))
            checked += 1
        return checked

    def run(self, command):
        if file := HERE_DOCUMENT.fullmatch(command):
            Path(file[1]).write_text(file[2])
            return
        match shlex.split(command.replace("\\\n", "")):
            case ["mkdir", *folders]:
                for folder in folders:
                    Path(folder).mkdir()
            case ["ratebook", *arguments]:
                call_command(*arguments, stdout=io.StringIO(), stderr=io.StringIO())
            case ["curl", url, *_, "-d", body]:
                self.keep(self.api.post(url.removeprefix("$URL/api/v1/"), body.encode()))
            case ["curl", url, *_]:
                self.keep(self.api.client.get(url.removeprefix("$URL")))
            case _:
                pytest.fail(f"This test cannot run {command}")

    def keep(self, reply):
        assert reply.status_code < 300, reply.json()
        self.reply = reply.json()

    def check_lines(self, header, shown):
        result = self.reply["result"]
        lines = [(line["label"], line["amount"]) for line in result["lines"]] + [("Total", result["total"])]
        if header[1] == "Points":
            assert shown == [[label, str(points)] for label, points in lines]
        else:
            assert shown == [[label, f"{cents / 100:.2f}"] for label, cents in lines]

    def check_columns(self, name, header, shown):
        rows = csv.DictReader(Path(name).read_text(encoding="utf-8-sig").splitlines())
        assert shown == [[row[column] for column in header] for row in rows]


@pytest.fixture
def reader(db, tmp_path, monkeypatch):
    """In an empty folder, with a key that has the scopes which the page gives it."""
    monkeypatch.chdir(tmp_path)
    return Reader(Api(re.findall(r"--scope (\w+)", SET_UP)))


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_gives_what_it_shows(reader, title):
    assert reader.follow(RECIPES[title]) > 0


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_a_kinds_page_starts_with_a_book_that_gives_the_quote_that_it_shows(reader, kind):
    title, section = next(iter(sections(f"{kind}.md").items()))
    assert title == "A small book and a quote"
    assert reader.follow(section) > 0


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_every_table_has_sample_rows_and_together_they_can_be_published(api, kind):
    page = (DOCS / f"{kind}.md").read_text()
    samples = dict(re.findall(r"^`(\w+)\.csv`(?:.+\n)+\n```csv\n([^`]+)```", page, re.MULTILINE))
    assert samples.keys() == KINDS[kind].tables.keys()
    assert api.publish(kind, "samples", samples)["published"]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_every_source_file_that_is_named_exists():
    """A page may leave out the folders above a file."""
    packages = ["config", "rating", *KIND_NAMES, "tests"]
    sources = [ROOT / "manage.py", *(path for package in packages for path in (ROOT / package).rglob("*.py"))]
    named = {name for page in PAGES for name in re.findall(r"\w[\w/]*\.py\b", page.read_text())}
    assert {name for name in named if not any(str(path).endswith(f"/{name}") for path in sources)} == set()


def test_the_deployments_shell_function_passes_on_the_settings_of_sign_on(tmp_path):
    """`runuser` needs root, so a function stands in for it. It keeps its arguments, which `ps` would show."""
    secret = 'two words; $HOME & "more"'
    settings = blocks((DOCS / "sign-on.md").read_text(), "sh")[0].replace("...", secret)
    (tmp_path / "env").write_text((ROOT / "deploy/ratebook.env").read_text() + settings)
    function = re.search(r"^ratebook\(\) \{.*?\}$", (DOCS / "deployment.md").read_text(), re.DOTALL | re.MULTILINE)[0]
    script = [
        'runuser() { echo "$@" > arguments; shift 3; "$@"; }',
        function.replace("/etc/ratebook.env", "./env").replace("/opt/ratebook/bin/ratebook", "printenv"),
        "ratebook RATEBOOK_OIDC_CLIENT_SECRET RATEBOOK_OIDC_ROLES",
    ]
    printed = subprocess.check_output(["bash", "-c", "\n".join(script)], cwd=tmp_path, text=True)
    assert printed.splitlines() == [
        secret,
        "it=superuser; finance=auditor; logistics=editor:freight, publisher:freight/acme",
    ]
    assert "two words" not in (tmp_path / "arguments").read_text()


def test_help_lists_the_commands_of_the_manual_first_and_the_others_apart(tmp_path):
    env = os.environ | {"RATEBOOK_HOME": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, ROOT / "manage.py", "help"], env=env, text=True)
    _, own, others = printed.split("\n\n")
    own_names = set(re.findall(r"^  (\w+) +\S", own, re.MULTILINE))
    other_names = set(re.findall(r"\w+", others.split(":")[1]))
    documented = set(re.findall(r"^\| `(\w+)", (DOCS / "commands.md").read_text(), re.MULTILINE))
    assert own.startswith("Ratebook's commands:")
    assert own_names == documented
    assert other_names == get_commands().keys() - documented
