import pytest

from tests.support import lanes


@pytest.fixture
def served(site):
    """A running site with freight/acme, where 100 lb costs 40.00, and loyalty/shop."""
    return with_books(site.start())


def with_books(site):
    assert site.import_book("freight", "acme", lanes("276,326,0,40,36"))[0] == 200
    assert site.import_book("loyalty", "shop", {"tiers": "tier,percent\nbase,100"})[0] == 200
    return site
