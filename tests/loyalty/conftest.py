import pytest

from tests.loyalty.shop import Shop


@pytest.fixture
def shop(api):
    """Not yet published."""
    return Shop(api)
