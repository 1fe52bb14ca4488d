"""Metric books and places outside North America: in tables, requests, files to rate and shop."""

import csv
import io
from contextlib import suppress

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from rating.books import drafts, publication
from rating.books.content import Content
from rating.books.models import Version
from rating.books.review import review_draft
from rating.core.callers import COMMAND_LINE
from rating.core.problems import Problem
from rating.sheets.writer import Output, write_sheet
from tests.freight.support import FLAT_LANE, FREIGHT, Tariff, shipment
from tests.support import refused

METRIC = "setting,value\ncurrency,EUR\nunits,metric\ncountry,DE\n"
BRITISH = METRIC.replace("DE", "GB")


def to(*places):
    """Lanes that cost 1, 2, 3 and so on for 100 kg."""
    return "origin,destination,minimum,0\n" + "".join(f"*,{place},0,{n}\n" for n, place in enumerate(places, 1))


def winner(tariff, code):
    return tariff.rate(shipment(origin="DE:10115", destination=code)).lines[0].source.removeprefix("lanes:*/")


def test_the_longer_prefix_wins_then_a_single_one_then_a_zone_and_a_country():
    places = ("80331", "802-804", "80", "80 to 89", "8", "Nord", "DE:*", "nl:1012 ab", "PL:00-950", "US:2134", "*")
    tariff = Tariff(settings=METRIC, lanes=to(*places), zones='zone,places\nNord,"2, DK:*"\n')
    codes = (
        "80331",
        "80332",
        "80999",
        "81000",
        "20095",
        "DK:1050",
        "01067",
        "NL:1012AB",
        "pl:00950",
        "US:02134",
        "AT:80",
    )
    assert [winner(tariff, code) for code in codes] == [
        *("80331", "802-804", "80", "80-89", "nord", "nord", "de:*", "nl:1012ab", "pl:00950", "us:02134", "*")
    ]


def test_a_prefix_fits_the_ranges_and_zones_that_hold_all_of_its_codes():
    lanes = to("80-89", "Nord", "NL:1000-1099", "70-78", "*")
    tariff = Tariff(settings=METRIC, lanes=lanes, zones='zone,places\nNord,"200-204, 205-209"\n')
    assert [winner(tariff, code) for code in ("8", "20", "NL:10", "NL:1099 ZZ", "NL:11", "7", "2")] == [
        *("80-89", "nord", "nl:1000-1099", "nl:1000-1099", "*", "*", "*")
    ]


def test_a_north_american_book_can_name_other_countries():
    tariff = Tariff(lanes=to("MX:64", "MX:*", "CA:*", "US:*", "US:640"))
    assert [winner(tariff, code) for code in ("MX:64000", "MX:01000", "m5v 2t6", "27606", "64000", "US:64000")] == [
        *("mx:64", "mx:*", "ca:*", "us:*", "us:640", "us:640")
    ]


def test_a_british_district_holds_its_lettered_parts_and_a_zone_comes_before_an_area():
    zones = 'zone,places\nNE,"TS, DH"\nM,"M, SK"\n'
    tariff = Tariff(settings=BRITISH, zones=zones, lanes=to("SW1", "SW1A", "sw1a1aa", "NE", "GB:NE", "M", "W1A", "*"))
    codes = ("SW1A 1AA", "SW1A 2AA", "SW1E 5JL", "SW10 0AA", "TS1 1AA", "NE1 1AA", "SK1 1AA", "M1 1AE", "UK:W1A 0AX")
    assert [winner(tariff, code) for code in codes] == ["sw1a 1aa", "sw1a", "sw1", "*", "ne", "gb:ne", "m", "m", "W1A"]


@pytest.mark.parametrize(
    ("places", "words"),
    [
        (("89-80",), "is not a place in DE"),
        (("8-89",), "is not a place in DE"),
        (("Zone 1",), "no such zone"),
        (("XX:80",), "no such zone"),
        (("80", "DE:80"), "with and without the country"),
        (("80-85", "DE:84-89"), "equally specific"),
    ],
)
def test_a_place_that_is_none_or_is_there_twice_is_a_fault(places, words):
    assert words in " ".join(Tariff(settings=METRIC, lanes=to(*places)).faults)


@pytest.mark.parametrize(
    ("settings", "code"), [(METRIC, "M5V 2T6"), (METRIC, "D-80331"), (BRITISH, "80331"), (METRIC, "CA:902")]
)
def test_a_code_that_its_country_cannot_have_is_a_bad_request(settings, code):
    problem, detail = Tariff(settings=settings, lanes=FLAT_LANE).refusal(shipment(origin=code))
    assert (problem, detail.partition(":")[0]) == ("invalid_request", "origin")


