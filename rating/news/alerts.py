"""What a kind warns of, on the home page and by email."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from rating.core.reach import Reach


class Alert(NamedTuple):
    text: str
    url: str  # The page that deals with it.
    code: str | None = None  # Of the book whose editors can act on it. With None, that takes an editor of the kind.


@dataclass(frozen=True)
class Alerts:
    # They name no book beyond the reach.
    standing: Callable[[datetime, Reach], Iterable[Alert]] = lambda now, reach: ()
