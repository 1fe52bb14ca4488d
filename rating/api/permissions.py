"""What a key may do, and how often."""

import time
from typing import Any

from django.db import connections, transaction
from rest_framework.permissions import BasePermission
from rest_framework.throttling import BaseThrottle

from rating.core.problems import RateLimited

_COUNT_REQUEST = """
INSERT INTO rating_keyusage (key_id, minute, requests) VALUES (%s, %s, 1)
ON CONFLICT (key_id) DO UPDATE SET minute = excluded.minute,
  requests = CASE WHEN rating_keyusage.minute = excluded.minute THEN rating_keyusage.requests + 1 ELSE 1 END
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
    """Counts in the database, so that a key's limit holds across processes and servers."""

    def allow_request(self, request: Any, view: Any) -> bool:
        if limit := request.user.requests_per_minute:
            minute, second = divmod(int(time.time()), 60)
            with transaction.atomic(), connections["default"].cursor() as cursor:
                cursor.execute(_COUNT_REQUEST, [request.user.key_id, minute])
                (requests,) = cursor.fetchone()
            if requests > limit:
                raise RateLimited(f"This key may make {limit:,} requests a minute.", retry_after=60 - second)
        return True
