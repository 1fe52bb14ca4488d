"""What the package declares that it runs on."""

import ast
import re
import tomllib

import pytest
from django.db import NotSupportedError, connection
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.servers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NEEDS = [Requirement(text) for text in PROJECT["dependencies"] + PROJECT["optional-dependencies"]["postgres"]]


def test_the_lock_has_every_requirement():
    locked = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "requirements.lock").read_text(), re.MULTILINE))
    assert [need.name for need in NEEDS if locked[canonicalize_name(need.name)] not in need.specifier] == []
    assert not any("0.11" in need.specifier for need in NEEDS if need.name == "python-calamine")


def test_the_manual_installs_nothing_by_the_name_ratebook():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    assert [page.name for page in pages if re.search(r"ratebook\[|pip install ratebook", page.read_text())] == []


def test_an_sqlite_without_returning_is_refused(monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("It is about SQLite.")
    monkeypatch.setattr(connection, "get_database_version", lambda: (3, 34, 1))
    with pytest.raises(NotSupportedError, match=r"3\.35 or later"):
        connection.check_database_version_supported()


def test_no_field_hides_a_type_that_its_class_uses():
    """From Python 3.14, annotations are read late, when `date: date` finds the field's slot or default.

    Nothing reads those of a NamedTuple.
    """
    hiding = []
    for package in ("rating", "loyalty", "freight", "fares"):
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.ClassDef) and "NamedTuple" not in map(ast.unparse, node.bases):
                    fields = [each for each in node.body if isinstance(each, ast.AnnAssign)]
                    used = {getattr(part, "id", None) for each in fields for part in ast.walk(each.annotation)}
                    hiding += [f"{node.name}.{each.target.id}" for each in fields if each.target.id in used]
    assert hiding == []
