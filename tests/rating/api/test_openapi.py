"""The schema agrees with the manual's examples and with what is stored."""

import json
import re
from datetime import date
from random import Random

import pytest
from django.test import Client
from django.utils import timezone
from jsonschema import Draft202012Validator

from rating.core.callers import COMMAND_LINE
from rating.imports.examples import DEMO_CODE, Examples, example_sources
from rating.imports.service import ImportOptions, import_book
from rating.kinds import KINDS
from tests.servers import ROOT

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
BLOCKS = [(name, text) for name, page in PAGES.items() for text in re.findall(r"```json\n(.*?)```", page, re.DOTALL)]
CURL = re.compile(r"curl [^`]*?(/api/v1/[^\s\"'?]+)(?:(?!curl )[^`])*? -d '(.*?)'", re.DOTALL)
CALLS = [call for page in PAGES.values() for call in CURL.findall(page)]


@pytest.fixture(scope="module")
def schema():
    return Client().get("/api/v1/schema/", headers={"Host": "localhost"}).json()


def faults(schema, shape, value):
    validator = Draft202012Validator({**shape, "components": schema["components"]})
    return [error.message for error in validator.iter_errors(value)]


def json_of(part):
    return part.get("content", {}).get("application/json", {}).get("schema")


def operation_at(schema, method, url):
    return next(
        methods[method]
        for path, methods in schema["paths"].items()
        if method in methods and re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), url)
    )


def test_the_manual_has_examples():
    assert len(BLOCKS) >= 5
    assert CALLS


@pytest.mark.parametrize(("url", "body"), CALLS, ids=[url for url, _ in CALLS])
def test_each_call_in_the_manual_fits_its_path(schema, url, body):
    assert faults(schema, json_of(operation_at(schema, "post", url)["requestBody"]), json.loads(body)) == []


@pytest.mark.parametrize(("page", "text"), BLOCKS, ids=[page for page, _ in BLOCKS])
def test_each_block_of_json_in_the_manual_is_one_of_the_schemas_types(schema, page, text):
    example = json.loads(text)
    found = {
        name: faults(schema, shape, example)
        for name, shape in schema["components"]["schemas"].items()
        if example.keys() <= shape.get("properties", {}).keys()
    }
    assert [] in found.values(), found


def test_no_field_has_a_default_that_would_make_it_required_in_typescript(schema):
    assert '"default":' not in json.dumps(schema)


@pytest.mark.parametrize("name", ["loyalty", "freight", "fares"])
def test_stored_requests_and_results_are_typed(api, schema, name):
    kind, random = KINDS[name], Random(1)
    options = ImportOptions(publish=True, accept_warnings=True, effective="2000-01-01")
    import_book(kind, DEMO_CODE, example_sources(kind, DEMO_CODE), options, COMMAND_LINE)
    if name == "freight":
        kind.part(Examples).prepare_demo(timezone.now())  # Diesel prices.
    requests = [kind.part(Examples).request(random, date.today()) | {"book": DEMO_CODE} for _ in range(10)]
    body = json.dumps({"requests": [requests[0] | {"at": "1999-01-01"}, *requests]}, default=str).encode()
    batch, page = api.post(f"{name}/quotes/batch/", body), api.get("calculations/")
    stored = next(each for each in page.json()["results"] if each["result"])
    replay = api.post(f"calculations/{stored['id']}/replay/")
    for reply in (batch, page, replay):
        operation = operation_at(schema, reply.request["REQUEST_METHOD"].lower(), reply.request["PATH_INFO"])
        assert faults(schema, json_of(operation["responses"]["200"]), reply.json()) == []
    one = json_of(operation_at(schema, "get", "/api/v1/calculations/1/")["responses"]["200"])
    assert [bool(faults(schema, one, stored | other)) for other in ({}, {"request": {}}, {"result": {}})] == [0, 1, 1]
