import io
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import to_builtins

from fares.calculator import memos
from fares.calculator.after_sale import RefundFacts, Sale
from fares.calculator.calendar import calendar
from fares.calculator.legs import leg_of
from fares.calculator.periods import end_of_stay
from fares.calculator.refunds import refund
from rating.books.content import Loader
from rating.core.problems import Problem, Refusal
from rating.imports.exports import write_rates
from rating.runs.reports.groups import Grouping
from rating.sheets.sources import Source
from tests.fares import brute_force
from tests.fares.dice import Dice, as_csv
from tests.fares.support import FARES, ONE_FARE, arguments, content_of, price, read_book, trip

EASTERN = timezone(timedelta(hours=-5))


def drawn(books, trips):
    """Each book as rows and as it is loaded, with trips. The same ones at every run."""
    for seed in range(books):
        dice = Dice(seed)
        content = content_of(**as_csv(book := dice.book()))
        yield dice, book, content, [dice.trip() for _ in range(trips)]


def test_the_choice_of_fare_and_every_amount_agree_with_brute_force():
    outcomes = Counter()
    for _, book, content, requests in drawn(80, 10):
        tariff = FARES.part(Loader).load(content)
        for request in requests:
            try:
                expected = brute_force.Ticket(book, request)
            except brute_force.Refused as refused:
                with pytest.raises(Refusal, check=lambda refusal, codes=refused.args: refusal.code in codes) as refusal:
                    price(content, request, tariff)
                outcomes[refusal.value.code] += 1
                continue
            result, fields, failing = price(content, request, tariff), expected.fields(), expected.cheaper()
            assert {name: to_builtins(getattr(result, name)) for name in fields} == fields
            assert sorted((fare.direction, fare.fare_basis) for fare in result.rejected) == sorted(failing)
            assert all(fare.condition in failing[fare.direction, fare.fare_basis] for fare in result.rejected)
            outcomes.update({line.code for line in result.lines})
    met = {"fare", "surcharge", "extra", "tax", "tax_cap", "included_tax", "no_fare", "time_required", "unknown_extra"}
    assert {outcome for outcome, times in outcomes.items() if times >= 20} == met


def test_the_total_alone_is_that_of_the_whole_result_and_has_its_refusals():
    def outcome(work, *given):
        try:
            return work(*given)
        except Refusal as refusal:
            return refusal.as_json()

    for _, _, content, requests in drawn(30, 10):
        tariff = FARES.part(Loader).load(content)
        for request in requests:
            given = arguments(content, request, tariff)
            result, total, shared = (
                outcome(work, *given) for work in (FARES.calculate, FARES.total, FARES.part(Grouping).total_with_split)
            )
            if isinstance(result, dict):
                assert result == total == shared
                continue
            assert result.total == total == shared[0] == sum(shared[1]["fare"].values())
            if all(line.direction for line in result.lines):
                fares = {"outbound": result.outbound_fare_basis, "inbound": result.inbound_fare_basis}
                by_lines = Counter()
                for line in result.lines:
                    by_lines[fares[line.direction] or "Extras only"] += line.amount
                assert Counter(shared[1]["fare"]) == by_lines


def test_a_price_does_not_depend_on_what_was_priced_before():
    for _, _, content, requests in drawn(10, 30):
        tariff = FARES.part(Loader).load(content)
        for request in requests:
            with suppress(Refusal):
                assert price(content, request, tariff) == price(content, request)


def test_what_requests_share_is_bounded_by_its_size_and_gives_the_same_prices_when_full(monkeypatch):
    fares = "fare_basis,origin,destination,amount\n" + "".join(f"F{n},MIA,LGA,{100 + n}\n" for n in range(300))
    content, kept = content_of(fares=fares), []
    tariff = FARES.part(Loader).load(content)
    requests = [trip(passengers={"adult": count}) for count in range(1, 400)]
    expected = [price(content, request) for request in requests]
    monkeypatch.setattr(memos, "ROOM", 1_000)
    memos.take_room(10**9)
    for request, result in zip(requests, expected, strict=True):
        assert price(content, request, tariff) == result
        kept.append(sum(len(leg.options) for leg in leg_of.values()))
    assert 300 <= max(kept) <= 1_500
    assert kept != sorted(kept), "It starts afresh."