def test_measures_are_converted_exactly_before_they_are_rounded():
    imperial, metric = Tariff(lanes=FLAT_LANE), Tariff(settings=METRIC, lanes=FLAT_LANE)
    assert [imperial.rate(shipment(kg, units="metric")).rated_weight for kg in ("45.359237", "45.359238")] == [100, 101]
    assert metric.lines(shipment(1000, units="imperial"))[0][:2] == ("454 kg at 100.00/100 kg", 45400)


def test_a_metric_book_starts_with_no_density_rows_and_stays_metric(api):
    done = api.publish("freight", "a", {"settings": METRIC, "lanes": FLAT_LANE})
    assert (done["removed"], "density" in Version.objects.get().row_sets) == (0, False)
    own = Tariff(settings=METRIC, lanes=FLAT_LANE, density="from_density,class\n0,400\n100,70\n")
    assert list(own.content.rows("density")) == ["0", "100"]
    assert (
        refused(api.import_book("freight", "a", {"settings": "setting,value\nunits,imperial\n"}))[1] == "invalid_book"
    )
    api.publish("freight", "a", {"settings": "setting,value\ncountry,DE\n"}, replace="true")
    assert "100 kg" in api.quote("freight", **shipment(book="a"))["result"]["lines"][0]["label"]


@pytest.mark.parametrize(
    ("settings", "header", "is_read"),
    [
        (METRIC, "500 kg", True),
        (METRIC, "500 (EUR/100 kg)", True),
        (METRIC, "500 lbs", False),
        (METRIC, "500 (EUR/kg)", False),
        (METRIC + "rate_per,1\n", "500 (EUR/kg)", True),
        (METRIC + "rate_per,1\n", "500 (EUR/100 kg)", False),
        ("setting,value\n", "500 kg", False),
    ],
)
def test_a_breaks_header_must_be_in_the_books_units(settings, header, is_read):
    tariff = Tariff(settings=settings, lanes=f"origin,destination,minimum,0,{header}\n*,*,0,20,10\n")
    assert (not tariff.faults and tariff.content.rows("lanes")["*/*"].breaks == "0:20 500:10") == is_read
    assert is_read or tariff.faults


def test_shop_offers_a_metric_book_only_to_a_request_that_gives_units(api):
    def answer(**fields):
        found = api.post("freight/shop/", shipment(**fields)).json()
        return [quote["book"] for quote in found["quotes"]], [each["reason"] for each in found["unavailable"]]

    api.publish("freight", "us", {"lanes": FLAT_LANE})
    api.publish("freight", "uk", {"settings": BRITISH, "lanes": FLAT_LANE})
    assert answer() == (["us"], [])
    assert answer(origin="B1 1AA", destination="M1 1AE", units="metric") == (["uk"], ["invalid_request"])
    assert answer(origin="US:27606", destination="GB:M1 1AE", units="imperial") == (["uk", "us"], [])
    assert refused(api.post("freight/shop/", shipment(origin="2134"))) == (400, "invalid_request")


@pytest.fixture
def rate(api, tmp_path):
    files = {
        "settings": METRIC + "weight_per_length,1000\n",
        "lanes": to("0", "1", "NL:*"),
        "pallets": "origin,destination,from_pallets,per_pallet\n*,*,1,70\n",
        "accessorials": "code,basis,rate\nwait,per_unit,0.5\ntoll,given,\nlift,flat,9\n",
    }
    api.publish("freight", "a", files)

    def run(content, name="in.csv"):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        with suppress(SystemExit):
            call_command("rate", "freight", "a", path, output=tmp_path / "out.csv", stdout=io.StringIO())
        text = (tmp_path / "out.csv").read_text(encoding="utf-8-sig")
        return [row["error"] or row["total"] for row in csv.DictReader(io.StringIO(text), delimiter=text[2])]

    return run


def test_a_file_to_rate_has_every_new_field(rate):
    assert rate(
        "at;origin;destination;Weight (kg);packaging;stackable;length;width;LDM;accessorials;given_quantities;"
        "given_amounts;class\n"
        "2026-01-05;80331;01067;100 kg;;;;;;;;;\n"
        "2026-01-05;80331;NL:1012 AB;100;Pallet;;;;;;;;\n"
        "2026-01-05;80331;10115;100;;no;120 cm;80;;;;;70\n"
        "2026-01-05;80331;10115;100;;;;;1,5;lift, wait;wait=7,5;toll=-1,25;\n"
    ) == ["1,00", "70,00", "8,00", "41,50"]
    assert rate("at,origin,destination,weight,units\n2026-01-05,80331,01067,1000,imperial\n") == ["4.54"]


def test_a_file_to_rate_in_other_units_is_refused(rate):
    for header in ("weight (lb)", "lbs", "weight,length (in)", "weight,linear feet"):
        with pytest.raises(CommandError, match="names a unit"):
            rate(f"at,origin,destination,{header}\n2026-01-05,80331,01067,100{',5' * header.count(',')}\n")


