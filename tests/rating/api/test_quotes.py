import json
from datetime import timedelta

import pytest
from django.utils import timezone

from rating.models import Calculation
from tests.support import Api, lanes, price, refused, shipment

QUOTES, BATCH = "freight/quotes/", "freight/quotes/batch/"


def test_a_calculation_holds_the_request_as_sent_and_who_sent_it(api, tariff):
    request = shipment(book=" ACME ", weight=100.25, reference="  Réf 7 ")
    quote = api.quote("freight", **request)
    stored = api.get(f"calculations/{quote['id']}/").json()
    assert {name: stored[name] for name in quote} == quote
    assert (stored["request"], stored["caller"], quote["book"]) == (request, f"tests (key {api.key.prefix})", "acme")


def test_a_refusal_is_stored_and_replays_but_bad_input_is_not(api, tariff):
    problem = api.post(QUOTES, shipment(destination="999")).json()
    api.post(QUOTES, shipment(weight=-1))
    (stored,) = api.get("calculations/").json()["results"]
    assert (stored["id"], stored["result"], stored["error"]["code"]) == (problem["calculation"], None, "no_lane")
    assert api.post(f"calculations/{stored['id']}/replay/").json()["matches"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (shipment(wieght=1), "wieght"),
        (shipment(items=[{"weight": 1, "clas": "70"}]), "items[0].clas"),
        (shipment(items=[{}]), "items[0].weight"),
        (shipment(at="05/03/2027"), "at"),
        (shipment(at="0001-01-01"), "at"),
        (shipment(at="2027-02-30"), "at"),
        (shipment(reference="a\0b"), "reference"),
        (shipment(reference="x" * 201), "reference"),
        ([], "body"),
    ],
)
def test_bad_input_names_its_field(api, tariff, body, field):
    reply = api.post(QUOTES, json.dumps(body).encode())
    assert (refused(reply), reply["Content-Type"]) == ((400, "invalid_request"), "application/problem+json")
    assert reply.json()["errors"][0]["field"] == field


@pytest.mark.parametrize("path", [QUOTES, BATCH])
@pytest.mark.parametrize("key", [{}, {"Idempotency-Key": "k"}])
@pytest.mark.parametrize(
    "body",
    [b"", b"{", b'{"book": "\xff"}', b'{"requests":' + b"[" * 100_000, b'{"book": 1e999999999999999999999}'],
    ids=range(5),
)
def test_a_body_that_is_not_json_is_refused(api, path, key, body):
    assert refused(api.post(path, body, **key)) == (400, "invalid_request")


def test_other_failures_are_problems_too(api):
    assert refused(api.post(QUOTES, shipment())) == (404, "unknown_book")
    assert refused(api.post("freight/quotes")) == (404, "not_found")
    assert refused(api.get(QUOTES)) == (405, "method_not_allowed")


def test_a_batch_keeps_its_order_and_a_failure_stops_nothing(api, tariff):
    requests = [shipment(), 7, shipment(destination="999"), shipment(book="none"), shipment(destination="327")]
    results = api.post(BATCH, {"requests": requests}).json()["results"]
    outcomes = [result["error"]["code"] if "error" in result else result["result"]["total"] for result in results]
    assert outcomes == [4000, "invalid_request", "no_lane", "unknown_book", 5000]
    assert Calculation.objects.count() == 3


def test_numbers_in_a_batch_never_pass_through_a_float(api, tariff):
    body = json.dumps({"requests": [shipment(weight=111)]}).replace("111", "100.00000000000000001").encode()
    assert api.post(BATCH, body).json()["results"][0]["result"]["rated_weight"] == 101


def test_limits_are_named(api, tariff):
    for path, body, limit in (
        (BATCH, {"requests": [{}] * 10_001}, "10,000"),
        (QUOTES, b" " * (32 * 2**20 + 1), "32 MB"),
    ):
        problem = json.loads(api.post(path, body).getvalue())
        assert (problem["status"], problem["code"], limit in problem["detail"]) == (413, "too_large", True)


