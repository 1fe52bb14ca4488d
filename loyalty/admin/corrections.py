"""What staff do to one member: adjust the points, undo that, and assign a tier."""

from uuid import uuid4

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone

from loyalty.admin.frame import find_member, show_ledger
from loyalty.ledger import assignments, corrections
from loyalty.ledger.balances import member_at, programme_at
from loyalty.ledger.calls import MAX_REASON
from loyalty.ledger.clock import present_of
from loyalty.models import Entry
from rating.access.roles import EDIT
from rating.admin.shell.forms import DayField
from rating.admin.shell.pages import caller_of, cleaned, page
from rating.books.drafts import required_reason
from rating.books.timeline import Timeline
from rating.core.money import MAX_AMOUNT, format_money
from rating.core.names import counted

# An adjustment of at least this many points, or worth at least this many minor units, must be confirmed.
LARGE_POINTS, LARGE_VALUE = 10_000, 50_000


class AdjustForm(forms.Form):
    points = forms.IntegerField(
        min_value=-MAX_AMOUNT, max_value=MAX_AMOUNT, help_text="A negative number takes points, and may leave a debt."
    )
    reason = forms.CharField(max_length=MAX_REASON, help_text="It shows on the member's statement.")
    token = forms.UUIDField(widget=forms.HiddenInput, initial=uuid4)


class AssignForm(forms.Form):
    tier = forms.CharField(required=False)
    last_day = DayField(required=False)
    reason = forms.CharField(max_length=2_000)


@page(post=EDIT)
def adjust_points(request: HttpRequest, pk: int) -> HttpResponse:
    member = find_member(pk)
    form = AdjustForm(request.POST)
    given = cleaned(form)
    timeline = Timeline.of(member.book)
    now = timezone.now()
    points = given["points"]
    programme = programme_at(timeline, now)
    value = programme.value_of(abs(points))
    if (abs(points) >= LARGE_POINTS or value >= LARGE_VALUE) and request.POST.get("confirmed") != str(points):
        context = {
            "member": member,
            "form": form,
            "points": points,
            "size": abs(points),
            "worth": format_money(value, programme.digits),
            "before": member_at(timeline, member, present_of(member, now)).available,
        }
        template = "loyalty/confirm_adjustment.html"
        return show_ledger(request, member.book, "loyalty-members", template, context, "Confirm the adjustment")
    token = f"admin-{given['token'].hex[-12:]}"
    posted = corrections.adjust(member, points, given["reason"], token=token, by=caller_of(request))
    done = f"{'Added' if points > 0 else 'Took'} {counted(abs(points), 'point')}."
    messages.success(request, "This adjustment was already made." if posted.repeated else done)
    return redirect("loyalty-member", pk)


@page(post=EDIT)
def undo_adjustment(request: HttpRequest, pk: int) -> HttpResponse:
    adjustment = get_object_or_404(Entry, pk=pk, kind=Entry.Kind.ADJUSTMENT)
    posted = corrections.undo(adjustment, required_reason(request.POST.get("reason", "")), by=caller_of(request))
    done = f"Undid the adjustment: {posted.entry.points:+,} points."
    messages.success(request, "This adjustment was already undone." if posted.repeated else done)
    return redirect("loyalty-member", adjustment.member_id)


@page(post=EDIT)
def assign_tier(request: HttpRequest, pk: int) -> HttpResponse:
    given = cleaned(AssignForm(request.POST))
    assignments.assign_tier(find_member(pk), by=caller_of(request), now=timezone.now(), **given)
    messages.success(
        request, f"Assigned the tier {given['tier']}." if given["tier"] else "The tier follows spend again."
    )
    return redirect("loyalty-member", pk)
