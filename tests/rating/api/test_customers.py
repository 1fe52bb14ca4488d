"""Keys that are limited to different customers learn nothing of each other."""

from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import Api, lanes, shipment

BOOKS = ("acme", "plain")
shipments = st.builds(
    shipment,
    book=st.sampled_from(BOOKS),
    destination=st.sampled_from(["326", "999"]),
    customer=st.sampled_from([None, "Globex", " GLOBEX", "Initech", "Nobody"]),
    reference=st.just("SECRET"),
)
calls = st.one_of(
    st.tuples(st.just("freight/quotes/"), shipments),
    st.tuples(st.just("freight/quotes/batch/"), st.fixed_dictionaries({"requests": st.lists(shipments, max_size=3)})),
    st.tuples(st.just("freight/shop/"), shipments.map(lambda sent: {k: v for k, v in sent.items() if k != "book"})),
    st.just(("loyalty/quotes/", {"book": "club", "lines": [{"amount": 100}]})),
)


def set_up(api):
    terms = {"discounts": "customer,percent\nInitech,10\nGlobex,75"}
    api.publish("freight", "acme", lanes("276,326,0,40,36") | terms, reason="Globex renegotiated to 75%")
    api.publish("freight", "plain", lanes("276,326,0,50,45"))
    api.publish("loyalty", "club", {"tiers": "tier,percent\nbase,100"})
    return Api(customers=["Globex"]), Api(customers=["Initech"])


def everything_read_by(key):
    paths = ["calculations/", "freight/books/", *(f"freight/books/{code}/" for code in BOOKS)]
    return [key.get(path).content for path in paths] + [key.get("calculations/", reference="SECRET").content]


def test_whatever_one_customers_key_does_nothing_that_anothers_can_read_changes(api):
    globex, initech = set_up(api)
    initech.quote("freight", **shipment(customer="Initech"))
    before = everything_read_by(initech)

    @settings(max_examples=40)
    @given(st.lists(calls, min_size=1, max_size=3))
    def check(made):
        with transaction.atomic():
            for path, body in made:
                globex.post(path, body, **{"Idempotency-Key": path})
            globex.import_book("freight", "acme", lanes("276,326,0,1,1"))
            assert everything_read_by(initech) == before
            for own in globex.get("calculations/").json()["results"]:
                assert initech.get(f"calculations/{own['id']}/").status_code == 404
                assert initech.post(f"calculations/{own['id']}/replay/").status_code == 404
            transaction.set_rollback(True)

    check()


def test_a_comparison_belongs_to_its_customer_also_where_it_fell_back_on_general_rates(api):
    globex, initech = set_up(api)
    api.post("freight/shop/", {name: value for name, value in shipment(customer="Globex").items() if name != "book"})
    assert [len(key.get("calculations/").json()["results"]) for key in (globex, initech)] == [2, 0]


def test_a_customers_key_reads_its_own_quotes_at_general_rates(api):
    _, initech = set_up(api)
    assert initech.get(f"calculations/{initech.quote('freight', **shipment())['id']}/").status_code == 200


def test_a_customers_key_is_not_told_why_or_by_whom_a_version_was_published(api):
    _, initech = set_up(api)
    assert b"Globex" in api.get("freight/books/acme/").content
    (version,) = initech.get("freight/books/acme/").json()["versions"]
    assert (version["number"], version["reason"], version["published_by"]) == (1, "", "")