@pytest.mark.parametrize(("path", "body"), [(QUOTES, shipment()), (BATCH, {"requests": [shipment()]})])
def test_an_idempotency_key_gives_the_first_reply_again(api, tariff, path, body):
    key = {"Idempotency-Key": "k1"}
    first = api.post(path, body, **key)
    api.publish("freight", "acme", lanes("276,326,0,41,36"))
    again = api.post(path, json.dumps(body, indent=2, sort_keys=True).encode(), **key)
    assert (again.status_code, again.content, Calculation.objects.count()) == (first.status_code, first.content, 1)
    assert refused(api.post(QUOTES, shipment(weight=200), **key)) == (409, "idempotency_conflict")
    assert Api().post(path, body, **key).content != first.content


def test_a_refusal_does_not_use_up_an_idempotency_key(api, tariff):
    assert api.post(QUOTES, shipment(destination="999"), **{"Idempotency-Key": "k"}).status_code == 422
    assert api.post(QUOTES, shipment(), **{"Idempotency-Key": "k"}).status_code == 201


@pytest.mark.parametrize(("hours", "status"), [(-25, 403), (-23, 201), (23, 201), (25, 403)])
def test_a_shop_fronts_key_cannot_quote_other_days(api, hours, status):
    api.publish("loyalty", "shop", {"tiers": "tier,percent\nbase,100"})
    at = (timezone.now() + timedelta(hours=hours)).isoformat()
    request = {"book": "shop", "tier": "base", "at": at, "lines": [{"category": "toys", "amount": 900}]}
    assert Api(["quote"]).post("loyalty/quotes/", request).status_code == status
    assert Api(["quote", "history"]).post("loyalty/quotes/", request).status_code == 201


def test_a_quote_takes_one_read_and_one_write(api, tariff, django_assert_num_queries):
    price(api)
    with django_assert_num_queries(2):
        price(api)


def test_history_pages_newest_first_and_filters(api, tariff):
    api.post(BATCH, {"requests": [shipment(reference=f"r{number}") for number in range(5)]})
    references, page = [], api.get("calculations/", page_size=2, kind="freight", book="acme", version=1).json()
    while references.extend(found["reference"] for found in page["results"]) or page["next"]:
        page = api.client.get(page["next"]).json()
    assert references == ["r4", "r3", "r2", "r1", "r0"]
    today = timezone.now().astimezone(tariff.book.zone).date()
    counts = {
        5: [{"book": "acme", "since": today, "until": today}, {"since": page["results"][0]["created_at"]}],
        1: [{"reference": "r3"}, {"reference": "r3", "since": "2020-01-01T10:00 01:00"}],
        0: [
            {"reference": "R3"},
            {"kind": "fares"},
            {"version": 2},
            {"book": "acme", "until": today - timedelta(days=1)},
        ],
    }
    for count, queries in counts.items():
        assert [len(api.get("calculations/", **query).json()["results"]) for query in queries] == [count] * len(queries)
    for query in ({"kind": "boats"}, {"since": "soon"}, {"refrence": "r3"}, {"cursor": "x"}):
        assert refused(api.get("calculations/", **query)) == (400, "invalid_request")


@pytest.mark.parametrize("fields", [{"publsh": "true"}, {"replace": "maybe"}, {"effective": "soon"}])
def test_a_bad_import_option_is_refused(api, fields):
    assert refused(api.import_book("freight", "acme", lanes("276,326,0,40,36"), **fields)) == (400, "invalid_request")


def test_a_book_lists_its_versions(api, tariff):
    api.publish("freight", "acme", lanes("276,326,0,41,36"), effective="2099-01-01", reason="Increase")
    book = api.get("freight/books/acme/").json()
    assert (book["version_in_force"], [version["reason"] for version in book["versions"]]) == (
        1,
        ["Imported from lanes.csv, settings.csv.", "Increase"],
    )


def test_a_batch_whose_results_pass_the_limit_is_refused_and_stores_nothing(api, tariff, monkeypatch):
    monkeypatch.setattr("rating.api.quotes.MAX_REPLY_BYTES", 50_000)
    assert refused(api.post("freight/quotes/batch/", {"requests": [shipment()] * 500})) == (413, "too_large")
    assert api.get("calculations/").json()["results"] == []
    assert len(api.post("freight/quotes/batch/", {"requests": [shipment()] * 41}).json()["results"]) == 41
