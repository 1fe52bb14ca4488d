from decimal import Decimal
from hashlib import sha256

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from rating.books import cache, storage
from rating.books.content import Content
from rating.books.difference import Difference
from rating.books.digests import table_digest
from rating.books.memory import MEMORY
from rating.books.merge import BOTH, MINE, THEIRS, Clash, Merge
from rating.books.models import Book, Version
from rating.core.breaks import Breaks
from rating.kinds import KINDS
from rating.tables.models import RowSet
from tests.support import lanes, price

PARKING = KINDS["parking"]
GARAGES = PARKING.tables["garages"]
PRICES = st.dictionaries(st.sampled_from("abcde"), st.integers(1, 3))


def content(prices):
    rows = [GARAGES.row(garage=name, hourly=Decimal(hourly)) for name, hourly in prices.items()]
    return Content(Book(kind="parking"), {}, {"garages": {row.key: row for row in rows}})


@given(PRICES, PRICES, PRICES, st.sampled_from([MINE, THEIRS, BOTH]))
def test_a_merge_keeps_each_sides_own_changes_and_the_chosen_side_of_a_clash(ancestor, mine, theirs, side):
    merged = Merge(Difference(content(ancestor), content(mine)), content(theirs)).result({"*": side}).rows("garages")
    for name in "abcde":
        old, my, their = (prices.get(name) for prices in (ancestor, mine, theirs))
        expected = their if my == old else my if their == old or side != THEIRS else their
        assert (merged[name].hourly if name in merged else None) == expected


def test_both_sides_of_a_clash_combine_cell_by_cell_and_break_by_break():
    table = KINDS["freight"].tables["lanes"]
    rows = ((90, "0:40 500:36 900:30"), (90, "0:40 500:35"), (95, "0:44 500:39 900:33 2000:20"))
    versions = (
        table.row(origin="276", destination="326", minimum=minimum, breaks=Breaks(breaks)) for minimum, breaks in rows
    )
    both = Clash(table, "276/326", *versions).sides()[BOTH]
    assert (both.minimum, both.breaks) == (95, "0:44 500:35 2000:20")


@pytest.mark.django_db
@given(PRICES, PRICES)
def test_the_database_finds_the_same_difference_as_memory(old, new):
    stored = (Content(Book(kind="parking"), content(prices).store()) for prices in (old, new))
    assert Difference(*stored).of("garages") == Difference(content(old), content(new)).of("garages")


def test_a_set_is_written_copied_and_read_whole_across_chunks(db, monkeypatch):
    monkeypatch.setattr(storage, "WRITE_CHUNK", 4)
    monkeypatch.setattr(storage, "READ_CHUNK", 3)
    names = ["a/b", "Z", "é", "中", "😀", "_", "10", "9", "a-b", "ab", "B%", "c"]
    original = content({name: index for index, name in enumerate(names)})
    copy = storage.copy(GARAGES, RowSet.objects.get(pk=original.store()["garages"]))
    assert list(storage.scan(GARAGES, copy)) == list(original.scan("garages"))


def test_the_largest_amount_keeps_every_digit(db):
    original = content({"a": "9999999999999.9999"})
    assert Content(Book(kind="parking"), original.store()).rows("garages")["a"].hourly == Decimal("9999999999999.9999")


def test_the_hash_is_of_values_in_a_fixed_form_and_leaves_blanks_out():
    expected = sha256(b'{"garage":"A","hourly":"4.5","key":"a"}\n').hexdigest()
    assert table_digest(GARAGES, content({"A": "4.5"}).scan("garages"), GARAGES.defaults) == expected


def test_a_process_holds_a_bounded_number_of_versions(api, settings):
    settings.RATEBOOK_CACHED_ROWS = 350
    for year in range(2001, 2009):
        api.publish("freight", "acme", lanes(f"276,326,0,{year - 1960},36"), effective=f"{year}-01-01")
    assert [price(api, at=f"{year}-06-01") for year in (*range(2001, 2009), 2001)] == [*range(4100, 4900, 100), 4100]
    assert MEMORY.rows <= 350


def test_a_new_fuel_table_reloads_no_lanes(api, tariff):
    price(api)
    api.publish("freight", "acme", {"fuel": "from_price,percent\n0,10.25"})
    with CaptureQueriesContext(connection) as queries:
        cache.loaded_rates(Version.objects.get(number=2))
    assert not [query for query in queries if "freight_lane" in query["sql"]]
