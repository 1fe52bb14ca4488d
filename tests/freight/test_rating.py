"""What each line says, what each refusal says, and the edges of the arithmetic."""

from pathlib import Path

import pytest

from freight.calculator.places import PlaceIndex, Routes, ZoneIndex
from tests.freight.support import FLAT_LANE, FREIGHT, LANES, Tariff, shipment

CLASS_LANES = "origin,destination,class,minimum,0,500,1000\n276,326,70,50,50,48,38\n276,326,150,60,104,96,75\n"
MIXED = [{"weight": 600, "class": "70"}, {"weight": 300, "class": 150}]


def test_an_item_with_a_class_may_have_zeros_for_dimensions(api):
    api.publish("freight", "acme", {"lanes": "origin,destination,minimum,0\n276,326,0,10"})
    item = {"weight": 100, "class": "70", "length": 48, "width": 0}
    assert api.quote("freight", book="acme", origin="276", destination="326", items=[item])["result"]["total"] == 1000


def test_the_worked_example_of_the_manual():
    tariff = Tariff(
        **{path.stem: path.read_text() for path in (Path(FREIGHT.app.path, "examples") / "demo").glob("*.csv")}
    )
    items = [{"weight": 600, "class": "70"}, {"weight": 300.5, "pieces": 2, "length": 48, "width": 40, "height": 30}]
    request = shipment(items=items, customer="acme", accessorials=["liftgate"], diesel_price="3.867")
    manual = (Path(FREIGHT.app.path).parent / "docs" / "freight.md").read_text()
    for label, amount, source in tariff.lines(request):
        assert f"| {label} | {amount} | `{source}` |" in manual
    assert f"| **Total** | **{tariff.rate(request).total}** |" in manual


def test_mixed_classes_name_the_row_of_each_item_and_of_the_deficit():
    assert Tariff(lanes=CLASS_LANES).lines(shipment(items=MIXED)) == [
        ("600 lb of class 70 at 38.00/cwt", 22800, "lanes:276/326/70"),
        ("300 lb of class 150 at 75.00/cwt", 22500, "lanes:276/326/150"),
        ("900 lb billed as 1,000 lb, which is 85.00 cheaper", 3800, "lanes:276/326/70"),
    ]


def test_both_minimums_and_the_discount_have_their_own_lines():
    tariff = Tariff(lanes=LANES, discounts="customer,percent,absolute_minimum\nAcme,50,60\n")
    assert tariff.lines(shipment(customer="  ACME ")) == [
        ("100 lb at 42.00/cwt", 4200, "lanes:276/326"),
        ("Raised to the lane's minimum of 90.00", 4800, "lanes:276/326"),
        ("50% discount for Acme", -4500, "discounts:acme/*/*/0"),
        ("Raised to the absolute minimum of 60.00", 1500, "discounts:acme/*/*/0"),
    ]


def test_a_shipment_lighter_than_the_first_break_says_so():
    lines = Tariff(lanes="origin,destination,minimum,7000\n276,326,0,8.5\n").lines(shipment())
    assert lines[1] == (
        "100 lb billed as 7,000 lb, the cheapest break, as the lane has none this light",
        58650,
        "lanes:276/326",
    )


@pytest.mark.parametrize(("rounding", "alone", "split"), [("up", 5001, 5002), ("nearest", 5000, 5000)])
def test_one_item_is_rounded_once_and_several_each(rounding, alone, split):
    lanes = "origin,destination,minimum,0,500\n276,326,0,99,10.0001\n"
    tariff = Tariff(lanes=lanes, settings=f"setting,value\nrounding,{rounding}\n")
    assert tariff.rate(shipment(400)).total == alone
    assert tariff.rate(shipment(items=[{"weight": 250}, {"weight": 250}])).total == split


@pytest.mark.parametrize(("currency", "total", "shown"), [("JPY", 5334, "4336.5"), ("KWD", 5333895, "4336.500")])
def test_charges_come_to_the_minor_unit_of_the_currency(currency, total, shown):
    tariff = Tariff(
        lanes="origin,destination,minimum,0\n*,*,0,4336.5\n", settings=f"setting,value\ncurrency,{currency}\n"
    )
    assert tariff.lines(shipment(123)) == [(f"123 lb at {shown}/cwt", total, "lanes:*/*")]


