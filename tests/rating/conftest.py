import pytest

from rating.books.models import Version
from tests.support import lanes


@pytest.fixture
def tariff(api):
    """Version 1 of freight/acme, where 100 lb costs 40.00 to 326 and 50.00 to 327."""
    settings = {"settings": "setting,value\ncurrency,USD\ntime_zone,America/Chicago"}
    api.publish("freight", "acme", lanes("276,326,0,40,36", "276,327,0,50,45") | settings)
    return Version.objects.get()
