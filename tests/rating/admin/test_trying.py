"""Try it, and forms that offer what a book has."""

import pytest

from rating.models import Version

BOOKS = {
    "freight": {
        "lanes": "origin,destination,class,minimum,1000\nNorth,600-609,125,0,40",
        "zones": 'zone,places\nNorth,"Lakes, 100"\nLakes,490-499',
        "fuel": "from_price,percent\n1,10",
        "discounts": "customer,percent\nHarbor Foods,10",
    },
    "fares": {
        "fares": "fare_basis,origin,destination,amount,cabin\nJ,Z1,Z1,100,deck",
        "places": "place,zones\nDover,Z1\nDeal,Z1",
    },
    "loyalty": {
        "tiers": "tier,percent\nblue,100\nGold,150",
        "promos": "name,category,multiplier,tiers\nSale,toys,2,gold",
    },
}


@pytest.fixture
def open_page(api, visit, staff):
    def publish_and_open(kind, path="/admin/versions/{}/try/"):
        api.publish(kind, "own", BOOKS[kind])
        return visit(staff("editor"), path.format(Version.objects.get().pk))

    return publish_and_open


@pytest.mark.parametrize("kind", BOOKS)
def test_try_it_opens_on_a_price_in_a_book_that_has_rated_nothing(open_page, kind):
    page = open_page(kind)
    assert ("Total" in page.text, 'role="alert"' in page.html) == (True, False)


def test_a_problem_is_named_by_its_label_and_customers_are_offered(open_page):
    query = "lines=2&at=2026-01-05&origin=490&destination=600&1-weight=1000&1-length=48"
    page = open_page("freight", "/admin/versions/{}/try/?" + query)
    assert ("Width of item 2: Give length" in page.text, "items[" in page.text) == (True, False)
    assert '<datalist id="offered-customer"><option value="Harbor Foods">' in page.html


def test_a_promos_tiers_are_ticked(open_page):
    page = open_page("loyalty", "/admin/loyalty/promo/row/?version={}&key=sale/toys")
    assert page.buttons()["Save to draft"][0]["fields"]["tiers"] == ["gold"]
    assert 'value="blue, gold"' in page.press("Save to draft", tiers=["blue", "gold"]).html
