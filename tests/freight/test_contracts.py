"""Dated terms, contracts and bases, through the API."""

import io
import threading
from datetime import UTC, datetime

import pytest

from rating.books import publication
from rating.books.cache import loaded_rates
from rating.books.content import Content
from rating.books.memory import MEMORY
from rating.books.models import Version
from rating.core.callers import COMMAND_LINE, EVERYTHING
from rating.core.problems import VersionConflict
from rating.history.models import Calculation
from rating.news.emails import Alerts
from rating.pricing.pricer import When
from rating.runs.reports.impact import Comparison, measure
from tests.benchmarks.freight import plain_tariff
from tests.freight.support import FLAT_LANE, FREIGHT, Tariff, shipment
from tests.support import Api, refused

BASE = {
    "lanes": "origin,destination,minimum,0\nEast,326,0,40\n",
    "zones": "zone,places\nEast,270-279\n",
    "class_factors": "class,factor\n70,0.75\n",
}
SERVICES = (
    "code,customer,basis,rate,last_day\nliftgate,,flat,50,\nold,,flat,1,2020-01-01\nlumper,,given,,\n"
    "liftgate,Acme,per_piece,4,\nsecret,Globex,flat,9,\n"
)


def settings(**values):
    return {"settings": "setting,value\n" + "".join(f"{name},{value}\n" for name, value in values.items())}


def version(code, number):
    return Version.objects.get(book__code=code, number=number)


def faults(reply):
    assert refused(reply) == (422, "invalid_book")
    return " ".join(error["detail"] for error in reply.json()["errors"])


def test_a_book_on_a_base_uses_its_zones_for_lanes_and_its_own_for_the_rest(api, staff):
    api.publish("freight", "tariff", BASE)
    own = {"zones": "zone,places\nEast,326\n", "discounts": "destination,percent\nEast,10\n"}
    api.publish("freight", "carrier", own | settings(base="Tariff / 1"))
    api.publish("freight", "tariff", {"class_factors": "class,factor\n70,0.8\n"}, effective="2001-01-01")
    quote = api.quote("freight", **shipment(book="carrier", items=[{"weight": 100, "class": 70}]))
    assert [(line["amount"], line["source"], line.get("base")) for line in quote["result"]["lines"]] == [
        (0, "class_factors:70/0", "tariff/1"),
        (3000, "lanes:east/326", "tariff/1"),
        (-300, "discounts:/*/east/0", None),
    ]
    auditor = staff("auditor")
    links = [line["url"] for line in auditor.get(f"/admin/calculations/{quote['id']}/").context["breakdown"]["lines"]]
    assert [f"version={version('tariff', 1).pk}&" in link for link in links] == [True, True, False]
    assert {auditor.get(link).status_code for link in links} == {200}


def test_a_book_on_a_base_is_warned_that_its_own_factors_are_not_used(api):
    api.publish("freight", "tariff", BASE)
    done = api.publish("freight", "carrier", {"class_factors": "class,factor\n70,2\n"} | settings(base="tariff/1"))
    assert "These factors are not used" in " ".join(done["warnings"])
    quote = api.quote("freight", **shipment(book="carrier", items=[{"weight": 100, "class": 70}]))
    assert quote["result"]["total"] == 3000


def test_books_that_share_a_base_load_it_once_even_at_the_same_time(api, monkeypatch):
    api.publish("freight", "tariff", {"lanes": plain_tariff(200)})
    for code in "ab":
        api.publish("freight", code, settings(base="tariff/1"))
    contents = [Content.of(version(code, 1)).bases["tariff/1"] for code in "ab"]
    rows, built = list(contents[0].scan("lanes")), []
    for content in contents:
        assert content.stored
        monkeypatch.setattr(content, "as_stored", lambda table: rows)

    def slowly(rows):
        threading.Event().wait(0.05)
        built.append(len(rows))

    threads = [threading.Thread(target=content.indexed, args=("lanes", slowly)) for content in contents]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert built == [200]

    first = loaded_rates(version("a", 1))
    held, second = MEMORY.rows, loaded_rates(version("b", 1))
    assert first.general.base.lanes is second.general.base.lanes
    assert MEMORY.rows - held < 200  # A version counts for 100 rows by itself.


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (settings(base="tariff/9"), "does not exist"),
        (settings(base="nobody/1"), "does not exist"),
        (settings(base="tariff"), "is not a base"),
        (settings(base="tariff/2"), "was withdrawn"),
        (settings(base="leaning/1"), "no lanes of its own"),
        (settings(base="tariff/1", currency="CAD"), "is in USD"),
        (settings(base="tariff/1", units="metric"), "has units imperial"),
        (settings(base="tariff/1", country="DE"), "has country none"),
        (settings(base="tariff/1", rate_per=1), "has rate_per 100"),
        (settings(base="tariff/1") | {"lanes": FLAT_LANE}, "takes its lanes from there"),
        ({"lanes": FLAT_LANE, "contracts": "customer,base\nAcme,new/1\n"}, "does not exist"),
    ],
)
def test_a_base_that_does_not_fit_is_refused(api, files, words):
    api.publish("freight", "tariff", BASE)
    api.publish("freight", "leaning", settings(base="tariff/1"))
    api.publish("freight", "tariff", settings(rounding="nearest"), effective="2099-01-01")
    publication.withdraw(version("tariff", 2), COMMAND_LINE, reason="Why")
    assert words in faults(api.import_book("freight", "new", files))
    assert not Version.objects.filter(book__code="new").exists()


