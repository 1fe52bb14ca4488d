"""Lanes that are read on demand rate as those that are held all at once do, within the bound on memory."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from freight.services.lanes import PagedLanes
from rating.books import pages
from rating.books.cache import loaded_rates
from rating.books.memory import MEMORY, Kept, Memory
from rating.books.models import Version
from rating.core.codec import decode, encode
from rating.core.problems import Problem
from tests.benchmarks.freight import plain_lane, plain_tariff
from tests.freight.random_books import RandomBook, random_request, sheets, without_ties
from tests.freight.support import FACTS, FREIGHT, Tariff
from tests.support import lanes, price


def outcome(tariff, request):
    try:
        return FREIGHT.calculate(tariff, decode(encode({"book": "any", **request}), FREIGHT.request_type), FACTS)
    except Problem as problem:
        return problem.as_json()


def published(api, code, files):
    api.publish("freight", code, files, replace="true")
    return loaded_rates(Version.objects.get(book__code=code))


def lane_queries(queries):
    return sum("freight_lane" in query["sql"] for query in queries)


@pytest.mark.parametrize("page_rows", [1, 4])
def test_random_books_rate_alike_a_page_at_a_time(api, monkeypatch, settings, page_rows):
    monkeypatch.setattr(pages, "PAGE_ROWS", page_rows)
    settings.RATEBOOK_CACHED_ROWS, met = 20, Counter()
    for seed in range(25):
        files = sheets(without_ties(RandomBook(random := Random(seed)).make(lanes=20)))
        paged, whole = published(api, f"book{seed}", files), Tariff(replace=True, **files).loaded
        met[type(paged.general.base.lanes)] += 1
        for request in (random_request(random) | {"diesel_price": "4"} for _ in range(40)):
            found = outcome(paged, request)
            assert found == outcome(whole, request), request
            met["refused" if isinstance(found, dict) else "rated"] += 1
    assert met[PagedLanes] > 20
    assert met["rated"] > 150


def test_places_whose_keys_sort_among_each_other_are_all_found(api, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_ROWS", 2)
    places = {"276": "27601", "27606": "27606", "276-289": "28001", "M5V": "M5V 1A1", "M5V 2T6": "M5V 2T6"}
    zones = {"Süd": "300", "süd 2": "301", "Süd/Ost": "302", "a_b": "303", "A%": "304", "276 north": "305"}
    places |= zones | {"DE:80": "DE:80331", "*": "99501"}
    prices = {(start, end): number for number, (start, end) in enumerate(((a, b) for a in places for b in places), 1)}
    files = lanes(*(f"{start},{end},{number},0.01,0.01" for (start, end), number in prices.items()))
    files["zones"] = "\n".join(["zone,places", *map(",".join, zones.items())])
    assert isinstance(published(api, "acme", files).general.base.lanes, PagedLanes)
    for (start, end), number in prices.items():
        assert price(api, origin=places[start], destination=places[end]) == number * 100


@pytest.mark.parametrize(
    ("rows", "settings_rows", "ends"),
    [
        (["DE:80,10,7,1,1", "80,20,8,1,1", "81,20,9,1,1"], "country,DE", ("80331", "10115")),
        ([f"{10_000 + hub}-29000,{hub},7,1,1" for hub in range(100, 140)], "country,US", ("27606", "120")),
    ],
)
def test_an_origin_with_two_spellings_or_under_many_ranges_is_found(api, monkeypatch, rows, settings_rows, ends):
    monkeypatch.setattr(pages, "PAGE_ROWS", 1)
    api.publish("freight", "acme", lanes(*rows) | {"settings": f"setting,value\n{settings_rows}"})
    with CaptureQueriesContext(connection) as queries:
        assert price(api, origin=ends[0], destination=ends[1]) == 700
    assert lane_queries(queries) <= 2


@pytest.mark.parametrize("page_rows", [3, 12, 40])
def test_every_destination_of_a_large_origin_is_found(api, monkeypatch, page_rows):
    monkeypatch.setattr(pages, "PAGE_ROWS", page_rows)
    random = Random(page_rows)
    prefixes = ["000", "999", *(f"{prefix:03}" for prefix in random.sample(range(1, 999), 20))]
    ends = [*prefixes, *(f"{prefix}{last}" for prefix in prefixes[::2] for last in ("00", "99"))]
    ends += ["US:500", "US:50101", "100-399", "00050-00150", "1st", "999 north", "M5V", "DE:80", "CA:*"]
    files = lanes(
        *(f"{start},{end},{100 + number},0.01,0.01" for start in ("276", "Hub") for number, end in enumerate(ends))
    )
    files["zones"] = "zone,places\n1st,600-699\n999 north,700-799\nHub,270-289"
    paged, whole = published(api, "acme", files), Tariff(**files).loaded
    codes = [f"{prefix:03}{last}" for prefix in range(1000) for last in ("", "00", "01", "99")]
    for origin in ("27606", "28001"):
        for code in (*codes, "M5V 2T6", "K1A", "DE:80331"):
            found = (each.general.base.lanes.between(origin, code, each.zones) for each in (paged, whole))
            assert next(found) == next(found), code


def test_a_quote_reads_a_page_and_keeps_it_while_there_is_room(api, settings):
    settings.RATEBOOK_CACHED_ROWS = 10**9
    api.publish("freight", "acme", {"lanes": plain_tariff(2_500)})
    held = MEMORY.rows
    first = price(api, origin="101", destination="102")
    assert MEMORY.rows - held < 400
    with CaptureQueriesContext(connection) as queries:
        assert price(api, origin="101", destination="102") == first
    assert lane_queries(queries) == 0
    settings.RATEBOOK_CACHED_ROWS = 600
    for origin, destination in (plain_lane(number, 2_500) for number in range(0, 2_500, 90)):
        price(api, origin=origin, destination=destination)
    assert MEMORY.rows <= 600
    assert price(api, origin="101", destination="102") == first


def test_a_version_that_is_too_large_to_keep_is_not_pushed_out_by_its_own_pages(api, settings):
    settings.RATEBOOK_CACHED_ROWS = 10
    api.publish("freight", "acme", {"lanes": plain_tariff(2_500), "discounts": "percent\n10"})
    price(api, origin="101", destination="102")
    with CaptureQueriesContext(connection) as queries:
        price(api, origin="130", destination="102")
    assert [query["sql"] for query in queries if "freight_discount" in query["sql"]] == []


def test_a_round_of_slightly_more_than_fits_mostly_finds_what_it_needs(settings):
    settings.RATEBOOK_CACHED_ROWS, memory, held, misses = 100, Memory(), {}, 0
    for number in [*range(110)] * 20:
        if number not in held:
            memory.keep(Kept(held, number, 1), None)
            misses += 1
    assert misses < 2_200 / 3


def test_threads_keep_the_count_right(settings):
    settings.RATEBOOK_CACHED_ROWS, memory, held = 500, Memory(), {}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: memory.keep(Kept(held, number, number % 9), number % 9), range(5_000)))
    assert 490 < memory.rows == sum(held.values()) <= 500
