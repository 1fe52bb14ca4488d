from datetime import date, timedelta

import pytest

from rating.books.content import Loader
from rating.core.codec import decode, encode
from rating.core.problems import InvalidRequest, Refusal
from tests.fares.support import FARES, LADDER, ONE_FARE, arguments, content_of, price, trip

WEEKEND = "name,days,amount\nWeekend,Sat Sun,30\n"
SAMOA = "fare_basis,origin,destination,amount,both_ways\nY,APW,PPG,100,yes\n"
FAMILY = {"adult": 2, "child": 1, "infant": 1}


@pytest.mark.parametrize(
    ("rule", "request_", "detail"),
    [
        ({"days": "Tue Sat"}, trip(), "is valid only on Tuesdays and Saturdays; this departure is on a Wednesday"),
        (
            {"first_travel_day": "2027-03-11"},
            trip(),
            "is valid for travel from 11 Mar 2027; this departure is on 10 Mar 2027",
        ),
        (
            {"last_travel_day": "2027-03-09"},
            trip(),
            "is valid for travel until 9 Mar 2027; this departure is on 10 Mar 2027",
        ),
        (
            {"blackouts": "2027-01-05;2027-03-01..2027-03-10"},
            trip(),
            "is not valid from 1 Mar 2027 to 10 Mar 2027; this departure is on 10 Mar 2027",
        ),
        (
            {"season_from": "Jun 1", "season_to": "Aug 31"},
            trip(),
            "is for trips that start from Jun 1 to Aug 31; this trip starts on 10 Mar 2027",
        ),
        (
            {"season_to": "Feb 29", "season_from": "Jan 6"},
            trip(),
            "is for trips that start from Jan 6 to Feb 29; this trip starts on 10 Mar 2027",
        ),
        ({"last_sale_day": "2026-12-31"}, trip(), "must be bought by 31 Dec 2026; this sale is on 1 Jan 2027"),
        ({"advance_days": "21"}, trip("2027-01-15"), "must be bought 21 days ahead; this trip is 14 days away"),
        ({"advance_days": "1"}, trip("2027-01-01"), "must be bought 1 day ahead; this trip starts on the day of sale"),
        ({"round_trip_only": "yes"}, trip(), "is for round trips only; this trip is one way"),
        (
            {"min_stay": "sunday"},
            trip(inbound="2027-03-13"),
            "needs a stay of at least a Saturday night; the return must be on or after 14 Mar 2027",
        ),
        (
            {"max_stay": "1m"},
            trip(inbound="2027-04-11"),
            "allows a stay of at most 1 month; the return must be on or before 10 Apr 2027",
        ),
    ],
)
def test_a_lower_fare_that_failed_says_which_condition_and_why(rule, request_, detail):
    content = content_of(fares=LADDER, rules=f"rule,{','.join(rule)}\nsaver,{','.join(rule.values())}\n")
    rejection = price(content, request_).rejected[0]
    assert (rejection.fare_basis, rejection.direction) == ("Q", "outbound")
    assert (rejection.condition, rejection.detail) == (next(iter(rule)), detail)


def test_a_fare_without_seats_is_a_reason_only_when_no_fare_is_left():
    content = content_of(fares=LADDER, rules="rule,advance_days\nsaver,99\n")
    assert price(content, trip({"fare_bases": ["y"]})).rejected == []
    with pytest.raises(Refusal) as refused:
        price(content, trip({"fare_bases": ["Q"]}))
    assert refused.value.detail == (
        "There is no economy fare for the outbound, MIA to LGA on 10 Mar 2027. "
        "Q must be bought 99 days ahead; this trip is 68 days away. Y has no seats left."
    )
    assert [reason["condition"] for reason in refused.value.extra["rejected"]] == ["advance_days", "fare_bases"]


@pytest.mark.parametrize("fare_bases", [None, [], ["Y"], ["SECRET"]])
@pytest.mark.parametrize("fields", [{}, {"refundable": True}, {"cabin": "first"}])
def test_a_fare_that_is_not_yet_on_sale_leaves_no_trace_in_any_reply(fare_bases, fields):
    def reply(fares):
        content = content_of(fares=fares, rules="rule,days,first_sale_day\nsaver,,\nsale,Mon,2027-01-02\n")
        try:
            return encode(price(content, trip({"fare_bases": fare_bases}, "2027-03-15", **fields)))
        except Refusal as refusal:
            return refusal.as_json()

    assert reply(LADDER + "SECRET,MIA,LGA,9,yes,sale\n") == reply(LADDER)