def test_a_later_setting_cannot_part_a_book_from_its_contracts_base(api):
    api.publish("freight", "a", {"lanes": FLAT_LANE})
    api.publish("freight", "a", {"contracts": "customer,base\nAcme,a/1\n"})
    assert "has rate_per 100" in faults(api.import_book("freight", "a", settings(rate_per=1000)))


def test_a_scheduled_base_cannot_be_withdrawn_and_replacing_it_is_a_warning(api):
    api.publish("freight", "tariff", BASE, effective="2099-01-01")
    api.publish("freight", "carrier", settings(base="tariff/1"))
    with pytest.raises(VersionConflict, match="base of carrier/1"):
        publication.withdraw(version("tariff", 1), COMMAND_LINE, reason="Why")
    corrected = api.publish("freight", "tariff", {"lanes": BASE["lanes"].replace("40", "41")}, effective="2099-01-01")
    assert "the base of 1 other version" in " ".join(corrected["warnings"])
    assert api.quote("freight", **shipment(book="carrier"))["result"]["total"] == 4000


@pytest.mark.parametrize("publish", ["true", "false"])
@pytest.mark.parametrize("base", ["tariff/1", "nobody/1"])
def test_only_a_key_that_may_read_a_base_can_name_it(api, base, publish):
    api.publish("freight", "tariff", BASE)
    api.publish("freight", "mine", {"lanes": FLAT_LANE, "contracts": "customer,base\nAcme,tariff/1\n"})
    limited = Api(books=["freight/mine"])
    for files in (settings(base=base), {"contracts": f"customer,base\nGlobex,{base}\n"}):
        assert refused(limited.import_book("freight", "mine", files, publish=publish)) == (403, "forbidden")
    limited.publish("freight", "mine", {"contracts": "customer,last_day\nAcme,2099-01-01\n"}, publish=publish)


def test_a_general_increase_says_whom_it_passes_over_and_its_impact_agrees(api, staff):
    api.publish("freight", "a", {"lanes": FLAT_LANE})
    api.publish("freight", "a", {"contracts": "customer,base\nAcme,a/1\nBolt,\n"})
    for customer in ("Acme", "Bolt"):
        api.quote("freight", **shipment(book="a", customer=customer))
    draft = api.publish("freight", "a", {"lanes": FLAT_LANE.replace("100", "110")}, publish="false")["draft"]
    assert "stand on a base: Acme." in staff("editor").get(f"/admin/versions/{draft}/review/").text
    comparison = Comparison(Version.objects.get(pk=draft), version("a", 2), When.AS_MADE, datetime.now(UTC))
    impact = measure(comparison, Calculation.objects.order_by("-id"), io.BytesIO(), lambda *_: None)
    assert (impact.measured["before"], impact.measured["after"]) == (20000, 21000)


def test_shop_gives_general_rates_once_a_contract_has_ended(api):
    files = {"discounts": "customer,percent\nAcme,50\n", "contracts": "customer,last_day\nAcme,2025-12-31\n"}
    api.publish("freight", "a", {"lanes": FLAT_LANE} | files)
    during, after = (
        api.post("freight/shop/", shipment(customer="acme", at=day)).json()["quotes"][0]
        for day in ("2025-12-31", "2026-01-01")
    )
    assert [(each["result"]["total"], each["general_rates"]) for each in (during, after)] == [
        (5000, False),
        (10000, True),
    ]
    assert "only until 31 Dec 2025" in after["notice"]


@pytest.mark.parametrize("fields", [{"diesel_price": 0}, {"accessorials": [{"code": "lumper", "amount": -500}]}])
def test_a_customers_key_cannot_set_its_own_price(api, fields):
    api.publish("freight", "a", {"lanes": FLAT_LANE, "accessorials": SERVICES})
    acme, request = Api(["quote"], customers=["acme"]), shipment(**fields)
    for named in ({}, {"customer": "Acme"}):
        assert refused(acme.post("freight/quotes/", request | named | {"book": "a"})) == (403, "forbidden")
        assert refused(acme.post("freight/shop/", request | named)) == (403, "forbidden")
    batch = acme.post("freight/quotes/batch/", {"requests": [request | {"book": "a"}]}).json()
    assert batch["results"][0]["error"]["status"] == 403
    assert not Calculation.objects.exists()
    assert api.post("freight/quotes/", request | {"book": "a"}).status_code == 201