@pytest.mark.parametrize(("weight", "label"), [(6, "125, at 6.00"), ("5.9999", "175, at 5.99"), (0, "400, at 0.00")])
def test_density_includes_its_lower_bound_and_uses_the_weight_as_given(weight, label):
    cube = {"weight": weight, "length": 12, "width": 12, "height": 12}
    assert Tariff(lanes=FLAT_LANE).lines(shipment(items=[cube]))[0][0] == f"Item 1 is class {label} lb per cubic foot"


def test_a_wider_lane_rates_what_the_narrower_lacks_a_class_for():
    tariff = Tariff(lanes=CLASS_LANES + "*,*,,0,200,200,200\n")
    assert {line[2] for line in tariff.lines(shipment(items=[*MIXED, {"weight": 1, "class": 77}]))} == {"lanes:*/*"}


@pytest.mark.parametrize(
    ("origin", "lane"),
    [
        ("27606", "27606"),
        ("27607-1234", "27600-27649"),
        ("27650", "276"),
        ("276", "276"),
        ("301", "30000-30199"),
        ("302", "*"),
        ("401", "south"),
        ("50150", "south"),
        ("501", "*"),
        ("m5v2t6", "M5V 2T6"),
        ("M5V 3A1", "M5V"),
        ("m4w", "M4A-M6Z"),
        ("K1A 0B1", "south"),
    ],
)
def test_a_place_fits_if_it_holds_all_that_the_request_names(origin, lane):
    places = ["27606", "27600-27649", "276", "30000-30199", "30200-30250", "South", "m5v2t6", "M5V", "M4A-M6Z", "*"]
    lanes = "origin,destination,minimum,0\n" + "".join(f"{place},*,0,1\n" for place in places)
    zones = "zone,places\nSouth,40100-40149; Inner\nInner,40150-40199; 50150; K1A; south\n"
    assert Tariff(lanes=lanes, zones=zones).lines(shipment(origin=origin))[0][2] == f"lanes:{lane}/*"


def test_the_destination_decides_between_origins_that_are_equally_specific():
    lanes = "origin,destination,minimum,0\n270-279,*,0,1\n275-289,326,0,2\n260-277,320-329,0,3\n"
    assert Tariff(lanes=lanes).rate(shipment()).total == 200


def test_accessorials_show_their_working_and_fuel_its_base():
    accessorials = (
        "code,name,basis,rate,minimum,maximum,fuel,places\nlift,Liftgate,per_cwt,8.5,95,,,\n"
        "noon,,percent,25,,20,yes,\nsort,Sorting,per_piece,1.25,,,,\nfar,Remote,flat,45,,,,276; 326\n"
    )
    steps = "setting,value\nfuel_step_price,0.05\nfuel_step_percent,0.5\n"
    tariff = Tariff(lanes=FLAT_LANE, accessorials=accessorials, fuel="from_price,percent\n3,20\n", settings=steps)
    assert [
        line[:2] for line in tariff.lines(shipment(accessorials=["LIFT", "lift", "noon", "sort"], diesel_price=3.1))
    ] == [
        ("100 lb at 100.00/cwt", 10000),
        ("Liftgate: 100 lb at 8.50/cwt, raised to its minimum", 9500),
        ("noon: 25% of 100.00, held to its maximum", 2000),
        ("Sorting: 1 piece at 1.25", 125),
        ("Remote at 27606", 4500),
        ("Fuel: 21% of 120.00, with diesel at 3.100, 2 steps above 3.00", 2520),
    ]
    assert tariff.rate(shipment(diesel_price="3.04" + "9" * 28)).fuel == 2000


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"origin": "90210"}, "no_lane", "None leaves 90210"),
        ({"destination": "90210"}, "no_lane", "none of them reaches 90210"),
        ({"origin": "326", "destination": "276"}, "no_lane", "lanes run one way"),
        ({"items": [*MIXED, {"weight": 1, "class": "92"}]}, "no_rate", "class 92.5 (item 3), only for 70, 150"),
        ({}, "no_rate", "Item 1 needs a class or its dimensions"),
        ({"items": [{"weight": 999.5}, {"weight": 0}]}, "too_heavy", "1,001 lb"),
        ({"items": MIXED, "accessorials": ["liftgat"]}, "unknown_accessorial", "Did you mean 'liftgate'?"),
    ],
)
def test_a_refusal_says_what_is_missing(fields, code, words):
    accessorials, heaviest = "code,basis,rate\nliftgate,flat,5\n", "setting,value\nmaximum_weight,1000\n"
    refused, detail = Tariff(lanes=CLASS_LANES, accessorials=accessorials, settings=heaviest).refusal(
        shipment(**fields)
    )
    assert (refused, words in detail) == (code, True), detail