@pytest.mark.parametrize(("lower", "higher"), [("Q", "b"), ("b", "Q")])
def test_a_tie_after_surcharges_goes_to_the_first_fare_basis(lower, higher):
    content = content_of(
        fares=f"fare_basis,origin,destination,amount,rule\n{lower},MIA,LGA,90,saver\n{higher},MIA,LGA,100,\n",
        rules="rule\nsaver\n",
        surcharges="name,amount,rule\nPeak,10,saver\n",
    )
    result = price(content, trip())
    assert (result.outbound_fare_basis, result.total, result.rejected) == ("b", 10000, [])


def test_an_open_jaw_prices_and_taxes_each_direction_by_its_own_places():
    content = content_of(
        fares=ONE_FARE + "B,BOS,FLL,70,no\n",
        surcharges="name,origin,amount\nBoston,BOS,5\n",
        taxes="code,airports,basis,rate\nXF,BOS,per_direction,4.50\n",
    )
    result = price(content, trip(inbound={"origin": "bos", "destination": " FLL", "departs": "2027-03-12"}))
    assert (result.inbound_fare_basis, result.fare, result.surcharges, result.taxes) == ("B", 17000, 500, 450)


def test_a_row_that_does_not_list_a_passenger_leaves_them_to_the_less_specific_one():
    content = content_of(
        fares=ONE_FARE,
        surcharges="name,origin,amount,passengers\nPeak,,30,adult child\nPeak,MIA,10,child\n",
        taxes="code,airports,basis,rate,passengers\nXF,,per_flight,4,\nXF,MIA,per_flight,0,infant\n",
    )
    result = price(content, trip(passengers=FAMILY))
    assert (result.fare, result.surcharges, result.taxes) == (40000, 7000, 1200)


def test_a_currency_without_decimals_rounds_to_its_own_unit():
    content = content_of(
        settings="setting,value\ncurrency,JPY\n",
        fares="fare_basis,origin,destination,amount,rule\nY,MIA,LGA,10005,kids\n",
        rules="rule,child_percent\nkids,50\n",
        taxes="code,basis,rate\nJC,percent,10\n",
    )
    result = price(content, trip(passengers={"child": 1}))
    assert (result.fare, result.taxes) == (5003, 500)


def test_a_surcharge_may_exceed_the_fare():
    assert price(content_of(fares=ONE_FARE, surcharges="name,percent\nFinal,150\n"), trip()).surcharges == 15000


@pytest.mark.parametrize(
    ("departs", "surcharges"),
    [
        ("2027-03-15T03:59:00Z", 3000),  # Clocks went forward that Sunday, so it ends at 04:00 UTC.
        ("2027-03-15T04:00:00Z", 0),
        ("2027-11-08T04:59:00Z", 3000),  # And back on this one, which ends at 05:00.
        ("2027-11-08T05:00:00Z", 0),
        ("2027-03-14T02:30", 3000),  # A time that the clocks skip still has a day.
    ],
)
def test_the_day_is_local_when_the_clocks_change(departs, surcharges):
    assert price(content_of(fares=ONE_FARE, surcharges=WEEKEND), trip(departs)).surcharges == surcharges


def test_a_place_that_is_no_airport_keeps_the_books_time():
    content = content_of(
        settings="setting,value\ntime_zone,Pacific/Auckland\n",
        fares="fare_basis,origin,destination,amount\nCar,Picton,Wellington,100\n",
        surcharges=WEEKEND,
    )
    result = price(content, trip({"origin": "PICTON", "destination": "wellington", "departs": "2027-03-12T12:00Z"}))
    assert (result.outbound_fare_basis, result.surcharges) == ("Car", 3000)


