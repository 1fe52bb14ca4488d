"""What REST_FRAMEWORK configures holds for the API."""

import pytest

CALL_THRICE = """
from django.conf import settings
settings.REST_FRAMEWORK.update({})
from rest_framework.settings import api_settings
api_settings.reload()
import importlib, rest_framework.views, rating.api.base
for module in (rest_framework.views, rating.api.base):
    importlib.reload(module)
from tests.support import Api
api = Api()
print([api.get("calculations/").status_code for _ in range(3)], Api(["ledger"]).get("calculations/").status_code)
"""
ONE_A_DAY = {
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"user": "1/day"},
}


@pytest.mark.parametrize(
    ("configured", "statuses"),
    [
        ({"DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"]}, "[403, 403, 403] 403"),
        (ONE_A_DAY, "[200, 429, 429] 403"),
    ],
)
def test_configured_classes_hold_beside_the_scopes(site, configured, statuses):
    site.env["RATEBOOK_ALLOWED_HOSTS"] = "testserver"
    assert site.python(CALL_THRICE.format(configured)).strip() == statuses


def test_any_accept_header_gets_json(api):
    assert api.client.get("/api/v1/calculations/", headers={"Accept": "text/xml"}).json()["results"] == []
