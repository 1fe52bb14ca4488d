"""Books, requests and right answers, kept as data. Every quote is also read back from history and replayed."""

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


def send(api, kind, step):
    if "import" in step:
        files = {
            table: source if isinstance(source, str) else (source["file"], (FOLDER / source["file"]).read_bytes())
            for table, source in step["import"].items()
        }
        fields = {name: step[name] for name in ("effective", "replace", "force", "accept_warnings") if name in step}
        return api.import_book(kind, "case", files, **fields)
    if "get" in step:
        return api.client.get(f"/api/v1/{kind}/books/case/{step['get']}")
    return api.post(f"{kind}/{step.get('post', 'quotes')}/", {"book": "case", **step["request"]})


def check_history(api, quote):
    result = quote["result"]
    assert sum(line["amount"] for line in result["lines"]) == result["total"]
    assert api.get(f"calculations/{quote['id']}/").json()["result"] == result
    assert api.post(f"calculations/{quote['id']}/replay/").json() == {"matches": True, "result": result, "error": None}


@pytest.mark.parametrize("case", CASES)
def test_case(api, case):
    for step in case["steps"]:
        reply = send(api, case["kind"], step)
        body = reply.json()
        if "error" in step:
            assert (reply.status_code // 100, body.get("code")) == (4, step["error"]), body
        else:
            assert reply.status_code in ([step["status"]] if "status" in step else [200, 201]), body
        for path, value in step.get("expect", {}).items():
            found = reduce(
                lambda part, name: part[int(name) if isinstance(part, list) else name], path.split("."), body
            )
            assert (found, type(found)) == (value, type(value)), path
        for words in step.get("mentions", []):
            assert words.lower() in reply.content.decode().lower()
        if "request" in step and "post" not in step and "error" not in step:
            check_history(api, body)
