import pytest

from tests.fares.support import LADDER, ONE_FARE

HEADER = "fare_basis,origin,destination,amount,both_ways\n"
SETTINGS = "setting,value\ncurrency,USD\ntime_zone,UTC\nplaces,airports\n"


def places(reply, code):
    assert reply.json().get("code") == code, reply.json()
    return [(error["table"], error["row"], error["column"]) for error in reply.json()["errors"]]


@pytest.mark.parametrize(
    ("table", "text", "row", "column"),
    [
        ("rules", "rule,min_stay,max_stay\nr,8d,7d", 2, "min_stay"),
        ("rules", "rule,min_stay,max_stay\nr,32d,1m", 2, "min_stay"),
        ("rules", "rule,min_stay,max_stay\nr,sunday,0d", 2, "min_stay"),
        ("rules", "rule,first_travel_day,last_travel_day\nr,2027-02-02,2027-02-01", 2, "last_travel_day"),
        ("rules", "rule,first_sale_day,last_sale_day\nr,2027-02-02,2027-02-01", 2, "last_sale_day"),
        ("rules", "rule,first_sale_day,advance_days,last_travel_day\nr,2027-02-01,8,2027-02-08", 2, "last_travel_day"),
        ("rules", "rule,days,first_travel_day,last_travel_day\nr,Sun,2027-02-01,2027-02-06", 2, "days"),
        ("rules", "rule,season_from\nr,Oct 1", 2, "season_to"),
        ("rules", "rule,child_percent\nr,101", 2, "child_percent"),
        ("surcharges", "name,amount,percent\nPeak,10,5", 2, "amount"),
        ("surcharges", "name,days\nPeak,67", 2, "amount"),
        ("surcharges", "name,amount,first_day,last_day\nPeak,1,2027-02-02,2027-02-01", 2, "last_day"),
        ("surcharges", "name,amount,rule\nPeak,10,savre", 2, "rule"),
        ("taxes", "code,airports,basis,rate\nXF,MIA LGA,per_flight,4\nxf,ATL;lga,per_flight,3", 3, "airports"),
        ("taxes", "code,airports,basis,rate\nXF,,per_flight,4\nXF,MIA,per_direction,3", 3, "basis"),
        (
            "taxes",
            "code,airports,basis,rate,max_per_ticket\nXF,,per_flight,4,9\nXF,MIA,per_flight,3,",
            3,
            "max_per_ticket",
        ),
        ("taxes", "code,basis,rate\nXF,per_flight,4\nＸＦ,per_flight,3", 3, "rate"),
        ("taxes", "code,basis,rate\nXF,per_flight,4.505", 2, "rate"),
        ("taxes", "code,basis,rate\nXF,per_flight,4.5%", 2, "rate"),
        ("taxes", "code,basis,rate\nUS,percent,750", 2, "rate"),
        ("taxes", "code,basis,rate\nUS,percent,0.075", 2, "rate"),
        ("taxes", "code,airports,basis,rate\nXF,MIA; *,per_flight,4", 2, "airports"),
        ("surcharges", "name,origin,amount\nPeak,,5\nPeak,*,6", 3, "amount"),
        ("fares", HEADER + "Y,*,MIA,90,no", 2, "origin"),
        ("fares", LADDER, 3, "rule"),
        ("fares", HEADER + "Y,LGA,MIA,90,no\ny,mia,lga,100,yes", 3, "both_ways"),
        ("settings", "setting,value\nfare_rounding,0", 2, "value"),
        ("settings", "setting,value\nfare_rounding,0.005", 2, "value"),
    ],
)
def test_a_book_that_cannot_be_right_is_refused_at_its_cell(api, table, text, row, column):
    reply = api.import_book("fares", "air", {"fares": ONE_FARE, table: text})
    assert places(reply, "invalid_book") == [(table, row, column)]


def test_conditions_that_can_only_just_hold_are_published(api):
    rules = (
        "rule,min_stay,max_stay,first_sale_day,advance_days,last_travel_day\n"
        "a,7d,7d,,,\nb,31d,1m,,,\nc,sunday,1d,,,\nd,,,2027-02-01,7,2027-02-08\n"
    )
    assert api.publish("fares", "air", {"fares": ONE_FARE + "TOUR,MIA,MIA,50,yes\n", "rules": rules})["version"] == 1


def test_a_change_is_checked_against_the_rows_that_it_leaves_alone(api):
    taxes = "code,airports,basis,rate\nXF,MIA,per_flight,4\n"
    api.publish("fares", "air", {"fares": LADDER, "rules": "rule\nSaver\n", "taxes": taxes})
    reverse = api.import_book("fares", "air", {"fares": HEADER + "Y,LGA,MIA,90,no\n"})
    assert places(reverse, "invalid_book") == [("fares", 2, "both_ways")]
    overlap = api.import_book("fares", "air", {"taxes": taxes.replace("MIA", "ATL MIA")})
    assert places(overlap, "invalid_book") == [("taxes", 2, "airports")]
    renamed = api.import_book("fares", "air", {"rules": "rule\nSavers\n"}, replace="true").json()["errors"]
    assert [(error["key"], error["detail"]) for error in renamed] == [
        ("Q/MIA/LGA", "There is no rule 'saver'. Did you mean 'Savers'?")
    ]


def test_doubtful_places_and_free_fares_are_warned_about_once(api):
    files = {
        "settings": SETTINGS,
        "fares": HEADER + "A,MIA,QQQ,90,no\nB,MIA,QQQ,100,no\nCAR,Gull Island,MIA,0,no\n",
        "surcharges": "name,origin,amount\nPeak,gull island,5\nPeak,Gul Island,5\n",
        "taxes": "code,airports,basis,rate\nXF,ATL QQZ,per_flight,4\n",
    }
    assert sorted(places(api.import_book("fares", "air", files, accept_warnings="false"), "warnings")) == [
        ("fares", 2, "destination"),
        ("fares", 4, "amount"),
        ("surcharges", 3, "origin"),
        ("taxes", 2, "airports"),
    ]
    api.publish("fares", "air", files)
    later = api.publish("fares", "air", {"fares": HEADER + "A,MIA,QQQ,95,no\n"}, accept_warnings="false")
    assert (later["version"], later["warnings"]) == (2, [])
