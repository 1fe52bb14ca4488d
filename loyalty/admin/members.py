"""Finding a member, and one member's tier, balance and statement."""

from collections.abc import Sequence
from datetime import date, datetime
from functools import cache
from typing import IO, Any

from django.core.paginator import Paginator
from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator, slugify

from loyalty.admin.corrections import AdjustForm
from loyalty.admin.frame import chosen_period, find_member, find_programme, ledger_frame, show_ledger
from loyalty.calculator.rates import Programme
from loyalty.calculator.standing import earned_tier, next_tier
from loyalty.ledger.assignments import assignment_on
from loyalty.ledger.balances import member_at, programme_at
from loyalty.ledger.calls import LoyaltyStatementEntry
from loyalty.ledger.clock import present_of, refuse_wrong_clock
from loyalty.ledger.exports import balances_sheet
from loyalty.ledger.listings import rewards_for
from loyalty.ledger.periods import day_in
from loyalty.ledger.sql import expiries, promo_uses, snapshot, standing_of
from loyalty.ledger.statements import statement, statement_sheet
from loyalty.models import Entry, Member, MemberDay
from rating.access.roles import HISTORY
from rating.admin.runs.exports import Export
from rating.admin.shell.lists import PlainList, badge, link
from rating.admin.shell.pages import chosen_format, download_sheet, page
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.callers import BookSet
from rating.core.money import format_money
from rating.core.names import fold
from rating.core.times import format_day
from rating.runs.tasks import Progress
from rating.sheets.writer import write_sheet

_ENTRIES_SHOWN, _DATES_SHOWN = 100, 60
_SPEND_TITLES = {"rolling": "Spend in 12 months", "calendar_year": "Spend this year", "lifetime": "Spend so far"}


class MemberList(PlainList):
    list_display = ["member", "tier", "available", "pending", "next_to_expire"]
    list_before_template = "loyalty/members.html"  # type: ignore[assignment]
    list_per_page = 25
    search_fields = ["code"]
    search_help_text = "Part of a member's id, or an order's whole id"

    def __init__(self, book: Book) -> None:
        super().__init__(Member.objects.filter(book=book).order_by("code"))
        self._book = book
        timeline = Timeline.of(book)
        self._state = cache(lambda member: member_at(timeline, member, present_of(member, timezone.now())))

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        """Searches members' ids. A member with exactly that id, or with an entry that has it, comes first."""
        sought = search_term.strip()[:200]
        if not sought:
            return queryset, False
        holders = Entry.objects.filter(book=self._book, kind__in=Entry.Kind.values, code=sought).values("member")
        exact = Q(code=sought) | Q(pk__in=holders)
        found = queryset.filter(exact | Q(code__icontains=sought))
        return found.order_by(ExpressionWrapper(exact, BooleanField()).desc(), "code"), False

    def member(self, member: Member) -> str:
        return link(reverse("loyalty-member", args=[member.pk]), Truncator(member.code).chars(60))

    def tier(self, member: Member) -> str:
        return self._state(member).tier

    def available(self, member: Member) -> str:
        points = self._state(member).available
        return badge("bad", f"Debt {points:,}") if points < 0 else f"{points:,}"

    def pending(self, member: Member) -> str:
        return f"{self._state(member).pending:,}"

    def next_to_expire(self, member: Member) -> str:
        expiry = self._state(member).next_expiry
        return f"{expiry.points:,}, good through {format_day(expiry.date)}" if expiry else ""


@page(get=HISTORY)
def member_list(request: HttpRequest, pk: int) -> HttpResponse:
    book = find_programme(pk)
    refuse_wrong_clock(book, timezone.now())
    context, crumbs = ledger_frame(request, book, "loyalty-members")
    return MemberList(book).show(request, "Members", context, crumbs)


class ExportBalances(Export, kw_only=True):
    permission = HISTORY
    book: int

    def books(self, own: BookSet) -> BookSet:
        return find_programme(self.book).as_set

    def is_above(self, rows: int) -> bool:
        return Member.objects.filter(book=self.book)[rows:].exists()

    def write(self, file: IO[bytes], on_progress: Progress) -> None:
        timeline = Timeline.of(find_programme(self.book))
        write_sheet(file, balances_sheet(timeline, timezone.now(), on_progress), self.format)