def test_a_key_lists_the_accessorial_codes_that_it_may_see(api):
    def codes(key, **query):
        reply = key.get("freight/books/a/accessorials/", **query)
        listed = reply.json().get("results")
        return [(each["code"], each["basis"], each["needs"]) for each in listed] if listed else refused(reply)

    api.publish("freight", "a", {"lanes": FLAT_LANE, "accessorials": SERVICES})
    acme, lumper = Api(["quote"], customers=["acme"]), ("lumper", "given", "amount")
    assert codes(api) == [("liftgate", "flat", None), lumper]
    assert codes(acme) == codes(api, customer="ACME") == [("liftgate", "per_piece", None), lumper]
    assert ("old", "flat", None) in codes(api, at="2019-06-01")
    assert codes(acme, customer="Globex") == codes(acme, customer="Nobody") == (403, "forbidden")
    assert codes(api, customer="Nobody") == (422, "unknown_customer")
    assert codes(Api(books=["freight/b"])) == (403, "forbidden")


def test_lines_carry_the_class_the_code_and_the_fuel_percent_as_fields(api):
    files = {"fak": "from_class,to_class,rated_as\n60,100,60\n", "fuel": "from_price,percent\n0,27.8\n"}
    api.publish("freight", "a", {"lanes": FLAT_LANE, "accessorials": SERVICES} | files)
    request = shipment(book="a", items=[{"weight": 100, "class": 70}], accessorials=["LIFTGATE"])
    lines = api.quote("freight", **request)["result"]["lines"]
    assert [{name: line[name] for name in line.keys() - {"code", "label", "amount", "source"}} for line in lines] == [
        {},
        {"rated_class": "60"},
        {"accessorial": "liftgate"},
        {"percent": 27.8},
    ]


def test_a_customer_is_told_when_none_of_its_discounts_fits():
    tariff = Tariff(lanes=FLAT_LANE, discounts="customer,destination,percent\n,*,10\nAcme,326,50\n")
    assert tariff.rate(shipment(customer="acme")).notices == tariff.rate(shipment(destination="902")).notices == []
    assert "general rates" in tariff.rate(shipment(customer="acme", destination="902")).notices[0]


def test_a_capacity_rule_that_lacks_dimensions_is_a_notice_only_if_it_needs_them():
    tariff = Tariff(lanes=FLAT_LANE, capacity="rule,from_length,weight_per_length\nlinear,12,1000\n")
    assert tariff.rate(shipment()).notices == []
    assert "'linear'" in tariff.rate(shipment(items=[{"weight": 100, "stackable": False}])).notices[0]
    assert tariff.rate(shipment(linear_length=12)).total == 1_200_000


def test_importing_the_densest_classes_without_a_date_clears_it():
    def first_days(tariff):
        return {key: str(row.first_day) for key, row in tariff.content.rows("density").items() if row.first_day}

    assert first_days(Tariff(lanes=FLAT_LANE, density="from_density,class\n35,55\n")) == {"50": "2025-07-19"}
    dated = Tariff(lanes=FLAT_LANE, density="from_density,first_day\n35,2026-01-01\n50,\n")
    assert first_days(Tariff(dated, density="from_density,class\n35,60\n")) == {"35": "2026-01-01"}


@pytest.mark.parametrize(
    ("table", "text", "words"),
    [
        ("contracts", "customer,first_day,last_day\nA,2026-02-01,2026-01-31", "is before the first"),
        ("contracts", "customer,fuel_step_price\nA,0.1", "need both"),
        ("fak", "from_class,to_class,rated_as,first_day\n50,70,50,2026-01-01\n60,85,60,2026-01-01", "overlap"),
        ("class_factors", "class,factor\n70,0", "is zero"),
        ("capacity", "rule,tall_from\nx,60", "tall_as"),
        ("pallets", "origin,destination,from_pallets\n*,*,1", "either per_pallet or amount"),
        ("pallets", "origin,destination,from_pallets,per_pallet,amount\n*,*,1,5,5", "either per_pallet or amount"),
        ("pallets", "origin,destination,from_pallets,to_pallets,amount\n*,*,3,2,5", "runs backwards"),
        ("pallets", "origin,destination,from_pallets,amount\nEast,*,1,5", "no such zone"),
        ("accessorials", "code,basis,rate\nx,given,5", "Leave the rate blank"),
        ("accessorials", "code,basis\nx,flat", "needs a rate"),
        ("accessorials", "code,basis,rate,free_units\nx,flat,5,30", "Only the basis per_unit"),
        ("accessorials", "code,basis,rate,minimum\nx,flat,5,-1", "negative bound"),
        ("accessorials", "code,basis,rate,applies_at\nx,flat,5,origin", "which places"),
        ("settings", "setting,value\ncountry,Germany", "ISO code"),
        ("settings", "setting,value\nrate_per,10", "is not one of"),
    ],
)
def test_a_bad_row_is_a_fault(table, text, words):
    assert words in " ".join(Tariff(lanes=FLAT_LANE, **{table: text}).faults)


