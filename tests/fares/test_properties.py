import io
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fares.calculator.calendar import calendar
from fares.calculator.periods import end_of_stay
from rating.core.problems import Problem, Refusal
from rating.imports.exports import book_outputs
from rating.sheets.sources import Source
from rating.sheets.writer import write_sheet
from tests.fares import brute_force
from tests.fares.strategies import as_csv, books, days, surcharge_tables, trips
from tests.fares.support import FARES, ONE_FARE, arguments, content_of, price, read_book, trip


@settings(max_examples=150)
@given(books(), st.lists(trips(), min_size=4, max_size=4))
def test_the_choice_of_fare_and_every_amount_agree_with_brute_force(book, requests):
    content = content_of(**as_csv(book))
    for request in requests:
        if (expected := brute_force.ticket(book, request)) is None:
            with pytest.raises(Refusal, match="There is no economy fare"):
                price(content, request)
            continue
        result, (fields, failing) = price(content, request), expected
        assert {name: getattr(result, name) for name in fields} == fields
        assert sorted((fare.direction, fare.fare_basis) for fare in result.rejected) == sorted(failing)
        assert all(fare.condition in failing[fare.direction, fare.fare_basis] for fare in result.rejected)


@settings(max_examples=50)
@given(surcharge_tables("OUTBOUND", min_size=1), days)
def test_an_outbound_surcharge_never_depends_on_the_return_date(surcharges, outbound):
    content = content_of(
        fares="fare_basis,origin,destination,amount,both_ways,rule\nY,MIA,LGA,100,yes,red\n",
        rules="rule\nred\ngreen\nblue\n",
        **as_csv({"surcharges": surcharges}),
    )
    returns = [None, *(str(outbound + timedelta(stay)) for stay in range(15))]
    party = {"adult": 2, "child": 1}
    assert len({price(content, trip(str(outbound), back, passengers=party)).surcharges for back in returns}) == 1


@settings(max_examples=40)
@given(books(), trips())
def test_each_price_of_a_calendar_is_the_quote_for_its_dates(book, request):
    content = content_of(**as_csv(book))
    for cell in (cell for row in calendar(*arguments(content, request), 2) for cell in row):
        departures = {"outbound": cell.outbound, "inbound": cell.inbound}
        moved = {name: request[name] | {"departs": str(way.day)} for name, way in departures.items() if way}
        try:
            quoted = price(content, request | moved).total
        except Problem:
            quoted = None
        assert (cell.ticket and cell.ticket.total) == quoted


@given(st.dates(date(1900, 1, 1), date(2999, 12, 31)), st.integers(0, 120), st.sampled_from(["d", "m", "sunday"]))
def test_a_stay_ends_where_walking_the_calendar_ends(start, count, unit):
    stay = unit if unit == "sunday" else f"{count}{unit}"
    assert end_of_stay(stay, start) == brute_force.stay_ends(stay, start)


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
@settings(max_examples=25)
@given(books())
def test_an_exported_book_imports_with_no_change(file_format, book):
    content, sources = content_of(**as_csv(book)), []
    for output in book_outputs(content, file_format):
        file = io.BytesIO()
        write_sheet(file, output, file_format)
        sources.append(Source(f"{output.name}.{file_format}", io.BytesIO(file.getvalue())))
    again = read_book(sources).new
    assert {table: again.rows(table) for table in FARES.tables} == {
        table: content.rows(table) for table in FARES.tables
    }


@given(st.integers(0, 23), st.integers(-12, 14), days)
def test_one_instant_is_one_local_day_whatever_offset_it_is_written_in(hour, offset, day):
    content = content_of(fares=ONE_FARE, surcharges="name,days,amount\nWeekend,67,30\n")
    # Miami is five hours behind UTC on all of these days.
    shift, written_hour = divmod(hour + 5 + offset, 24)
    departs = f"{day + timedelta(shift)}T{written_hour:02}:30{offset:+03}:00"
    assert price(content, trip(departs)).surcharges == (3000 if day.isoweekday() >= 6 else 0)
