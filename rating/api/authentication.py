"""One query a request checks the key and reads the token that shows any new publication."""

import json
import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from rating.access.keys import caller_name
from rating.access.models import ApiKey
from rating.core.callers import Caller
from rating.core.names import fold
from rating.core.problems import Unauthenticated
from rating.core.reach import Reach
from rating.db.reconnect import first_read

_BEARER = re.compile(r"bearer +(([a-z0-9]{8})\.[a-z0-9]{32}) *", re.IGNORECASE | re.ASCII)
_KEY_AND_CACHE_TOKEN = """
SELECT (SELECT token FROM rating_stamp), hashed_key, revoked, expiry_date, requests_per_minute,
       id, name, prefix, scopes, books, customers
FROM rating_apikey WHERE prefix = %s
"""


class KeyAuthentication(BaseAuthentication):
    """Sets `request.user` to a Caller and `request.auth` to the cache token."""

    def authenticate(self, request: Request) -> tuple[Any, Any]:
        bearer = _BEARER.fullmatch(request.META.get("HTTP_AUTHORIZATION", ""))
        if not bearer:
            raise Unauthenticated("Send an API key in the header 'Authorization: Bearer KEY'.")
        row = first_read(_KEY_AND_CACHE_TOKEN, [bearer[2]])
        if not row or not ApiKey.objects.key_generator.verify(bearer[1], row[1]):
            raise Unauthenticated("This API key is not known.")
        cache_token, _, revoked, expires = row[:4]
        if revoked or (expires and expires.replace(tzinfo=expires.tzinfo or UTC) <= datetime.now(UTC)):
            raise Unauthenticated(f"This API key {'was revoked' if revoked else 'has expired'}.")
        return _caller(*row[4:]), cache_token


@lru_cache(maxsize=1024)
def _caller(limit: int | None, pk: int, name: str, prefix: str, scopes: str, books: str, customers: str) -> Caller:
    return Caller(
        name=caller_name(name, prefix),
        scopes=frozenset(json.loads(scopes)),
        books=Reach.of(json.loads(books) or None),
        customers=frozenset(map(fold, json.loads(customers))),
        key_id=pk,
        requests_per_minute=limit,
    )


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = KeyAuthentication
    name = "apiKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
