"""What an app declares once to get versions, history, batches, replay, impact, import, export and admin pages."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from django.apps import AppConfig, apps

from rating.core.bills import Mistake, Trial, with_bill
from rating.core.findings import Finding
from rating.core.quotes import Facts, Request, Result
from rating.core.reach import EVERYTHING, Reach

if TYPE_CHECKING:
    from rating.books.content import Content
    from rating.books.difference import Difference
    from rating.books.models import Version
    from rating.quotes.files.layouts import FileLayout
    from rating.tables.settings import SettingsTable
    from rating.tables.table import Table

RatesT = TypeVar("RatesT")
RequestT = TypeVar("RequestT", bound=Request)
FactsT = TypeVar("FactsT", bound=Facts)
Shares = dict[str, dict[str, int]]  # For each grouping, the weights by which its names share a total.


@dataclass(slots=True)
class Lookup:
    """What a look-up of outside facts may need."""

    book_id: int
    now: datetime
    memo: dict[Any, Any] = field(default_factory=dict)  # Lives for one batch, so that a fact is fetched once.
    revisiting: bool = False  # The requests were made at their times, so what they then changed is left out.


@dataclass(frozen=True)
class Link:
    """A page that a kind adds to the admin."""

    title: str
    url_name: str
    icon: str = "table"
    permission: str = "rating.view_book"


class Alert(NamedTuple):
    text: str
    url: str  # The page that deals with it.
    code: str | None = None  # Of the book whose editors can act on it. With None, that takes an editor of the kind.


class Operation(ABC, Generic[RatesT, RequestT, FactsT]):
    """A type of request that is calculated, stored, shown and replayed: a kind's quote, or one of its follow-ups."""

    name: str
    label: str
    request_type: type[RequestT]
    facts_type: type[FactsT]
    result_type: type[Result]
    calculation_links: tuple[Link, ...] = ()  # On the page of a result. The URL takes the calculation's id.

    @abstractmethod
    def calculate(self, rates: RatesT, request: RequestT, facts: FactsT) -> Result:
        """Pure: the same arguments give the same amounts, codes and sources, for ever. Only `wording` may change."""

    @abstractmethod
    def describe(self, request: RequestT, facts: FactsT | None, digits: int) -> list[tuple[str, str]]:
        """The request and its facts as labelled lines of an invoice."""

    @property
    def sent_type(self) -> type[Request]:
        """What a request is decoded as, when it comes and in a replay."""
        return self.request_type

    def complete_facts(self, request: RequestT, facts: FactsT) -> FactsT:
        """Adds what an earlier release did not store."""
        return facts

    def remarks(self, result: Any, digits: int) -> Iterable[str]:
        """Sentences for under a result's lines, about what they do not show."""
        return ()


@dataclass(frozen=True)
class Original:
    """The stored calculation that a follow-up is about, with the rates of its own version."""

    request: Request
    facts: Facts
    result: Result
    rates: Any


@dataclass(slots=True)
class Rated(Generic[RatesT, RequestT, FactsT]):
    """A right calculation, which a bill is held against."""

    rates: RatesT
    request: RequestT
    facts: FactsT
    result: Result


class FollowUp(Operation[RatesT, RequestT, FactsT]):
    """A request about a stored result, such as its refund. It is no sale, so totals and impact leave it out.

    Its request is a FollowUpRequest. `name` is stored with each one, so it never changes.
    """

    path: str  # Under the kind's part of the API.
    summary: str  # For the API's schema.

    @abstractmethod
    def look_up(self, rates: RatesT, request: RequestT, time: Facts, original: Original) -> FactsT:
        """As a kind's. The facts must hold all that `calculate` needs of the original."""

    def is_priced_anew(self, request: RequestT, original: Original) -> bool:
        """Whether it takes the version in force at its own time, and not the original's."""
        return False


