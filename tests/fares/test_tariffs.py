"""Places, passenger types, times, extras and tax conditions, at the edges that the cases and brute force leave."""

from datetime import timedelta

import pytest
from msgspec import to_builtins

from rating.books.content import Content, Loader
from rating.books.models import Version
from rating.core.problems import InvalidRequest, Refusal
from tests.fares.support import FARES, ONE_FARE, arguments, content_of, price, trip

HEADER = "fare_basis,origin,destination,amount\n"
LONDON = "setting,value\ncurrency,GBP\ntime_zone,Europe/London\n"
TWO_ZONES = "place,zones\nMIA,Z1 Z2\n"
SENIOR = "type\nsenior\n"


def faults(api, **tables):
    reply = api.import_book("fares", "air", {"fares": ONE_FARE, **tables}).json()
    return [(error["table"], error["column"]) for error in reply.get("errors", ())]


@pytest.mark.parametrize(
    ("fares", "tables", "places"),
    [
        ("Y,Leeds,York,5", {}, "names"),
        ("Y,LHR,JFK,5", {}, "airports"),
        ("Y,EUR,JFK,5", {"places": "place,zones\nLHR,EUR\n"}, "airports"),
        ("Y,GB:*,US:*,5", {}, "airports"),
        ("Y,LDS,BHM,5", {"settings": "setting,value\ntime_zone,UTC\n"}, "airports"),
        ("Y,LDS,BHM,5", {}, None),
        ("Y,Ely,Cambridge,5", {}, None),
        ("Y,Z1,Z2,5", {"places": "place,zones\nAyr,Z1\nTroon,Z2\n"}, None),
    ],
)
def test_publishing_settles_what_the_places_are_or_asks(api, fares, tables, places):
    reply = api.import_book("fares", "rail", {"settings": LONDON, "fares": HEADER + fares, **tables})
    if places:
        assert Content.of(Version.objects.get()).rows("settings")["places"].value == places
    else:
        assert [(error["table"], error["key"]) for error in reply.json()["errors"]] == [("settings", "places")]


def test_a_named_place_keeps_the_books_clock_when_a_trip_is_moved_and_a_row_overrides_it():
    tables = {"settings": LONDON + "places,names\n", "fares": HEADER + "Y,Ayr,Calais,5\nY,Calais,Ayr,5\n"}
    content = content_of(**tables, places="place,time_zone\nCalais,Europe/Paris\n")
    body = trip({"origin": "Ayr", "destination": "Calais", "departs": "2027-03-12T18:00Z"}, "2027-03-13T23:30Z")
    tariff, request, facts = arguments(content, body)
    assert facts.zones == {"outbound": "Europe/London", "inbound": "Europe/Paris"}
    moved = FARES.shift(tariff, request, timedelta(weeks=1))
    assert (moved.outbound.departs, moved.inbound.departs) == ("2027-03-19T18:00:00", "2027-03-21T00:30:00")


def test_countries_are_stored_facts_only_where_the_version_names_one():
    taxed = content_of(fares=ONE_FARE, taxes="code,destinations,basis,rate\nX,ca:*,per_flight,4\n")
    body = trip({"via": ["YYZ"]})
    assert arguments(taxed, body)[2].countries == {"MIA": "US", "YYZ": "CA", "LGA": "US"}
    assert arguments(content_of(fares=ONE_FARE), body)[2].countries == {}


def test_a_place_with_a_comma_in_its_name_can_be_a_stop():
    content = content_of(fares=HEADER + 'Y,Bar Harbor,Boston,9\nY,"Portland, Maine",Boston,5\n')
    route = {"origin": "Bar Harbor", "destination": "Boston"}
    assert price(content, trip(route | {"via": ["Portland, Maine", "Del Mar"]})).total == 900