def test_a_book_may_have_pallets_and_no_lanes():
    tariff = Tariff(pallets="origin,destination,from_pallets,amount,max_height\n276,326,1,300,72\n")
    pallet = {"weight": 500, "pieces": 2, "packaging": "Pallet", "height": 72}
    assert tariff.lines(shipment(items=[pallet])) == [("2 pallets", 30000, "pallets:/276/326/1")]
    assert tariff.refusal(shipment(items=[pallet | {"height": 73}]))[0] == "no_lane"


def test_home_warns_of_a_contract_that_ends_within_30_days_unless_it_is_renewed(api):
    def alerts(*day):
        return [
            alert.text
            for alert in list(FREIGHT.part(Alerts).standing(datetime(2030, *day, 12, tzinfo=UTC), EVERYTHING))
        ]

    rows = "Acme,,2030-03-31\nBolt,,2030-03-31\nBolt,2030-04-01,\nCore,,2030-03-31\n"
    api.publish("freight", "a", {"lanes": FLAT_LANE, "contracts": f"customer,first_day,last_day\n{rows}"})
    api.publish("freight", "a", {"contracts": "customer,last_day\nCore,2031-03-31\n"}, effective="2030-04-01")
    assert alerts(2, 28) == alerts(4, 1) == []
    assert alerts(3, 1) == alerts(3, 31)
    assert [text.partition(".")[0] for text in alerts(3, 1)] == ["The contract of Acme with a ends on 31 Mar 2030"]


def test_the_contract_page_has_one_customers_terms_from_every_table(api, staff):
    api.publish("freight", "tariff", BASE)
    files = {
        "contracts": "customer,first_day,last_day,base\nA & B,2020-01-01,2099-12-31,tariff/1\nOther,,2020-01-01,\n",
        "discounts": "customer,origin,percent,first_day\na & b,276,50,\nA & B,276,55,2021-01-01\nOther,*,77,\n",
        "fak": "customer,from_class,to_class,rated_as,last_day\nA & B,60,100,60,2020-06-30\n",
        "capacity": "rule,customer,from_volume,weight_per_volume,class\ncubic,A & B,750,6,125\n",
        "pallets": "customer,origin,destination,from_pallets,to_pallets,per_pallet\nA & B,276,326,2,4,140\n",
        "fuel": "customer,from_price,percent\nA & B,0,15\n",
        "accessorials": "code,customer,basis,rate,free_units,unit_step\nwait,A & B,per_unit,18.75,30,15\n",
    }
    api.publish("freight", "a", {"lanes": FLAT_LANE} | files)
    viewer, url = staff("viewer"), f"/admin/freight/versions/{version('a', 1).pk}/customers/"
    listed = viewer.get(url).context["customers"]
    assert [(each["name"], each["state"][0], each["base"]) for each in listed] == [
        ("A & B", "In force", "tariff/1"),
        ("Other", "Ended", ""),
    ]
    page = viewer.get(url, {"customer": "a & B"})
    terms = [term for section in page.context["sections"] for term in section["terms"]]
    assert [(term["text"], (term.get("state") or [None])[0]) for term in terms[1:]] == [
        ("50% off from 276.", "Replaced"),
        ("55% off from 276.", None),
        ("Classes 60 to 100 are rated as class 60.", "Ended"),
        (
            "Cubic: a shipment of 750 cubic feet or more pays at least the rate of class 125 at 6 lb per cubic foot, "
            "without the discount.",
            None,
        ),
        ("2 to 4 pallets from 276 to 326: 140.00 USD each.", None),
        ("15% with diesel from 0.00.", None),
        ("Wait: 18.75 USD for each 15 units begun after the first 30.", None),
    ]
    assert "frozen on the base tariff/1" in page.text
    assert "from 1 Jan 2020 to 31 Dec 2099" in page.text
    assert {viewer.get(term["url"]).status_code for term in terms} == {200}
    assert viewer.get(url, {"customer": "nobody"}).status_code == 404
