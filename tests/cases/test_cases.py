"""Books, requests and right answers, kept as data. Every quote is also read back from history and replayed.

A step imports sheets, gets a path under the book, posts a `request` for the book, or posts a `body` as it is.
`"book": "-base"` uses a second book, whose code has that ending. In any text, $BOOK is the case's book and $ID the id
of its latest quote.
"""

import json
from functools import reduce
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
CASES = [
    pytest.param(case, id=f"{file.stem}: {case['name']}")
    for file in sorted(FOLDER.glob("*.json"))
    for case in json.loads(file.read_text(encoding="utf-8"))
]
CASE_KEYS = {"name", "kind", "source", "steps"}
IMPORT_OPTIONS = {"effective", "replace", "force", "accept_warnings"}
# A step has one of these actions, with the keys that go with it, and any of the checks.
ACTIONS = {"import": {"book", *IMPORT_OPTIONS}, "get": {"book"}, "request": {"book", "post"}, "body": {"post"}}
CHECKS = {"expect", "status", "error", "mentions"}
BOOK = "case"


def refuse_unknown_keys(given, known):
    assert set(given) <= known, f"Unknown keys: {sorted(set(given) - known)}"


def check_keys(case):
    refuse_unknown_keys(case, CASE_KEYS)
    for step in case["steps"]:
        action = next((name for name in ACTIONS if name in step), None)
        refuse_unknown_keys(step, {action, *ACTIONS.get(action, ()), *CHECKS})
        assert action, f"A step needs one of {list(ACTIONS)}"
        for source in step.get("import", {}).values():
            if not isinstance(source, str):
                refuse_unknown_keys(source, {"file"})


def send(api, kind, step):
    code = BOOK + step.get("book", "")
    if "import" in step:
        files = {
            table: source if isinstance(source, str) else (source["file"], (FOLDER / source["file"]).read_bytes())
            for table, source in step["import"].items()
        }
        fields = {name: step[name] for name in IMPORT_OPTIONS if name in step}
        return api.import_book(kind, code, files, **fields)
    if "get" in step:
        return api.client.get(f"/api/v1/{kind}/books/{code}/{step['get']}")
    body = step["body"] if "body" in step else {"book": code, **step["request"]}
    return api.post(f"{kind}/{step.get('post', 'quotes')}/", body)


def check_history(api, quote):
    result = quote["result"]
    assert sum(line["amount"] for line in result["lines"]) == result["total"]
    assert api.get(f"calculations/{quote['id']}/").json()["result"] == result
    assert api.post(f"calculations/{quote['id']}/replay/").json() == {"matches": True, "result": result, "error": None}


def part_of(whole, name):
    try:
        return whole[int(name) if isinstance(whole, list) else name]
    except (LookupError, TypeError, ValueError):
        return "(missing)"


def run_case(api, case):
    check_keys(case)
    quote_id = ""
    for written in case["steps"]:
        step = json.loads(json.dumps(written).replace("$BOOK", BOOK).replace("$ID", quote_id))
        reply = send(api, case["kind"], step)
        body = reply.json()
        if "error" in step:
            assert (reply.status_code // 100, body.get("code")) == (4, step["error"]), body
        else:
            assert reply.status_code in ([step["status"]] if "status" in step else [200, 201]), body
        for path, value in step.get("expect", {}).items():
            found = reduce(part_of, path.split("."), body)
            assert (found, type(found)) == (value, type(value)), path
        for words in step.get("mentions", []):
            assert words.lower() in reply.content.decode().lower()
        is_quote = "request" in step and "post" not in step and "error" not in step
        if is_quote or ("request" in step and "result" in body):
            check_history(api, body)
        if is_quote:
            quote_id = body["id"]


@pytest.mark.parametrize("case", CASES)
def test_case(api, case):
    run_case(api, case)


@pytest.mark.parametrize(
    ("misspelt", "fields"),
    [
        ("expcet", {"steps": [{"request": {}, "expcet": {"result.total": 1}}]}),
        ("reqest", {"steps": [{"reqest": {}}]}),
        ("effective", {"steps": [{"request": {}, "effective": "2026-01-01"}]}),
        ("sheet", {"steps": [{"import": {"lanes": {"file": "sheets/tariff.xlsx", "sheet": "Lanes"}}}]}),
        ("expect", {"steps": [], "expect": {}}),
    ],
)
def test_a_case_with_an_unknown_or_misplaced_key_fails(api, misspelt, fields):
    with pytest.raises(AssertionError, match=rf"Unknown keys: \['{misspelt}'\]"):
        run_case(api, {"name": "mistaken", "kind": "freight", **fields})
