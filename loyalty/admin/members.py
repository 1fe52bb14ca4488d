"""Finding a member, and one member's tier, balance and statement."""

from datetime import date, datetime
from typing import Any
from uuid import uuid4

from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.text import slugify

from loyalty.admin.frame import chosen_period, find_programme, show_ledger
from loyalty.calculator.rates import Programme
from loyalty.ledger import corrections
from loyalty.ledger.balances import member_at, programme_at
from loyalty.ledger.calls import MAX_REASON
from loyalty.ledger.periods import day_in
from loyalty.ledger.sql import expiries, last_entry, snapshot, standing_of
from loyalty.ledger.statements import statement, statement_sheet
from loyalty.models import Entry, Member, MemberDay
from rating.access.roles import EDIT, HISTORY
from rating.admin.shell.pages import caller_of, cleaned, download_sheet, page, whole_number
from rating.books.timeline import Timeline
from rating.core.money import MAX_AMOUNT, format_money
from rating.core.names import counted, fold

_MEMBERS_SHOWN, _ENTRIES_SHOWN, _DATES_SHOWN = 25, 100, 60


class AdjustForm(forms.Form):
    points = forms.IntegerField(
        min_value=-MAX_AMOUNT, max_value=MAX_AMOUNT, help_text="A negative number takes points, and may leave a debt."
    )
    reason = forms.CharField(max_length=MAX_REASON, help_text="It shows on the member's statement.")
    token = forms.UUIDField(widget=forms.HiddenInput, initial=uuid4)


class AssignForm(forms.Form):
    tier = forms.CharField(required=False)
    reason = forms.CharField(max_length=2_000)


def _find(pk: int) -> Member:
    return get_object_or_404(Member.objects.select_related("book"), pk=pk)


def _present(member: Member) -> datetime:
    """Now, or the latest entry if that was dated ahead: what staff post next comes after it."""
    now, last = timezone.now(), last_entry(member)
    return max(now, last.posted_at) if last else now


@page(get=HISTORY)
def member_list(request: HttpRequest, pk: int) -> HttpResponse:
    book, sought, after = find_programme(pk), request.GET.get("q", "").strip()[:200], request.GET.get("after", "")
    timeline, now, members = Timeline.of(book), timezone.now(), Member.objects.filter(book=book)
    found = list(members.filter(code__icontains=sought, code__gt=after).order_by("code")[: _MEMBERS_SHOWN + 1])
    shown, cursor = found[:_MEMBERS_SHOWN], found[-2].code if len(found) > _MEMBERS_SHOWN else None
    if sought and not after:
        holders = Entry.objects.filter(book=book, kind__in=Entry.Kind.values, code=sought).values("member")
        shown = list(dict.fromkeys([*members.filter(code=sought), *Member.objects.filter(pk__in=holders), *shown]))
    rows = [(member, member_at(timeline, member, now)) for member in shown]
    context = {"rows": rows, "sought": sought, "cursor": cursor}
    return show_ledger(request, book, "loyalty-members", "loyalty/members.html", context)


@page(get=HISTORY)
def member_page(request: HttpRequest, pk: int) -> HttpResponse:
    member = _find(pk)
    book, timeline, at = member.book, Timeline.of(member.book), _present(member)
    today, programme = day_in(book, at), programme_at(timeline, at)
    period, period_form = chosen_period(request, today)
    with snapshot():
        shown = statement(book, member, period)
        maturing = MemberDay.objects.filter(member=member, day__gt=today, matured__gt=0).order_by("day")
        context = {
            "member": member,
            "state": member_at(timeline, member, at),
            "expiries": expiries(member, today, limit=_DATES_SHOWN),
            "maturing": list(maturing[:_DATES_SHOWN]),
            **_way_up(programme, member, at, today),
        }
    end = whole_number(request.GET.get("before"), len(shown.entries))
    start = max(end - _ENTRIES_SHOWN, 0)
    context |= {
        "statement": shown,
        "entries": shown.entries[start:end][::-1],
        "cursor": start,
        "period": period,
        "period_form": period_form,
        "adjust_form": AdjustForm(),
        "tiers": sorted(programme.tiers.values(), key=lambda tier: tier.percent),
    }
    return show_ledger(request, book, "loyalty-members", "loyalty/member.html", context, member.code)


def _way_up(programme: Programme, member: Member, at: datetime, today: date) -> dict[str, Any]:
    spend, assigned = standing_of(member.book_id, member.code, at, today)
    way = {
        "spend": spend,
        "spend_text": format_money(spend, programme.digits),
        "earned": programme.tier_of_member(spend, None),
        "assignment": member.assignments.order_by("id").last() if assigned else None,
        "assigned_exists": fold(assigned or "") in programme.tiers,
    }
    if threshold := next((threshold for threshold, _ in programme.ladder if threshold > spend), None):
        following = programme.tier_of_member(threshold, None)
        way |= {"following": following, "lacking": format_money(threshold - spend, programme.digits)}
    return way


@page(get=HISTORY)
def export_statement(request: HttpRequest, pk: int) -> FileResponse:
    member = _find(pk)
    period, _ = chosen_period(request, day_in(member.book, _present(member)))
    sheet = statement_sheet(member.book, statement(member.book, member, period))
    return download_sheet(request, f"statement-{slugify(member.code)[:60]}-{period.first}-{period.last}", sheet)


@page(post=EDIT)
def adjust_points(request: HttpRequest, pk: int) -> HttpResponse:
    member, given = _find(pk), cleaned(AdjustForm(request.POST))
    points, token = given["points"], f"admin-{given['token'].hex[-12:]}"
    posted = corrections.adjust(member, points, given["reason"], token=token, by=caller_of(request))
    done = f"{'Added' if points > 0 else 'Took'} {counted(abs(points), 'point')}."
    messages.success(request, "This adjustment was already made." if posted.repeated else done)
    return redirect("loyalty-member", pk)


@page(post=EDIT)
def assign_tier(request: HttpRequest, pk: int) -> HttpResponse:
    given = cleaned(AssignForm(request.POST))
    corrections.assign_tier(_find(pk), given["tier"], given["reason"], by=caller_of(request), now=timezone.now())
    messages.success(
        request, f"Assigned the tier {given['tier']}." if given["tier"] else "The tier follows spend again."
    )
    return redirect("loyalty-member", pk)
