import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from rating.history.models import Calculation
from tests.freight.support import shipment
from tests.support import Api


def lanes(rate, origin="276"):
    return f"origin,destination,minimum,0\n{origin},326,0,{rate}\n"


@pytest.fixture
def carriers(api):
    api.publish("freight", "dear", {"lanes": lanes(50), "discounts": "customer,percent\nAcme,80\nGlobex,10\n"})
    api.publish("freight", "fair", {"lanes": lanes(30)})
    api.publish("freight", "maple", {"lanes": lanes(40), "settings": "setting,value\ncurrency,CAD\n"})
    api.publish("freight", "west", {"lanes": lanes(10, "902")})
    api.publish("freight", "soon", {"lanes": lanes(10)}, effective="2099-01-01")


def shop(api, **fields):
    reply = api.post("freight/shop/", shipment(**fields))
    assert reply.status_code == 200, reply.json()
    return reply.json()


def test_quotes_come_cheapest_first_within_each_currency(api, carriers):
    answer = shop(api)
    assert [(q["book"], q["result"]["total"]) for q in answer["quotes"]] == [
        ("maple", 4000),
        ("fair", 3000),
        ("dear", 5000),
    ]
    assert [(u["book"], u["reason"]) for u in answer["unavailable"]] == [("soon", "no_version"), ("west", "no_lane")]


def test_a_book_that_does_not_know_the_customer_quotes_general_rates_and_says_so(api, carriers):
    _, contract, general = shop(api, customer="acme")["quotes"]
    assert (contract["book"], contract["result"]["total"], contract["general_rates"]) == ("dear", 1000, False)
    assert (general["book"], general["result"]["total"], general["general_rates"]) == ("fair", 3000, True)
    assert "no terms for the customer 'acme'" in general["notice"]


def test_every_calculation_is_stored_and_replays(api, carriers):
    answer = shop(api, customer="acme", reference="S-1")
    ids = [quote["id"] for quote in answer["quotes"]] + [lacking["calculation"] for lacking in answer["unavailable"]]
    assert {found["id"] for found in api.get("calculations/", reference="S-1").json()["results"]} == set(ids)
    assert [api.post(f"calculations/{pk}/replay/").json()["matches"] for pk in ids] == [True] * 5


def test_a_repeated_call_is_stored_once(api, carriers):
    first, again = (api.post("freight/shop/", shipment(), **{"Idempotency-Key": "k"}) for _ in range(2))
    assert (again.json(), Calculation.objects.count()) == (first.json(), 5)


def test_a_limited_key_learns_nothing_of_other_books_or_customers(carriers):
    limited = Api(["quote"], books=["freight/dear"], customers=["acme"])
    answer = shop(limited, customer="Acme")
    assert ([quote["book"] for quote in answer["quotes"]], answer["unavailable"]) == (["dear"], [])
    known, unknown = (limited.post("freight/shop/", shipment(customer=name)) for name in ("Globex", "Nobody"))
    assert (known.status_code, known.json()) == (403, unknown.json())
    assert Calculation.objects.count() == 1


def test_a_code_that_no_book_can_read_is_a_bad_request(api, carriers):
    assert api.post("freight/shop/", shipment(origin="2134")).status_code == 400
    assert not Calculation.objects.exists()


@pytest.mark.parametrize("fields", [{"book": "dear"}, {"at": "soon"}, {"origin": "Raleigh"}, {"acessorials": []}])
def test_a_bad_request_is_refused_whole_even_with_no_book_to_ask(api, fields):
    reply = api.post("freight/shop/", shipment(**fields))
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (400, *fields)


def test_a_publication_costs_the_next_comparison_no_queries_for_each_book(api):
    def queries_with(books):
        for number in books:
            api.publish("freight", f"carrier{number}", {"lanes": lanes(30)})
        shop(api)
        api.publish("freight", "carrier0", {"lanes": lanes(books[-1])})
        with CaptureQueriesContext(connection) as queries:
            assert shop(api)["quotes"][0]["result"]["total"] == books[-1] * 100
        return len(queries)

    assert queries_with(range(3)) == queries_with(range(3, 9))
