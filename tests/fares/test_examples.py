import json
import re
from collections import Counter
from datetime import date
from pathlib import Path
from random import Random

import pytest
from msgspec import to_builtins

from rating.core.money import format_money
from rating.core.problems import Refusal
from rating.imports.examples import Examples, example_codes, example_content
from tests.fares.support import FARES, price, trip
from tests.servers import ROOT


@pytest.mark.parametrize("code", example_codes(FARES))
def test_an_example_book_publishes_without_a_warning(api, code):
    files = {path.stem: path.read_text() for path in (Path(FARES.app.path, "examples") / code).glob("*.csv")}
    assert api.publish("fares", code, files, accept_warnings="false")["version"] == 1
    if code == "ferry":
        saturday = trip({"origin": "Alder Bay", "destination": "Gull Island", "departs": "2027-03-13"}, book=code)
        assert api.quote("fares", **saturday)["result"]["total"] == 1135 + 285 + 125


@pytest.mark.parametrize("day", [date(2026, 3, 1), date(2027, 12, 1), date(2040, 6, 1)])
def test_the_demo_quotes_a_variety_of_fares_in_any_year(day):
    outcomes = []
    for seed in range(200):
        request = FARES.part(Examples).request(Random(seed), day) | {"book": "demo", "at": str(day)}
        try:
            outcomes.append(price(example_content(FARES), request).outbound_fare_basis)
        except Refusal as refusal:
            outcomes.append(refusal.code)
    counts = Counter(outcomes)
    assert "no_fare" not in outcomes[:2]
    assert 0 < counts["no_fare"] < 20
    assert len(counts) >= 7


def test_the_manuals_worked_example_is_what_the_demo_answers():
    manual = (ROOT / "docs" / "fares.md").read_text(encoding="utf-8")
    request, rejection = map(json.loads, re.findall(r"```json\n(.*?)```", manual, re.DOTALL))
    result = price(example_content(FARES), request)
    rows = [(line.label, line.amount) for line in result.lines] + [("**Total**", result.total)]
    assert "\n".join(f"| {label} | {format_money(amount, 2)} |" for label, amount in rows) in manual
    assert to_builtins(result.rejected[0]) == rejection
