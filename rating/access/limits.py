"""What a kind keeps from API keys."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class KeyLimits:
    guards_other_dates: bool = False  # Quoting more than a day from now needs the history or rates scope.
    private_facts: frozenset[str] = frozenset()  # Only a key with the history or ledger scope reads these.
    # The folded name of the customer whose contract prices a request. A key can be limited to some.
    customer_of: Callable[[Any], str] = lambda request: ""
    # The fields in a request that set its own price, which a key that is limited to customers may not send.
    barred_fields: Callable[[Any], list[str]] = lambda request: []
