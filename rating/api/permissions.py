"""What a key may do, and how often."""

import time
from typing import Any

from django.db import connections, transaction
from rest_framework.permissions import BasePermission
from rest_framework.throttling import BaseThrottle

from rating.core.callers import Caller
from rating.core.problems import RateLimited

# It returns no row, and counts nothing, past the limit.
_COUNT_REQUESTS = """
INSERT INTO rating_keyusage AS used (key_id, minute, requests) VALUES (%s, %s, %s)
ON CONFLICT (key_id) DO UPDATE SET minute = excluded.minute,
  requests = CASE WHEN used.minute = excluded.minute THEN used.requests ELSE 0 END + excluded.requests
WHERE used.minute <> excluded.minute OR used.requests + excluded.requests <= %s
RETURNING requests
"""


class HasScope(BasePermission):
    """A view names the scopes that open it: one with none is open to nobody."""

    def has_permission(self, request: Any, view: Any) -> bool:
        if request.user.has(*view.scopes):
            return True
        self.message = f"This call needs a key with the scope {' or '.join(view.scopes)}."
        return False


class MayUseBook(BasePermission):
    """For a book in the path. One in the body is checked as it is rated."""

    def has_permission(self, request: Any, view: Any) -> bool:
        if "code" in view.kwargs:
            request.user.require_book(view.kind.name, view.kwargs["code"].lower())
        return True


class KeyThrottle(BaseThrottle):
    def allow_request(self, request: Any, view: Any) -> bool:
        count_requests(request.user, 1)
        return True


def count_requests(caller: Caller, number: int, *, already_counted: int = 0) -> None:
    """In the database, so that a key's limit holds across processes and servers."""
    if (limit := caller.requests_per_minute) is None or number <= already_counted:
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
