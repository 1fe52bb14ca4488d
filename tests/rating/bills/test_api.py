import pytest

from rating.core.callers import Scope
from rating.models import Calculation
from tests.support import Api, lanes, refused, shipment


def verdict(reply):
    return reply["status"], reply["difference"], reply["cause"]


def test_a_quote_with_billed_is_judged_and_its_trials_are_not_stored(api, tariff):
    api.publish("freight", "acme", {"discounts": "customer,percent\n,25"}, effective="2020-01-01")
    api.publish("freight", "acme", lanes("276,326,0,44,36"), effective="2021-01-01")
    replies = [api.quote("freight", **shipment(at="2020-06-01", billed=billed)) for billed in (3000, 3300, 4000, 2999)]
    assert list(map(verdict, replies)) == [
        ("right", 0, None),
        ("over", 300, "version_after"),
        ("over", 1000, "version_before"),
        ("under", -1, None),
    ]
    assert replies[2]["explanation"] == (
        "It uses the rates of version 1, which was replaced on 1 Jan 2020. "
        "This gives the same amount: It leaves out the 25% discount."
    )
    assert Calculation.objects.count() == 4
    assert api.post(f"calculations/{replies[1]['id']}/replay/").json()["matches"]
    assert "status" not in api.quote("freight", **shipment())


@pytest.mark.parametrize(("tolerance", "status"), [(40, "right"), (39, "over"), ("1%", "right"), ("0.99%", "over")])
def test_the_tolerance_is_an_amount_or_a_percent_of_the_total(api, tariff, tolerance, status):
    (reply,) = api.post("freight/quotes/batch/", {"requests": [shipment(billed=4040, tolerance=tolerance)]}).json()[
        "results"
    ]
    assert verdict(reply) == (status, 40, None)


@pytest.mark.parametrize("fields", [{"billed": -1}, {"billed": 40.5}, {"billed": 1, "tolerance": "2"}])
def test_a_malformed_bill_is_refused(api, tariff, fields):
    assert refused(api.post("freight/quotes/", shipment(**fields))) == (400, "invalid_request")


def test_only_a_quote_takes_billed(api):
    api.publish("loyalty", "shop", {"tiers": "tier,percent\nbase,100"})
    order = {"book": "shop", "order": "1", "member": "ann", "lines": [], "billed": 1}
    assert "billed: There is no such field" in api.post("loyalty/orders/", order).json()["detail"]


def test_a_key_that_may_not_ask_about_other_dates_cannot_find_their_prices_by_bills(api):
    api.publish("loyalty", "shop", {"tiers": "tier,percent\nbase,100"})
    api.publish("loyalty", "shop", {"tiers": "tier,percent\nbase,200"}, effective="2900-01-01")
    order = {"book": "shop", "tier": "base", "lines": [{"category": "toys", "amount": 1000}], "billed": 20}
    assert api.quote("loyalty", **order)["cause"] == "version_after"
    assert verdict(Api([Scope.QUOTE]).quote("loyalty", **order)) == ("over", 10, None)


def test_shop_asks_only_the_listed_books(api, tariff):
    for code in ("beta", "gamma"):
        api.publish("freight", code, lanes("276,326,0,30,30"))
    body = {name: value for name, value in shipment().items() if name != "book"}
    quotes = api.post("freight/shop/", body | {"books": ["ACME", "gamma", "acme"]}).json()["quotes"]
    assert [quote["book"] for quote in quotes] == ["gamma", "acme"]
    assert api.post(f"calculations/{quotes[0]['id']}/replay/").json()["matches"]
    assert refused(api.post("freight/shop/", body | {"books": ["acme", "nobody"]})) == (404, "unknown_book")
    assert refused(api.post("freight/shop/", body | {"books": []})) == (400, "invalid_request")
    limited = Api(books=["freight/acme"])
    assert refused(limited.post("freight/shop/", body | {"books": ["acme", "beta"]})) == (403, "forbidden")
    assert Calculation.objects.count() == 2