def test_a_number_that_is_too_short_for_its_country_is_refused_in_a_file_to_rate(rate):
    rows = [["2026-01-05", 80331, code, 100] for code in (1067, 10, "01067", "DE:1067", 10115)]
    write_sheet(file := io.BytesIO(), Output("bills", ["at", "origin", "destination", "weight"], rows), "xlsx")
    first, second, *rest = rate(file.getvalue(), "in.xlsx")
    assert ("too short for DE" in first, "too short for DE" in second, rest) == (True, True, ["1.00", "2.00", "2.00"])
    assert "Write 01067" in rate("at,origin,destination,weight\n2026-01-05,80331,1067,100\n")[0]


def set_up(admin, draft, **settings):
    form = admin.get(url := f"/admin/versions/{draft.pk}/settings/").context["form"]
    admin.post(url, {name: form[name].value() or "" for name in form.fields} | settings)
    draft.refresh_from_db()
    return Content.of(draft)


def add_lane(admin, draft, origin):
    lane = {"origin": origin, "destination": "*", "minimum": "0", "weight": "0", "breaks_0": "20"}
    admin.post(f"/admin/freight/lane/row/?version={draft.pk}", lane)


def test_places_that_got_us_zeros_before_the_country_was_set_stop_the_publishing(staff):
    draft, admin = drafts.start_draft(drafts.new_book(FREIGHT, "a"), COMMAND_LINE), staff("admin")
    for origin in ("80", "20-22", "1010", "10115"):
        add_lane(admin, draft, origin)
    set_up(admin, draft, country="DE")
    review = review_draft(draft, timezone.now())
    assert ["leading zeros of 01010, 020-022, 080." in str(finding) for finding in review.findings] == [True]
    with pytest.raises(Problem):
        publication.publish(review, COMMAND_LINE, accept_warnings=False)


@pytest.mark.parametrize("country", ["none", "US"])
def test_a_place_keeps_its_country_when_the_book_is_given_another(country):
    before = Tariff(
        settings=f"setting,value\ncountry,{country}\n",
        lanes=to("US:276", "ca:m5v", "South", "*"),
        zones="zone,places\nSouth,US:320-349\n",
    )
    after = Tariff(before, settings="setting,value\ncountry,DE\n")
    for tariff in (before, after):
        assert [winner(tariff, code) for code in ("US:27606", "CA:M5V 2T6", "US:32606", "DE:27606", "DE:32606")] == [
            *("us:276", "ca:m5v", "south", "*", "*")
        ]


def test_a_north_american_lane_cannot_be_written_with_and_without_its_country():
    assert "with and without" in " ".join(Tariff(Tariff(lanes=to("US:276")), lanes=to("276")).faults)
    assert "with and without" in " ".join(Tariff(lanes=to("M5V", "CA:M5V")).faults)


def test_zeros_that_were_imported_with_their_country_are_not_doubted():
    assert Tariff(settings=METRIC, lanes=to("010", "01067")).warnings == []
    american = Tariff(lanes=FLAT_LANE, zones='zone,places\nSouth,"80, 90"\n')
    assert "zeros of 080, 090." in " ".join(Tariff(american, settings="setting,value\ncountry,DE\n").warnings)


def test_a_metric_density_can_reach_the_thousands():
    density = 'from_density,class\n0,400\n352.5,70\n"1,000",50\n'
    assert set(Tariff(settings=METRIC, lanes=FLAT_LANE, density=density).content.rows("density")) == {
        "0",
        "352.5",
        "1000",
    }
    assert Tariff(lanes=FLAT_LANE, density="from_density,class\n1000,50\n").faults


def test_a_book_that_is_made_metric_in_the_admin_loses_the_starting_density_rows(staff):
    draft = drafts.start_draft(drafts.new_book(FREIGHT, "a"), COMMAND_LINE)
    admin, url = staff("admin"), f"/admin/versions/{draft.pk}/settings/"
    sizes = [
        set_up(admin, draft, units=units, country="de").size("density") for units in ("metric", "imperial", "metric")
    ]
    assert sizes == [0, 13, 0]
    add_lane(admin, draft, "80")
    draft.refresh_from_db()
    draft.reason = "Opening rates."
    review = review_draft(draft, timezone.now())
    assert [str(finding) for finding in review.findings] == []
    publication.publish(review, COMMAND_LINE, accept_warnings=False)
    content = Content.of(draft)
    assert (list(content.rows("lanes")), content.size("density"), content.settings.trailer_width) == (["80/*"], 0, 240)
    assert admin.get(url).context["form"].fields["units"].disabled
