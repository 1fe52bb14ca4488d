import io
import json
import logging
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from rating.api import authentication
from rating.core.logs import JsonFormatter
from rating.models import ApiKey
from tests.support import Api, lanes, price, refused, shipment


def test_only_a_hash_of_a_new_key_is_stored(db):
    call_command("create_key", "shop", "--book", "Freight/Acme", stdout=(said := io.StringIO()))
    secret, stored = said.getvalue().splitlines()[-1], ApiKey.objects.values().get()
    assert (stored["scopes"], stored["books"]) == (["quote"], ["freight/acme"])
    assert secret.partition(".")[2] not in str(stored)
    assert Client().get("/api/v1/calculations/", headers={"Authorization": f"Bearer {secret}"}).status_code == 200


@pytest.mark.parametrize("change", [{"revoked": True}, {"expiry_date": timezone.now() - timedelta(seconds=1)}])
def test_a_revoked_or_expired_key_fails_on_its_next_request(api, tariff, change):
    price(api)
    ApiKey.objects.update(**change)
    assert refused(api.post("freight/quotes/", shipment())) == (401, "unauthenticated")


def test_a_right_prefix_with_a_wrong_secret_is_refused(api):
    reply = api.client.get("/api/v1/calculations/", headers={"Authorization": f"Bearer {api.key.prefix}.{'a' * 32}"})
    assert (refused(reply), reply["WWW-Authenticate"]) == ((401, "unauthenticated"), "Bearer")


def test_the_quote_scope_reads_only_its_own_calculations(api, tariff):
    other, shop = api.quote("freight", **shipment())["id"], Api(["quote"])
    own = shop.quote("freight", **shipment())["id"]
    assert [found["id"] for found in shop.get("calculations/").json()["results"]] == [own]
    assert refused(shop.get(f"calculations/{other}/")) == (404, "not_found")


def test_a_key_limited_to_some_books_learns_nothing_of_the_others(api, tariff):
    api.publish("freight", "secret", lanes("276,326,0,10,9"))
    hidden, limited = api.quote("freight", **shipment(book="secret"))["id"], Api(books=["freight/acme"])
    request = {name: value for name, value in shipment().items() if name != "book"}

    def replies(code):
        return [
            limited.post("freight/quotes/", shipment(book=code)).json(),
            limited.post("freight/quotes/batch/", {"requests": [shipment(book=code)]}).json(),
            limited.get(f"freight/books/{code}/").json(),
            limited.import_book("freight", code, lanes("276,326,0,10,9")).json(),
            limited.get("calculations/", book=code).json(),
        ]

    assert replies("secret") == replies("absent")
    for reply in (limited.post("freight/shop/", request), limited.get("freight/books/"), limited.get("calculations/")):
        assert (b"acme" in reply.content, b"secret" in reply.content) == (True, False)
    for reply in (limited.get(f"calculations/{hidden}/"), limited.post(f"calculations/{hidden}/replay/")):
        assert refused(reply) == (404, "not_found")


def test_a_key_limited_to_a_customer_gets_no_other_customers_prices(api, tariff):
    api.publish("freight", "acme", {"discounts": "customer,percent\nAnn,10\nBob,50"})
    bobs, ann = api.quote("freight", **shipment(customer="bob"))["id"], Api(customers=["ANN"])
    assert (price(ann, customer="Ann"), price(ann)) == (3600, 4000)
    assert refused(ann.post("freight/quotes/", shipment(customer="Bob"))) == (403, "forbidden")
    assert refused(ann.get(f"calculations/{bobs}/")) == (404, "not_found")
    assert refused(ann.import_book("freight", "acme", lanes("276,326,0,10,9"))) == (403, "forbidden")


def test_a_rate_limit_counts_by_the_minute(db, monkeypatch):
    api = Api(requests_per_minute=2)
    monkeypatch.setattr(authentication.time, "time", lambda: 6015)
    replies = [api.get("calculations/") for _ in range(3)]
    assert ([reply.status_code for reply in replies], replies[2]["Retry-After"]) == ([200, 200, 429], "45")
    monkeypatch.setattr(authentication.time, "time", lambda: 6060)
    assert api.get("calculations/").status_code == 200


def test_a_log_line_is_one_json_object_with_the_request_id_and_no_key(api, caplog):
    caplog.handler.setFormatter(JsonFormatter())
    with caplog.at_level(logging.INFO, "ratebook"):
        reply = api.client.get(f"/api/v1/{api.secret}/%0A%1B[31m/", headers={"X-Request-ID": "abc-1"})
    (line,) = caplog.text.splitlines()
    assert (json.loads(line)["request_id"], reply["X-Request-ID"], json.loads(line)["status"]) == (
        "abc-1",
        "abc-1",
        404,
    )
    assert api.secret not in line
    assert "\x1b" not in line


def test_each_request_of_a_batch_counts_and_a_refused_batch_counts_once(tariff, monkeypatch):
    api = Api(requests_per_minute=10)
    monkeypatch.setattr(authentication.time, "time", lambda: 6015)
    sizes = [11, 6, 4, 2, 1]
    statuses = [api.post("freight/quotes/batch/", {"requests": [shipment()] * size}).status_code for size in sizes]
    assert statuses == [429, 200, 429, 200, 429]


def test_a_rate_limit_of_0_allows_nothing(db):
    assert refused(Api(requests_per_minute=0).get("calculations/")) == (429, "rate_limited")