def test_the_sale_date_is_the_one_at_the_outbound_origin():
    content, apia = content_of(fares=SAMOA), {"origin": "APW", "destination": "PPG", "departs": "2027-03-10"}
    assert price(content, trip(apia, at="2027-03-10")).total == 10000
    assert price(content, trip(apia, at="2027-03-10T10:59")).total == 10000
    with pytest.raises(Refusal, match="before the sale on 11 Mar 2027"):
        price(content, trip(apia, at="2027-03-10T11:00"))


@pytest.mark.parametrize(
    ("origin", "destination", "outbound", "inbound", "possible"),
    [
        ("MIA", "LGA", "2027-03-10", "2027-03-10", True),
        ("MIA", "LGA", "2027-03-10T23:00", "2027-03-10", True),
        ("MIA", "LGA", "2027-03-10", "2027-03-09", False),
        ("MIA", "LGA", "2027-03-10T09:00", "2027-03-10T09:00", False),
        ("MIA", "LGA", "2027-11-07T01:50", "2027-11-07T01:40", True),  # That hour comes twice.
        ("MIA", "LGA", "2027-11-07T01:50-04:00", "2027-11-07T01:40-04:00", False),
        ("APW", "PPG", "2027-03-15", "2027-03-14", True),
        ("APW", "PPG", "2027-03-15", "2027-03-13", False),
        ("PPG", "APW", "2027-03-14", "2027-03-14", False),
    ],
)
def test_an_inbound_is_refused_only_if_it_cannot_be_after_the_outbound(
    origin, destination, outbound, inbound, possible
):
    content = content_of(fares=SAMOA + "Y,MIA,LGA,100,yes\n")
    request = trip({"origin": origin, "destination": destination, "departs": outbound}, inbound)
    if possible:
        assert price(content, request).total == 20000
    else:
        with pytest.raises(InvalidRequest, match=r"inbound\.departs"):
            price(content, request)


def test_a_shifted_trip_keeps_its_weekdays_and_clock_times_into_summer_time():
    body = trip("2027-02-06T04:30:00Z", {"departs": "2027-02-07", "fare_bases": ["Y"]})
    shifted = FARES.shift(
        FARES.part(Loader).load(content_of(fares=ONE_FARE)),
        decode(encode(body), FARES.request_type),
        timedelta(weeks=20),
    )
    assert (shifted.outbound.departs, shifted.inbound.departs) == ("2027-06-25T23:30:00", "2027-06-27")
    assert (shifted.inbound.origin, shifted.inbound.fare_bases) == (None, ["Y"])


def test_a_trip_at_the_end_of_the_calendar_stays_there_when_shifted():
    request = decode(encode(trip("2999-12-31")), FARES.request_type)
    shifted = FARES.shift(FARES.part(Loader).load(content_of(fares=ONE_FARE)), request, timedelta(weeks=1))
    assert date.fromisoformat(shifted.outbound.departs).year == 2999


def test_a_trip_is_described_in_its_local_times():
    body = trip({"departs": "2027-03-13T01:40Z", "via": ["ATL"]}, {"departs": "2027-03-14", "via": []})
    _, request, facts = arguments(content_of(fares=ONE_FARE), body | {"passengers": {"adult": 1, "child": 2}})
    assert FARES.describe(request, facts, 2) == [
        ("Outbound", "MIA to LGA via ATL, Friday 12 Mar 2027 at 20:40 (America/New_York)"),
        ("Inbound", "LGA to MIA, Sunday 14 Mar 2027 (America/New_York)"),
        ("Passengers", "1 adult and 2 children"),
        ("Cabin", "economy"),
        ("Day of sale", "1 Jan 2027"),
    ]
    assert FARES.describe(request, None, 2)[1] == ("Inbound", "LGA to MIA, 2027-03-14")


def test_a_star_in_a_surcharge_or_tax_is_anywhere():
    content = content_of(
        fares=ONE_FARE,
        surcharges="name,origin,destination,amount\nFuel,*,*,5\nFuel,*,MIA,7\n",
        taxes="code,airports,basis,rate\nXF,*,per_flight,4\nXF,LGA,per_flight,3\n",
    )
    result = price(content, trip(inbound="2027-03-17"))
    assert (result.surcharges, result.taxes) == (1200, 700)
