"""Who a key is, what it may do, and how often. One query checks it and reads the token that shows a new publication."""

import json
import re
import time
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from django.db import connections, transaction
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from rating.access.keys import caller_name
from rating.access.models import ApiKey
from rating.core.callers import BookSet, Caller
from rating.core.names import fold
from rating.core.problems import RateLimited, Unauthenticated
from rating.db.outages import first_read

_BEARER = re.compile(r"bearer +(([a-z0-9]{8})\.[a-z0-9]{32}) *", re.IGNORECASE | re.ASCII)
_KEY_AND_CACHE_TOKEN = """
SELECT (SELECT token FROM rating_stamp), hashed_key, revoked, expiry_date, requests_per_minute,
       id, name, prefix, scopes, books, customers
FROM rating_apikey WHERE prefix = %s
"""
# Past the limit, the statement counts nothing and returns no row.
_COUNT_REQUESTS = """
INSERT INTO rating_keyusage AS used (key_id, minute, requests) VALUES (%s, %s, %s)
ON CONFLICT (key_id) DO UPDATE SET minute = excluded.minute,
  requests = CASE WHEN used.minute = excluded.minute THEN used.requests ELSE 0 END + excluded.requests
WHERE used.minute <> excluded.minute OR used.requests + excluded.requests <= %s
RETURNING requests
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
        books=BookSet.of(json.loads(books) or None),
        customers=frozenset(map(fold, json.loads(customers))),
        key_id=pk,
        requests_per_minute=limit,
    )


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = KeyAuthentication
    name = "apiKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class HasScope(BasePermission):
    """Requires one of the scopes that the view names. A view that names none is open to nobody."""

    def has_permission(self, request: Any, view: Any) -> bool:
        if request.user.has(*view.scopes):
            return True
        self.message = f"This call needs a key with the scope {' or '.join(view.scopes)}."
        return False


class MayUseBook(BasePermission):
    """Checks a book that the path names. A book that the body names is checked when it is rated."""

    def has_permission(self, request: Any, view: Any) -> bool:
        if "code" in view.kwargs:
            request.user.require_book(view.kind.name, view.kwargs["code"].lower())
        return True


class KeyThrottle(BaseThrottle):
    def allow_request(self, request: Any, view: Any) -> bool:
        count_requests(request.user, 1)
        return True


def count_requests(caller: Caller, number: int, *, already_counted: int = 0) -> None:
    """Counts requests against a key's limit. The count is in the database, so that all servers share it."""
    limit = caller.requests_per_minute
    if limit is None or number <= already_counted:
        return
    minute, second = divmod(int(time.time()), 60)
    if number <= limit:
        with transaction.atomic(), connections["default"].cursor() as cursor:
            cursor.execute(_COUNT_REQUESTS, [caller.key_id, minute, number - already_counted, limit])
            if cursor.fetchone():
                return
    batch = f", and this batch has {number:,}" if already_counted else ""
    advice = " Send smaller batches." if already_counted and number > limit else ""
    raise RateLimited(f"This key may make {limit:,} requests a minute{batch}.{advice}", retry_after=60 - second)