@page(get=HISTORY, post=HISTORY)
def export_balances(request: HttpRequest, pk: int) -> HttpResponseBase:
    book = find_programme(pk)
    name = f"balances-{book.code}-{day_in(book, timezone.now())}"
    export = ExportBalances(name=name, format=chosen_format(request), book=pk)
    return export.respond(request, back=reverse("loyalty-members", args=[pk]))


@page(get=HISTORY)
def member_page(request: HttpRequest, pk: int) -> HttpResponse:
    member = find_member(pk)
    now = timezone.now()
    book = member.book
    timeline = Timeline.of(member.book)
    at = present_of(member, now)
    today = day_in(book, at)
    programme = programme_at(timeline, at)
    period, period_form = chosen_period(request, today)
    with snapshot():
        shown = statement(book, member, period)
        maturing = MemberDay.objects.filter(member=member, day__gt=today, matured__gt=0).order_by("day")
        state = member_at(timeline, member, at)
        context = {
            "member": member,
            "state": state,
            "expiries": expiries(member, today, limit=_DATES_SHOWN),
            "maturing": list(maturing[:_DATES_SHOWN]),
            "has_rewards": bool(programme.rewards),
            "rewards": [(one, one.points - state.available) for one in rewards_for(timeline, member, now)],
            "caps": _caps_used(programme, member, today),
            **_way_up(programme, member, at, today),
        }
    entries = Paginator(shown.entries[::-1], _ENTRIES_SHOWN).get_page(request.GET.get("page"))
    context |= {
        "statement": shown,
        "entries": _with_undoable(member, entries),
        "page": entries,
        "period": period,
        "period_form": period_form,
        "adjust_form": AdjustForm(),
        "tiers": sorted(programme.tiers.values(), key=lambda tier: tier.percent),
    }
    return show_ledger(request, book, "loyalty-members", "loyalty/member.html", context, member.code)


def _with_undoable(member: Member, lines: Sequence[LoyaltyStatementEntry]) -> list[tuple[Any, int | None]]:
    """Each line with its entry's id, if it is an adjustment that still stands."""
    kind = Entry.Kind.ADJUSTMENT
    shown = Entry.objects.filter(book=member.book, kind=kind, code__in=[line.id for line in lines if line.kind == kind])
    standing = dict(shown.exclude(Exists(Entry.objects.filter(origin=OuterRef("pk")))).values_list("code", "pk"))
    return [(line, standing.get(line.id or "") if line.kind == kind else None) for line in lines]


def _caps_used(programme: Programme, member: Member, today: date) -> list[tuple[str, int, int]]:
    """The name, use and cap of each capped promo that has not ended, or that the member has used."""
    caps = programme.member_caps
    used = promo_uses(member.book_id, member.code)
    names = {
        promo.folded_name: promo.name
        for promos in programme.promos.values()
        for promo in promos
        if promo.folded_name in caps and (promo.last_day >= today or promo.folded_name in used)
    }
    return [(names[name], used.get(name, 0), caps[name]) for name in sorted(names)]


def _way_up(programme: Programme, member: Member, at: datetime, today: date) -> dict[str, Any]:
    standing = standing_of(programme, member.book_id, member.code, at, today)
    digits = programme.digits
    way = {
        "spend": standing.current_spend,
        "spend_title": _SPEND_TITLES[programme.tier_period],
        "spend_text": format_money(standing.current_spend, digits),
        "last_year": standing.last_years_spend and format_money(standing.last_years_spend, digits),
        "earned": earned_tier(programme, standing.spend),
        "assignment": assignment_on(member, today),
        "assigned_exists": fold(standing.assigned or "") in programme.tiers,
    }
    if following := next_tier(programme, standing):
        way |= {"following": following[0], "lacking": format_money(following[1], digits)}
    return way


@page(get=HISTORY)
def export_statement(request: HttpRequest, pk: int) -> FileResponse:
    member = find_member(pk)
    present = present_of(member, timezone.now())
    period, _ = chosen_period(request, day_in(member.book, present))
    sheet = statement_sheet(member.book, statement(member.book, member, period))
    return download_sheet(request, f"statement-{slugify(member.code)[:60]}-{period.first}-{period.last}", sheet)