@pytest.mark.parametrize(
    ("tables", "table", "column"),
    [
        ({"places": TWO_ZONES, "fares": HEADER + "Y,Z1,LGA,5\nY,Z2,LGA,6\n"}, "fares", "origin"),
        ({"places": TWO_ZONES, "surcharges": "name,destination,amount\nP,Z1,5\nP,Z2,6\n"}, "surcharges", "passengers"),
        ({"places": TWO_ZONES, "extras": "code,origin,amount\nbag,Z1,5\nbag,Z2,6\n"}, "extras", "code"),
        (
            {"places": TWO_ZONES, "taxes": "code,destinations,basis,rate\nX,Z1,percent,5\nX,Z2,percent,6"},
            "taxes",
            "airports",
        ),
        ({"places": "place,zones\nMIA,LGA\nLGA,\n"}, "places", "place"),
        ({"places": "place,zones\nMIA,US:*\n"}, "places", "zones"),
        ({"surcharges": "name,passengers,amount\nP,adult child,5\nP,child,6\n"}, "surcharges", "passengers"),
        ({"surcharges": "name,passengers,amount\nP,senior,5\n"}, "surcharges", "passengers"),
        ({"surcharges": "name,origin,amount\nP,UK:*,5\n"}, "surcharges", "origin"),
        (
            {"surcharges": "name,origin,amount\nP,GB:*,5\n", "settings": "setting,value\nplaces,names\n"},
            "surcharges",
            "origin",
        ),
        ({"extras": "code,from_count,amount\nbag,,5\nbag,1,6\n"}, "extras", "code"),
        ({"passengers": "type,percent\nCHD,50\n"}, "passengers", "type"),
        ({"fares": "fare_basis,origin,destination,amount,passenger\nY,MIA,LGA,5,child\n"}, "fares", "passenger"),
        (
            {"fares": "fbc,from,to,amount,passenger,cabin\nY,MIA,LGA,9,ADT,\nY,MIA,LGA,5,child,first\n"},
            "fares",
            "cabin",
        ),
        ({"refunds": "rule,from_hours,percent\nflex,0,50\n"}, "refunds", "rule"),
        ({"taxes": "code,basis,rate,on\nA,percent,5,B\nB,percent,5,A\n"}, "taxes", "on"),
        ({"taxes": "code,basis,rate,on\nA,percent,5,A\n"}, "taxes", "on"),
        ({"taxes": "code,basis,rate,on\nA,percent,5,Q\n"}, "taxes", "on"),
        ({"taxes": "code,basis,rate,on\nA,per_flight,5,extras\n"}, "taxes", "on"),
        ({"taxes": "code,basis,rate,on,included\nA,percent,5,B,yes\nB,percent,5,,\n"}, "taxes", "on"),
        ({"taxes": "code,basis,rate,included\nA,per_direction,5,yes\n"}, "taxes", "included"),
        ({"taxes": "code,basis,rate,judged_by\nA,per_flight,5,ticket\n"}, "taxes", "judged_by"),
        ({"taxes": "code,basis,rate,max_flights\nA,percent,5,2\n"}, "taxes", "max_flights"),
    ],
)
def test_rows_that_could_tie_or_cannot_work_are_refused(api, tables, table, column):
    assert faults(api, **tables) == [(table, column)]


def test_rows_that_can_never_tie_are_published(api):
    surcharges = (
        "name,passengers,days,times,amount\nP,adult child,Mon,,5\nP,child,Tue,,6\n"
        "Q,adult child,,22:00-05:59,5\nQ,child,,06:00-21:59,6\n"
    )
    taxes = "code,basis,rate,first_day,max_per_ticket\nAY,per_direction,5,,10\nAY,per_direction,6,2027-06-01,12\n"
    assert faults(api, surcharges=surcharges, taxes=taxes, places=TWO_ZONES) == []


def test_a_change_to_one_table_is_checked_against_the_others(api):
    fares = "fare_basis,origin,destination,amount,passenger\nY,Z1,LGA,5,\nY,Z2,LGA,6,\nY,Z2,LGA,3,senior\n"
    api.publish("fares", "air", {"fares": fares, "passengers": SENIOR, "places": "place,zones\nMIA,Z1\nATL,Z2\n"})
    for tables, column in (
        ({"places": TWO_ZONES}, "origin"),
        ({"passengers": "type\nyouth\n"}, "passenger"),
        ({"fares": fares.replace("Y,Z2,LGA,6,\n", "")}, "passenger"),
    ):
        errors = api.import_book("fares", "air", tables, replace="true").json()["errors"]
        assert [(error["table"], error["column"]) for error in errors] == [("fares", column)]


def test_editing_passengers_in_a_sheet_warns_that_the_old_row_stays(api):
    api.publish("fares", "air", {"fares": ONE_FARE, "surcharges": "name,amount,passengers\nFuel,5,\n"})
    edited = {"surcharges": "name,amount,passengers\nFuel,5,adult\n"}
    reply = api.import_book("fares", "air", edited, accept_warnings="false").json()
    assert (reply["code"], reply["errors"][0]["key"]) == ("warnings", "fuel///adult")
    assert not any("beside" in text for text in api.publish("fares", "air", edited, replace="true")["warnings"])