class Kind(Operation[RatesT, RequestT, FactsT]):
    name: str  # Also the app's label and its part of the API's paths.
    icon: str
    follow_ups: "tuple[FollowUp[RatesT, Any, Any], ...]" = ()
    settings_table: "SettingsTable"
    rate_tables: "tuple[Table, ...]"  # The first must have rows, unless `has_other_rates`.
    file_layout: "FileLayout"
    wording = frozenset({"label", "detail", "subject"})  # Fields of an outcome that a replay does not compare.
    unit: str | None = None  # What totals count, if not money.
    guards_other_dates = False  # Quoting more than a day from now needs the history or rates scope.
    personal_columns: tuple[str, ...] = ()  # Of the layout. Try it has them only for users who may see calculations.
    private_facts: frozenset[str] = frozenset()  # Only a key with the history or ledger scope reads these.
    starting_points: Mapping[str, str] = {}  # What a new book can start from: titles, by folder under `starters/`.
    example_names: Mapping[str, str] = {}  # By the code of each example book.
    example_rivals: tuple[str, ...] = ()  # The example books that the demo compares with its book `demo`.
    # By the attribute of a column, in any table or in the layout: the tables and columns whose values forms offer.
    offered: Mapping[str, tuple[tuple[str, str], ...]] = {}
    form_fields: Mapping[str, str] = {}  # The layout's attribute for a request's field, where the names differ.
    mistakes: tuple[Mistake, ...] = ()  # Those that `trials` makes.
    menu: tuple[Link, ...] = ()  # In the sidebar.
    shared_actions: tuple[str, ...] = ()  # Logged with no book, and shown to the auditors of any of its books.
    book_links: tuple[Link, ...] = ()  # On a book's page. The URL takes the book's id.
    version_links: tuple[Link, ...] = ()  # Among a version's tabs. The URL takes the version's id.

    @abstractmethod
    def load(self, content: "Content") -> RatesT:
        """Arrange a version that has no faults for the calculator. Runs at a process's first use of the version."""

    @abstractmethod
    def look_up(self, rates: RatesT, request: RequestT, time: Facts, lookup: Lookup) -> FactsT:
        """Add outside facts to the time. Runs before each new calculation, and never in a replay.

        Leave a Refusal to `calculate`, so that it replays too. An InvalidRequest is not stored, and may be raised here.
        """

    @abstractmethod
    def example_request(self, random: Random, day: date) -> dict[str, Any]:
        """A request, without `book` and `at`, that the book `demo` can rate on that day."""

    def sample_requests(self, content: "Content", day: date) -> Iterable[dict[str, Any]]:
        """Requests made from a book's own rows, without `book` and `at`. Try it opens on the first that is rated."""
        return ()

    def name_request(self, request: RequestT) -> str:
        """A few words by which people know it in a list, such as its lane."""
        return ", ".join(text for _, text in self.describe(request, None, 0)[:2])

    def total(self, rates: RatesT, request: RequestT, facts: FactsT) -> int:
        """That of `calculate`, with its refusals. Comparisons and trials need no lines, so it may skip those."""
        return self.calculate(rates, request, facts).total

    def total_with_shares(self, rates: RatesT, request: RequestT, facts: FactsT) -> tuple[int, Shares]:
        """As `total`, and as cheaply, with the groups that only pricing shows. Impact needs no more of a result."""
        return self.total(rates, request, facts), {}

    def trials(self, right: Rated[RatesT, RequestT, FactsT], lookup: Lookup) -> Iterable[Trial]:
        """Each single mistake that this calculation leaves room for. Runs only for a bill that differs from it."""
        return ()

    def group_names(self, request: RequestT) -> dict[str, str]:
        """By what totals are broken down, such as {"lane": "276 to 326"}, as far as the request alone says."""
        return {}

    def check(self, content: "Content", difference: "Difference") -> Iterable[Finding]:
        """Faults and warnings that span rows or tables. Runs outside any transaction, once each row is right."""
        return ()

    def customer_of(self, request: RequestT) -> str:
        """The folded name of the customer whose contract prices this request, to which a key can be limited."""
        return ""

    def fields_barred_to_customers(self, request: RequestT) -> list[str]:
        """Those in this request that set its own price, which a key that is limited to customers may not send."""
        return []

    def has_other_rates(self, content: "Content") -> bool:
        """Whether it can price something with its first table empty."""
        return False

    def base_behind(self, line: Any) -> str | None:
        """The base that holds a line's source, if that is not the calculation's own version."""
        return None

    def settings_shown_by(self, content: "Content") -> Mapping[str, str]:
        """Text for settings that a draft leaves out and that its rows settle. Publishing writes them."""
        return {}

    def shift(self, rates: RatesT, request: RequestT, by: timedelta) -> RequestT:
        """The request as if it were made that much later, for dates other than `at`."""
        return request

    def terms(self, version: "Version") -> Mapping[str, list[str]]:
        """Its rules as sentences under headings, for the book's page."""
        return {}

    def alerts(self, now: datetime, reach: Reach = EVERYTHING) -> Iterable[Alert]:
        """For the home page. They name no book beyond the reach."""
        return ()

    def verify(self) -> Iterable[str]:
        """What `ratebook verify` should report about the kind's own records."""
        return ()

    def prepare_demo(self, now: datetime) -> None:
        """Runs each time the demo starts, once the example books exist and before any quote."""
        return

    def __reduce__(self) -> tuple[Any, ...]:
        return _registered, (self.name,)  # Another process has its own.

    @cached_property
    def sent_type(self) -> type[Request]:
        return with_bill(self.request_type)

    @property
    def app(self) -> AppConfig:
        return apps.get_app_config(self.name)

    @property
    def examples(self) -> Path:
        """Holds a folder of CSV files for each example book."""
        return Path(self.app.path, "examples")

    @cached_property
    def tables(self) -> "dict[str, Table]":
        return {table.slug: table for table in (*self.rate_tables, self.settings_table)}

    @cached_property
    def operations(self) -> "dict[str | None, AnyOperation]":
        """By a calculation's `follow_up`, which is None for a quote."""
        return {None: self, **{follow_up.name: follow_up for follow_up in self.follow_ups}}


AnyOperation = Operation[Any, Any, Any]
AnyFollowUp = FollowUp[Any, Any, Any]
AnyKind = Kind[Any, Any, Any]
KINDS: dict[str, AnyKind] = {}


def register(kind: AnyKind) -> None:
    KINDS[kind.name] = kind


def _registered(name: str) -> AnyKind:
    return KINDS[name]
