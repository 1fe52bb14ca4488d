"""What an app declares to get versions, history, batches, replay, impact, import, export and admin pages.

A Kind is the calculator's contract. Whatever else a layer needs of an app is a small part, such as Loader or
Mistakes, which is defined beside the code that uses it and listed in the kind's `parts`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.apps import AppConfig, apps

from rating.core.quotes import Facts, Request, Result, with_bill
from rating.sheets.layouts import FileLayout
from rating.tables.settings import SettingsTable
from rating.tables.table import Table

RatesT = TypeVar("RatesT")
RequestT = TypeVar("RequestT", bound=Request)
FactsT = TypeVar("FactsT", bound=Facts)
T = TypeVar("T")
PartT = TypeVar("PartT")


@dataclass(slots=True)
class Lookup:
    """What a look-up of outside facts may need. Only a Pricer makes one."""

    book_id: int
    now: datetime
    is_as_made: bool  # The request keeps its own time, so whatever it changed then is left out of its facts.
    posted_at: datetime | None = None  # Set while a ledger posts the request, to the time of its entry.
    memo: dict[Any, Any] = field(default_factory=dict)  # Lives for one batch, so that a fact is fetched once.

    def once(self, key: Hashable, fetch: Callable[[], T]) -> T:
        if key not in self.memo:
            self.memo[key] = fetch()
        fact: T = self.memo[key]
        return fact


@dataclass(slots=True)
class Rated(Generic[RatesT, RequestT, FactsT]):
    """A result with all that went into it. A bill is compared with one, and a follow-up is about one."""

    rates: RatesT
    request: RequestT
    facts: FactsT
    result: Result


class Operation(ABC, Generic[RatesT, RequestT, FactsT]):
    """A type of request that is calculated, stored, shown and replayed: a kind's quote, or one of its follow-ups."""

    name: str
    label: str
    request_type: type[RequestT]
    facts_type: type[FactsT]
    result_type: type[Result]

    @abstractmethod
    def calculate(self, rates: RatesT, request: RequestT, facts: FactsT) -> Result:
        """The same arguments must give the same amounts, codes and sources for ever. Only `wording` may change."""

    @abstractmethod
    def describe(self, request: RequestT, facts: FactsT | None, digits: int) -> list[tuple[str, str]]:
        """The request and its facts as labelled lines of an invoice."""

    @property
    def sent_type(self) -> type[Request]:
        """The type that a request is decoded as, both when it arrives and in a replay."""
        return self.request_type

    def complete_facts(self, request: RequestT, facts: FactsT) -> FactsT:
        """Adds what an earlier release did not store."""
        return facts

    def remarks(self, result: Any, digits: int) -> Iterable[str]:
        """Returns sentences to print under a result's lines, about what the lines do not show."""
        return ()


class FollowUp(Operation[RatesT, RequestT, FactsT]):
    """A request about a stored result, such as its refund. It is no sale, so totals and impact leave it out.

    Its request is a FollowUpRequest. `name` is stored with each one, so it never changes.
    """

    path: str  # Under the kind's part of the API.
    summary: str  # For the API's schema.

    @abstractmethod
    def look_up(self, rates: RatesT, request: RequestT, time: Facts, original: Rated[Any, Any, Any]) -> FactsT:
        """Gathers the facts for a follow-up. They must hold all that `calculate` needs of the original."""

    def is_priced_anew(self, request: RequestT, original: Rated[Any, Any, Any]) -> bool:
        """Whether it takes the version in force at its own time, and not the original's."""
        return False


class Kind(Operation[RatesT, RequestT, FactsT]):
    name: str  # Also the app's label and its part of the API's paths.
    settings_table: SettingsTable
    rate_tables: tuple[Table, ...]  # The first must have rows, unless BookChecks knows of other rates.
    file_layout: FileLayout
    follow_ups: tuple[FollowUp[RatesT, Any, Any], ...] = ()
    wording = frozenset({"label", "detail", "subject"})  # Fields of an outcome that a replay does not compare.
    unit: str | None = None  # What totals count, if not money.
    parts: tuple[object, ...] = ()

    @abstractmethod
    def look_up(self, rates: RatesT, request: RequestT, time: Facts, lookup: Lookup) -> FactsT:
        """Add outside facts to the time. Runs before each new calculation, and never in a replay.

        Leave a Refusal to `calculate`, so that it replays too. An InvalidRequest is not stored, and may be raised here.
        """

    def name_request(self, request: RequestT) -> str:
        """A few words by which people know it in a list, such as its lane."""
        return ", ".join(text for _, text in self.describe(request, None, 0)[:2])

    def total(self, rates: RatesT, request: RequestT, facts: FactsT) -> int:
        """Returns the total of `calculate`, or raises the same refusal. It may save time by building no lines."""
        return self.calculate(rates, request, facts).total

    def shift(self, rates: RatesT, request: RequestT, by: timedelta) -> RequestT:
        """Returns the request as if it were made that much later. It moves the dates other than `at`."""
        return request

    def part(self, part_type: type[PartT]) -> PartT:
        """Returns the kind's part of that type or, if it has none, a part with the defaults."""
        for part in self.parts:
            if isinstance(part, part_type):
                return part
        return part_type()

    def __reduce__(self) -> tuple[Any, ...]:
        return _registered, (self.name,)  # Another process has its own.

    @cached_property
    def sent_type(self) -> type[Request]:
        return with_bill(self.request_type)

    @property
    def app(self) -> AppConfig:
        return apps.get_app_config(self.name)

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {table.slug: table for table in (*self.rate_tables, self.settings_table)}

    @cached_property
    def operations(self) -> "dict[str | None, AnyOperation]":
        """The kind's operations, keyed by a calculation's `follow_up`, which is None for a quote."""
        return {None: self, **{follow_up.name: follow_up for follow_up in self.follow_ups}}


AnyOperation = Operation[Any, Any, Any]
AnyFollowUp = FollowUp[Any, Any, Any]
AnyKind = Kind[Any, Any, Any]
AnyRated = Rated[Any, Any, Any]
KINDS: dict[str, AnyKind] = {}


def register(kind: AnyKind) -> None:
    KINDS[kind.name] = kind


def _registered(name: str) -> AnyKind:
    return KINDS[name]
