"""Finding a member, and one member's tier, balance and statement."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import IO, Any

from django.db.models import Exists, OuterRef
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify

from loyalty.admin.corrections import AdjustForm
from loyalty.admin.frame import chosen_period, find_member, find_programme, show_ledger
from loyalty.calculator.rates import Programme
from loyalty.calculator.standing import earned_tier, next_tier
from loyalty.ledger.assignments import assignment_on
from loyalty.ledger.balances import member_at, programme_at
from loyalty.ledger.calls import LoyaltyStatementEntry
from loyalty.ledger.clock import present_of
from loyalty.ledger.exports import balances_sheet
from loyalty.ledger.listings import rewards_for
from loyalty.ledger.periods import day_in
from loyalty.ledger.sql import expiries, promo_uses, snapshot, standing_of
from loyalty.ledger.statements import statement, statement_sheet
from loyalty.models import Entry, Member, MemberDay
from rating.access.roles import HISTORY
from rating.admin.shell.exports import Export, Progress
from rating.admin.shell.pages import chosen_format, download_sheet, page, whole_number
from rating.books.timeline import Timeline
from rating.core.money import format_money
from rating.core.names import fold
from rating.sheets.writer import write_sheet

_MEMBERS_SHOWN, _ENTRIES_SHOWN, _DATES_SHOWN = 25, 100, 60
_SPEND_TITLES = {"rolling": "Spend in 12 months", "calendar_year": "Spend this year", "lifetime": "Spend so far"}


@page(get=HISTORY)
def member_list(request: HttpRequest, pk: int) -> HttpResponse:
    book, sought, after = find_programme(pk), request.GET.get("q", "").strip()[:200], request.GET.get("after", "")
    timeline, now, members = Timeline.of(book), timezone.now(), Member.objects.filter(book=book)
    found = list(members.filter(code__icontains=sought, code__gt=after).order_by("code")[: _MEMBERS_SHOWN + 1])
    shown, cursor = found[:_MEMBERS_SHOWN], found[-2].code if len(found) > _MEMBERS_SHOWN else None
    if sought and not after:
        holders = Entry.objects.filter(book=book, kind__in=Entry.Kind.values, code=sought).values("member")
        shown = list(dict.fromkeys([*members.filter(code=sought), *Member.objects.filter(pk__in=holders), *shown]))
    rows = [(member, member_at(timeline, member, present_of(timeline, member, now))) for member in shown]
    context = {"rows": rows, "sought": sought, "cursor": cursor}
    return show_ledger(request, book, "loyalty-members", "loyalty/members.html", context)


class ExportBalances(Export, kw_only=True):
    permission = HISTORY
    book: int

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
    member, now = find_member(pk), timezone.now()
    book, timeline = member.book, Timeline.of(member.book)
    at = present_of(timeline, member, now)
    today, programme = day_in(book, at), programme_at(timeline, at)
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
    end = whole_number(request.GET.get("before"), len(shown.entries))
    start = max(end - _ENTRIES_SHOWN, 0)
    entries = shown.entries[start:end][::-1]
    context |= {
        "statement": shown,
        "entries": _with_undoable(member, entries),
        "cursor": start,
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
    caps, used = programme.member_caps, promo_uses(member.book_id, member.code)
    names = {
        promo.folded_name: promo.name
        for promos in programme.promos.values()
        for promo in promos
        if promo.folded_name in caps and (promo.last_day >= today or promo.folded_name in used)
    }
    return [(names[name], used.get(name, 0), caps[name]) for name in sorted(names)]


def _way_up(programme: Programme, member: Member, at: datetime, today: date) -> dict[str, Any]:
    standing, digits = standing_of(programme, member.book_id, member.code, at, today), programme.digits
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
    present = present_of(Timeline.of(member.book), member, timezone.now())
    period, _ = chosen_period(request, day_in(member.book, present))
    sheet = statement_sheet(member.book, statement(member.book, member, period))
    return download_sheet(request, f"statement-{slugify(member.code)[:60]}-{period.first}-{period.last}", sheet)
