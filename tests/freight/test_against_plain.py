"""Random tariffs, through the real reader, checks and calculator, against the plain version of the rules."""

import io
from collections import Counter
from decimal import Decimal
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict

from freight.models import DieselPrice
from rating.imports.exports import write_rates
from tests.freight import plain
from tests.freight.random_books import SHAPES, RandomBook, random_request, sheets, without_ties
from tests.freight.support import FREIGHT, Tariff

randoms = st.randoms(use_true_random=True)
LINES = "class class_factor weight chargeable_weight deficit base_charge minimum discount absolute_minimum capacity"
REFUSALS = "unknown_customer no_contract no_lane no_rate dimensions_required unknown_accessorial invalid_accessorial"


@pytest.fixture(autouse=True)
def _prices(db):
    for series, prices in plain.DIESEL.items():
        DieselPrice.objects.bulk_create(DieselPrice(None, series, day, Decimal(each)) for day, each in prices.items())


def read(book):
    return Tariff(replace=True, **sheets(book))


def compare(book, random, met):
    tariff = read(book)
    for _ in range(25):
        request = random_request(random)
        if isinstance(expected := plain.outcome(book, request), str):
            assert tariff.refusal(request)[0] == expected, request
            assert tariff.refusal(request, FREIGHT.total) == tariff.refusal(request), request
            met[expected] += 1
            continue
        result = asdict(tariff.rate(request))
        del result["notices"]
        for line in result.pop("lines"):
            table, _, key = line.source.partition(":")
            assert key in tariff.content.bases.get(line.base, tariff.content).rows(table)
            met[line.code] += 1
        assert result == expected, request
        assert tariff.rate(request, FREIGHT.total) == result["total"], request


def test_the_calculator_agrees_with_the_plain_rules():
    met = Counter()
    for random in map(Random, range(200)):
        compare(without_ties(RandomBook(random).make()), random, met)
    # Agreement would say little about a rule that no shipment met.
    wanted = f"{LINES} pallets accessorial fuel {REFUSALS} no_diesel_price".split()
    assert [code for code in wanted if met[code] < 10] == []


def test_so_does_a_book_that_stands_on_a_base(api):
    met = Counter()
    for seed in range(25):
        base = without_ties(RandomBook(random := Random(seed)).make())
        api.publish("freight", f"base{seed}", sheets(base), replace="true")
        for _ in range(2):
            compare(without_ties(RandomBook(random, bases={f"base{seed}/1": base}).make()), random, met)
    assert met["contract"] > 10


@settings(max_examples=150)
@given(randoms)
def test_a_tariff_is_refused_exactly_when_two_rows_could_tie(random):
    book = RandomBook(random, random.sample(SHAPES, 2)).make(lanes=3)
    faults = read(book).faults
    assert all("equally specific" in fault for fault in faults)
    assert bool(faults) == plain.has_tie(book)


def test_a_change_to_a_sound_tariff_is_refused_exactly_when_it_makes_a_tie():
    met = Counter()
    for random in map(Random, range(300)):
        maker = RandomBook(random, ("zone", random.choice(SHAPES)))
        book, table = without_ties(maker.make(lanes=3)), random.choice(("zones", "zones", "discounts", "accessorials"))
        other = maker.make(lanes=3)[table]
        changed = book | {table: other if table == "zones" else [*other[:1], *book[table][1:]]}
        if changed[table]:
            faults = Tariff(read(book), replace=True, **{table: sheets(changed)[table]}).faults
            assert bool(faults) == bool(read(changed).faults), faults
            met[table == "zones", bool(faults)] += 1
    assert len(met) == 4


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
@settings(max_examples=15)
@given(randoms)
def test_an_exported_tariff_imports_with_no_change(file_format, random):
    tariff, files = read(without_ties(RandomBook(random).make())), {}
    for slug, table in FREIGHT.tables.items():
        write_rates(file := io.BytesIO(), tariff.content, table, file_format)
        files[slug] = file.getvalue()
    again = Tariff(replace=True, **files)
    assert (again.faults, again.notices) == ([], [])
    assert not [text for text in again.warnings if "ZIP" in text or "zero" in text]
    for table in files:
        assert again.content.rows(table) == tariff.content.rows(table)
