import pytest

from freight.calculator import places
from rating.books.content import Content
from tests.freight.support import FLAT_LANE, LANES, Tariff

HEAD = "origin,destination,class,minimum,0,500\n"


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"lanes": HEAD + "276,326,70,0,5,4\n276,326,,0,5,\n"}, "All rows of a lane need the same breaks"),
        ({"lanes": HEAD + "276,326,,0,,\n"}, "row 2, column breaks"),
        ({"lanes": HEAD + "276,326,71,0,5,4\n"}, "'71' is not a freight class"),
        ({"lanes": HEAD + "276,326,77,0,5,4\n276,326,77.5,0,6,4\n"}, "row 3"),
        ({"lanes": HEAD + "Est,326,,0,5,4\n", "zones": "zone,places\nEast,276\n"}, "Did you mean 'East'?"),
        ({"lanes": HEAD + "270-279,326,,0,5,4\n279-289,326,70,0,5,4\n"}, "row 3: 279-289/326/70 and 270-279/326 are"),
        ({"discounts": "destination,percent\nNowhere,5\n"}, "discounts, row 2, column destination: 'Nowhere'"),
        ({"discounts": "origin,percent\n270-279,5\n275-289,6\n"}, "equally specific"),
        ({"discounts": "origin,percent\n,5\n*,6\n"}, "row 3"),
        ({"discounts": "percent\n101\n"}, "above the limit of 100"),
        ({"zones": "zone,places\nEast,276; Wets\n"}, "zones, row 2, column places: 'Wets'"),
        ({"zones": "zone,places\n1,276\n"}, "would be read as the place 001"),
        ({"accessorials": "code,basis,rate,places\nfar,flat,5,Alaska\n"}, "'Alaska'"),
        ({"accessorials": "code,basis,rate,minimum,maximum\nlift,flat,5,10,9\n"}, "is below the minimum"),
        ({"accessorials": "code,basis,rate\nlift,flat,5%\n"}, "is a percentage"),
        ({"fak": "from_class,to_class,rated_as\n100,70,70\n"}, "runs backwards"),
        ({"fak": "customer,from_class,to_class,rated_as\nA,50,100,70\na,100,150,85\n"}, "row 3, column from_class"),
        ({"settings": "setting,value\nfuel_step_price,0.05\n"}, "fuel_step_percent is none"),
    ],
)
def test_a_fault_is_refused_with_its_place_and_reason(tables, words):
    (fault,) = Tariff(**{"lanes": FLAT_LANE, **tables}).faults
    assert words in fault


@pytest.mark.parametrize(
    "tables",
    [
        {"lanes": HEAD + "270-279,326,70,0,5,4\n275-289,326,100,0,5,4\n"},
        {"lanes": HEAD + "270-279,326,,0,5,4\n280-289,326,,0,5,4\n275-285,327,,0,5,\n"},
        {"discounts": "customer,origin,from_weight,percent\na,270-279,0,5\nb,275-289,0,6\na,275-289,500,7\n"},
        {"fak": "customer,from_class,to_class,rated_as\na,50,100,70\nb,70,150,85\na,110,150,100\n"},
    ],
)
def test_rows_that_no_shipment_can_confuse_are_accepted(tables):
    tariff = Tariff(**{"lanes": FLAT_LANE, **tables})
    assert (tariff.faults, tariff.warnings) == ([], [])


def test_a_change_to_zones_is_checked_against_the_lanes_that_did_not_change():
    first = Tariff(lanes=HEAD + "A,*,,0,5,4\nB,*,,0,5,4\n", zones="zone,places\nA,276\nB,277\n")
    assert first.faults == []
    assert "equally specific" in Tariff(first, zones="zone,places\nB,277; 27699\n").faults[0]
    assert "'B' is no postal code" in Tariff(first, replace=True, zones="zone,places\nA,276\n").faults[0]


def test_a_row_that_loses_a_break_is_blamed_and_not_its_siblings():
    first = Tariff(lanes=HEAD + "276,326,70,0,5,4\n276,326,100,0,6,5\n")
    (fault,) = Tariff(first, lanes=HEAD + "276,326,100,0,6,\n").faults
    assert fault.startswith("lanes, row 2")
    assert "This one has 0, but 276/326/70 has 0, 500." in fault


def test_a_dearer_heavier_break_is_a_warning_once():
    first = Tariff(lanes=HEAD + "276,326,,90,5,5.01\n")
    assert first.warnings == [
        "lanes, row 2, column 500: The rate from 500 lb, 5.01, is dearer than the lighter break's 5.00."
    ]
    assert Tariff(first, lanes=HEAD + "276,326,,91,5,5.01\n").warnings == []


def test_only_a_new_row_for_everyone_is_a_warning():
    first = Tariff(
        lanes=LANES, discounts="customer,percent\n,50\nacme,60\n", fak="from_class,to_class,rated_as\n50,70,50\n"
    )
    assert [text.partition(":")[0] for text in first.warnings] == [
        "discounts, row 2, column customer",
        "fak, row 2, column customer",
    ]
    assert Tariff(first, discounts="customer,percent\n,51\n").warnings == []


def test_a_new_zone_that_takes_the_name_of_a_place_is_checked_against_the_rows_that_stay():
    settings, zones = "setting,value\ncountry,DE\n", "zone,places\nSüd,70-89\n"
    before = Tariff(lanes=HEAD + "Süd,10,,0,5,4\n2,10,,0,5,4\n", zones=zones, settings=settings)
    assert not before.faults
    assert "equally specific" in Tariff(before, zones="zone,places\n2,80\n").faults[0]


@pytest.mark.parametrize(
    "change",
    [
        {"fuel": "from_price,percent\n0,20\n"},
        {"zones": "zone,places\nNew,200-299\n", "discounts": "customer,origin,percent\nNew,New,5\n"},
    ],
)
def test_lanes_and_zones_that_a_change_does_not_bear_on_are_not_checked_again(monkeypatch, change):
    zones = "zone,places\nEast,100-299\nWest,800-999\n"
    discounts = "customer,origin,percent\nAcme,East,5\nAcme,West,6\n"
    before = Tariff(lanes=HEAD + "East,326,,0,5,4\nWest,326,,0,5,4\n", zones=zones, discounts=discounts)
    scanned, scan = [], Content.scan
    monkeypatch.setattr(Content, "scan", lambda content, table: scanned.append(table) or scan(content, table))
    monkeypatch.setattr(places, "_joined", lambda zone, _: pytest.fail(f"{zone} was worked out."))
    assert not Tariff(before, **change).faults
    assert "lanes" not in scanned
