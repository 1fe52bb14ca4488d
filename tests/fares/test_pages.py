"""Fares that are read on demand price as those that are held all at once do."""

from collections import Counter

import pytest

from fares.services import pages
from rating.books.cache import loaded_rates
from rating.books.content import Content
from rating.books.memory import MEMORY
from rating.books.models import Version
from rating.core.problems import Problem
from tests.fares.dice import Dice, as_csv
from tests.fares.support import content_of, price, trip


@pytest.fixture(autouse=True)
def _always_paged(monkeypatch):
    monkeypatch.setattr(pages, "LOADED_WHOLE", 0)
    monkeypatch.setattr("rating.books.pages.PAGE_ROWS", 0)


def published(api, code, files):
    api.publish("fares", code, files)
    version = Version.objects.get(book__code=code)
    tariff = loaded_rates(version)
    assert isinstance(tariff.fares, pages.PagedFares)
    return Content.of(version), tariff


def outcome(content, request, tariff=None):
    try:
        return price(content, request, tariff)
    except Problem as problem:
        return problem.as_json()


def test_random_books_price_alike_a_page_at_a_time(api, settings):
    settings.RATEBOOK_CACHED_ROWS, met = 20, Counter()
    for seed in range(30):
        files = as_csv((dice := Dice(seed)).book())
        (content, paged), whole = published(api, f"book{seed}", files), content_of(**files)
        for request in (dice.trip() for _ in range(15)):
            found = outcome(content, request, paged)
            assert found == outcome(whole, request), request
            met[isinstance(found, dict)] += 1
    assert met[False] > 100


def test_every_spelling_of_a_place_is_found_and_only_its_pair_is_kept(api, settings):
    settings.RATEBOOK_CACHED_ROWS = 10**9
    rows = [
        "Y,Köln,Bonn,30,no",
        "Q,KÖLN,bonn,20,no",
        "M,BONN,köln,10,yes",
        *(f"Y,Köln,Stop {n},5,no" for n in range(50)),
    ]
    files = {"fares": "\n".join(["fare_basis,origin,destination,amount,both_ways", *rows])}
    content, tariff = published(api, "rail", files)
    held = MEMORY.rows
    assert price(content, trip({"origin": "köln", "destination": "Bonn"}), tariff).total == 1000
    assert [fare.fare_basis for fare in tariff.fares.get(("KÖLN", "BONN"))] == ["M", "Q", "Y"]
    assert MEMORY.rows - held < 10