def test_a_refund_agrees_with_brute_force_and_never_exceeds_what_was_paid():
    shares = Counter()
    for dice, book, content, requests in drawn(50, 6):
        tariff = FARES.part(Loader).load(content)
        for request in requests:
            try:
                expected = brute_force.Ticket(book, request)
            except brute_force.Refused:
                continue
            sale, paid = Sale(*arguments(content, request, tariff)[1:]), price(content, request, tariff).total
            for hours in (-1, 0, 0.25, 48, 168, 2_000):
                at = dice.choice(expected.ways)["departs"] - timedelta(hours=hours, seconds=dice.choice([-1, 0, 0, 1]))
                back = refund(tariff, RefundFacts(at=at.replace(tzinfo=EASTERN), day=at.date(), ticket=sale))
                assert back.total == expected.refund(at)
                assert 0 <= back.total <= back.paid == paid
                shares["all" if back.total == paid else "some" if back.total else "nothing"] += 1
    assert min(shares[share] for share in ("all", "some", "nothing")) >= 10


def test_an_outbound_surcharge_never_depends_on_the_return_date():
    for dice in map(Dice, range(30)):
        surcharges, outbound = dice.surcharges(round_trip="OUTBOUND", times=None, passengers=None), dice.day()
        content = content_of(
            fares="fare_basis,origin,destination,amount,both_ways,rule\nY,MIA,LGA,100,yes,red\n",
            rules="rule\nred\ngreen\nblue\n",
            places="place,zones\nMIA,SOUTH\nLGA,NORTH\n",
            **as_csv({"surcharges": surcharges}),
        )
        returns = [None, *(str(outbound + timedelta(stay)) for stay in range(15))]
        party = {"adult": 2, "child": 1}
        assert len({price(content, trip(str(outbound), back, passengers=party)).surcharges for back in returns}) == 1


def test_each_price_of_a_calendar_is_the_quote_for_its_dates():
    for _, _, content, requests in drawn(30, 2):
        tariff = FARES.part(Loader).load(content)
        for request in requests:
            for cell in (cell for row in calendar(*arguments(content, request, tariff), 3) for cell in row):
                departures = {"outbound": cell.outbound, "inbound": cell.inbound}
                moved = {
                    name: request[name] | {"departs": way.when.isoformat()} for name, way in departures.items() if way
                }
                try:
                    quoted = price(content, request | moved, tariff).total
                except Problem:
                    quoted = None
                assert (cell.ticket and cell.ticket.total) == quoted


@given(st.dates(date(1900, 1, 1), date(2999, 12, 31)), st.integers(0, 120), st.sampled_from(["d", "m", "sunday"]))
def test_a_stay_ends_where_walking_the_calendar_ends(start, count, unit):
    stay = unit if unit == "sunday" else f"{count}{unit}"
    assert end_of_stay(stay, start) == brute_force.stay_ends(stay, start)


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
def test_an_exported_book_imports_with_no_change(file_format):
    for _, _, content, _ in drawn(10, 0):
        sources = []
        for slug, table in FARES.tables.items():
            file = io.BytesIO()
            write_rates(file, content, table, file_format)
            sources.append(Source(f"{slug}.{file_format}", io.BytesIO(file.getvalue())))
        again = read_book(sources).new
        for table in FARES.tables:
            assert again.rows(table) == content.rows(table)


@given(st.integers(0, 23), st.integers(-12, 14), st.dates(date(2027, 1, 20), date(2027, 3, 6)))
def test_one_instant_is_one_local_day_whatever_offset_it_is_written_in(hour, offset, day):
    content = content_of(fares=ONE_FARE, surcharges="name,days,amount\nWeekend,67,30\n")
    # Miami is five hours behind UTC on all of these days.
    shift, written_hour = divmod(hour + 5 + offset, 24)
    departs = f"{day + timedelta(shift)}T{written_hour:02}:30{offset:+03}:00"
    assert price(content, trip(departs)).surcharges == (3000 if day.isoweekday() >= 6 else 0)
