"""Issuing API keys, and what a kind keeps from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from rating.access.models import ApiKey
from rating.audit.actions import Action
from rating.audit.log import log_change
from rating.core.callers import Caller


def caller_name(name: str, prefix: str) -> str:
    """Returns the name that history shows for a key. No other key and no user can have it."""
    return f"{name} (key {prefix})"


def key_facts(key: ApiKey) -> dict[str, Any]:
    return {
        "scopes": ", ".join(key.scopes),
        "books": ", ".join(key.books) or "all",
        "customers": ", ".join(key.customers) or "all",
        "expires": key.expiry_date.isoformat() if key.expiry_date else "never",
        "requests per minute": "no limit" if key.requests_per_minute is None else key.requests_per_minute,
        "revoked": "yes" if key.revoked else "no",
    }


def issue_key(key: ApiKey, by: Caller) -> str:
    """Store a new key and return its secret, which is kept nowhere."""
    secret = ApiKey.objects.assign_key(key)
    with transaction.atomic():
        key.save()
        log_change(by, Action.KEY_CREATED, subject=caller_name(key.name, key.prefix), after=key_facts(key))
    return secret


def update_key(key: ApiKey, by: Caller) -> None:
    with transaction.atomic():
        stored = ApiKey.objects.select_for_update().get(pk=key.pk)
        # A form that was opened before the key was revoked must not bring it back.
        key.revoked |= stored.revoked
        key.save()
        action = Action.KEY_REVOKED if key.revoked and not stored.revoked else Action.KEY_CHANGED
        log_change(
            by, action, subject=caller_name(key.name, key.prefix), before=key_facts(stored), after=key_facts(key)
        )


@dataclass(frozen=True)
class KeyLimits:
    guards_other_dates: bool = False  # Quoting more than a day from now needs the history or rates scope.
    private_facts: frozenset[str] = frozenset()  # Only a key with the history or ledger scope reads these.
    # The folded name of the customer whose contract prices a request. A key can be limited to some.
    customer_of: Callable[[Any], str] = lambda request: ""
    # The fields in a request that set its own price, which a key that is limited to customers may not send.
    barred_fields: Callable[[Any], list[str]] = lambda request: []