def test_a_refusal_tells_nothing_of_other_customers():
    tariff = Tariff(lanes=FLAT_LANE, accessorials="code,customer,basis,rate\nvault,Globex,flat,5\nlift,Acme,flat,5\n")
    for fields in ({"customer": "Globe"}, {"customer": "acme", "accessorials": ["vaul"]}, {"accessorials": ["x"]}):
        detail = tariff.refusal(shipment(**fields))[1].lower()
        assert "globex" not in detail
        assert "vault" not in detail


def test_a_linehaul_past_the_limit_is_refused_even_if_all_of_it_is_discounted():
    tariff = Tariff(lanes="origin,destination,minimum,0\n*,*,0,999999999\n", discounts="percent\n100\n")
    assert tariff.refusal(shipment(10**9))[0] == "amount_too_large"


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        *(
            ({"origin": text}, "origin")
            for text in ("2134", "2760", "27606-12", "٢٧٦٠٦", "*", "270-289", "", "M5\u212a", "\0")
        ),
        *(
            ({"weight": bad}, "items[0].weight")
            for bad in ("NaN", "sNaN", "1e999999", "1e-999999", "0e999999", True, -0.1)
        ),
        *(({"items": [{"weight": 1, "class": bad}]}, "items[0].class") for bad in ("71", "sNaN", "seventy", 0)),
        ({"items": [{"weight": 1, "length": 48}]}, "items[0].width"),
        ({"items": [{"weight": 1, "length": 48, "width": 40, "height": 0}]}, "items[0].height"),
        ({"items": [{"weight": 1, "length": "sNaN", "width": 40, "height": 1}]}, "items[0].length"),
        ({"items": [{"weight": 1, "pieces": 0}]}, "items[0].pieces"),
        ({"items": [{"weight": 1, "freight_class": "70"}]}, "items[0].freight_class"),
        ({"diesel_price": "-1"}, "diesel_price"),
        ({"customer": "a\0"}, "customer"),
    ],
)
def test_a_bad_request_names_its_field(fields, field):
    code, detail = Tariff(lanes=FLAT_LANE).refusal(shipment(**fields))
    assert (code, detail.partition(":")[0]) == ("invalid_request", field)


@pytest.mark.parametrize("hub_is_origin", [True, False])
def test_a_look_up_visits_few_places_when_each_hub_draws_its_own_ranges(hub_is_origin, monkeypatch):
    routes, visits, fitting = Routes(), [], PlaceIndex.fitting
    for hub in range(100, 400):
        for ring in range(3):
            ends = str(hub), f"{ring * 30_000 + hub:05}-{ring * 30_000 + 29_000:05}"
            start, end = ends if hub_is_origin else ends[::-1]
            routes.leaving(start)[end] = None
    monkeypatch.setattr(PlaceIndex, "fitting", lambda *given: visits.append(given) or fitting(*given))
    (found,) = routes.between(*("27606", "40000")[:: 1 if hub_is_origin else -1], ZoneIndex({}))
    assert set(found[2:4]) == {"276", "30276-59000"}
    assert len(visits) <= 3