def test_infants_are_counted_against_whoever_counts_as_an_adult():
    tables = {
        "passengers": "type,counts_as\nsenior,\nbaby,infant\n",
        "settings": "setting,value\ninfants_per_adult,2\n",
    }
    content = content_of(fares=ONE_FARE, **tables)
    assert price(content, trip(passengers={"Senior": 1, "baby": 1, "infant": 1})).passengers["senior"].count == 1
    with pytest.raises(InvalidRequest, match=r"passengers\.infant"):
        price(content, trip(passengers={"senior": 1, "baby": 2, "infant": 1}))


def test_lines_name_their_direction_passengers_and_tax():
    taxes = "code,basis,rate,on,included\nVat,percent,20,extras,yes\nXF,per_flight,4,,\n"
    content = content_of(fares=ONE_FARE, passengers=SENIOR, taxes=taxes, extras="code,amount\nbag,12\n")
    result = price(content, trip({"extras": [{"code": "Bag"}]}, passengers={"adult": 1, "senior": 2}))
    party = {"adult": 1, "senior": 2}
    assert [(line.code, line.amount, line.direction, line.passengers, line.tax_code) for line in result.lines] == [
        ("fare", 30000, "outbound", party, None),
        ("extra", 1200, "outbound", None, None),
        ("included_tax", 0, "outbound", party, "Vat"),
        ("tax", 1200, "outbound", party, "XF"),
        ("included_tax", 0, "outbound", None, "Vat"),
    ]
    assert (result.included_taxes, to_builtins(result.passengers["senior"])) == (5201, {"count": 2, "each": 10400})


def test_a_round_trip_to_the_same_place_on_one_day_has_a_line_each_way():
    content = content_of(fares=HEADER + "TOUR,Pier,Pier,10\n")
    tour = trip({"origin": "Pier", "destination": "Pier", "departs": "2027-03-10T09:00"}, "2027-03-10T15:00")
    assert [line.amount for line in price(content, tour).lines] == [1000, 1000]


def test_why_not_cheaper_goes_by_what_the_party_would_pay():
    content = content_of(
        fares="fare_basis,origin,destination,amount,rule\nY,MIA,LGA,100,\nFAM,MIA,LGA,120,family\nQ,MIA,LGA,90,fuel\n",
        rules="rule,child_percent,round_trip_only\nfamily,25,yes\nfuel,,yes\n",
        surcharges="name,amount,rule\nFuel,15,fuel\n",
    )
    assert [fare.fare_basis for fare in price(content, trip(passengers={"adult": 1, "child": 3})).rejected] == ["FAM"]


def test_only_the_nearest_rejected_fares_are_listed_with_a_count():
    ladder = "".join(f"F{amount},MIA,LGA,{amount},return\n" for amount in range(1, 500))
    content = content_of(
        fares=f"fare_basis,origin,destination,amount,rule\n{ladder}Y,MIA,LGA,500,\n", rules="rule,rt only\nreturn,yes\n"
    )
    result = price(content, trip())
    assert [fare.fare_basis for fare in result.rejected] == ["F495", "F496", "F497", "F498", "F499"]
    assert result.rejected_count == 499
    with pytest.raises(Refusal, match=r"F5 is .* And 495 more\.$") as refused:
        price(content, trip(refundable=True))
    assert (len(refused.value.extra["rejected"]), refused.value.extra["rejected_count"]) == (5, 500)


def test_an_exemption_need_not_repeat_the_caps_and_does_not_lift_them():
    taxes = "code,airports,basis,rate,max_per_direction,max_per_ticket\nXF,,per_flight,5,9,15\nXF,MIA,per_flight,0,,\n"
    content, via = content_of(fares=ONE_FARE, taxes=taxes), {"via": ["ATL", "ORD"]}
    assert price(content, trip(via)).taxes == 900
    assert price(content, trip(via, via | {"departs": "2027-03-17"})).taxes == 1500


def test_a_tax_holds_from_its_first_day_to_its_last_however_often_the_route_is_asked():
    taxes = "code,first_day,last_day,basis,rate\nA,,,per_direction,1\nA,2027-03-10,2027-03-11,per_direction,2\n"
    tariff = FARES.part(Loader).load(content := content_of(fares=ONE_FARE, taxes=taxes))
    days = (9, 10, 11, 12, 10)
    assert [price(content, trip(f"2027-03-{day:02}"), tariff).taxes for day in days] == [100, 200, 200, 100, 200]
