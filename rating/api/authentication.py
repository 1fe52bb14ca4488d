"""One query a request checks the key and reads the cache_token that shows any new publication."""

import json
import re
import time
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from django.db import connections, transaction
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from rating.access.keys import caller_name
from rating.access.models import ApiKey
from rating.core.callers import Caller
from rating.core.names import fold
from rating.core.problems import RateLimited, Unauthenticated
from rating.db.reconnect import first_read

_BEARER = re.compile(r"bearer +(([a-z0-9]{8})\.[a-z0-9]{32}) *", re.IGNORECASE | re.ASCII)
_KEY_AND_STAMP = """
SELECT (SELECT token FROM rating_stamp), hashed_key, revoked, expiry_date, requests_per_minute,
       id, name, prefix, scopes, books, customers
FROM rating_apikey WHERE prefix = %s
"""
_COUNT_REQUEST = """
INSERT INTO rating_keyusage (key_id, minute, requests) VALUES (%s, %s, 1)
ON CONFLICT (key_id) DO UPDATE SET minute = excluded.minute,
  requests = CASE WHEN rating_keyusage.minute = excluded.minute THEN rating_keyusage.requests + 1 ELSE 1 END
RETURNING requests
"""


class KeyAuthentication(BaseAuthentication):
    """Sets `request.user` to a Caller and `request.auth` to the cache_token."""

    def authenticate(self, request: Request) -> tuple[Any, Any]:
        bearer = _BEARER.fullmatch(request._request.META.get("HTTP_AUTHORIZATION", ""))
        if not bearer:
            raise Unauthenticated("Send an API key in the header 'Authorization: Bearer KEY'.")
        row = first_read(_KEY_AND_STAMP, [bearer[2]])
        if not row or not ApiKey.objects.key_generator.verify(bearer[1], row[1]):
            raise Unauthenticated("This API key is not known.")
        cache_token, _, revoked, expires, limit = row[:5]
        if revoked or (expires and expires.replace(tzinfo=expires.tzinfo or UTC) <= datetime.now(UTC)):
            raise Unauthenticated(f"This API key {'was revoked' if revoked else 'has expired'}.")
        if limit:
            _count_request(row[5], limit)
        return _caller(*row[5:]), cache_token


@lru_cache(maxsize=1024)
def _caller(pk: int, name: str, prefix: str, scopes: str, books: str, customers: str) -> Caller:
    return Caller(
        name=caller_name(name, prefix),
        scopes=frozenset(json.loads(scopes)),
        books=frozenset(json.loads(books)),
        customers=frozenset(map(fold, json.loads(customers))),
        key_id=pk,
    )


def _count_request(key_id: int, limit: int) -> None:
    minute, second = divmod(int(time.time()), 60)
    with transaction.atomic(), connections["default"].cursor() as cursor:
        cursor.execute(_COUNT_REQUEST, [key_id, minute])
        (requests,) = cursor.fetchone()
    if requests > limit:
        problem = RateLimited(f"This key may make {limit:,} requests a minute.")
        problem.retry_after = 60 - second
        raise problem


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = KeyAuthentication
    name = "apiKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
