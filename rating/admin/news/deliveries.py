"""Every webhook message and email with its outcome, and Resend."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from rating.access.roles import SUPERUSER
from rating.admin.news.webhooks import SuperuserAdmin
from rating.admin.shell.kept_forms import origin_of
from rating.admin.shell.pages import page
from rating.core.names import counted
from rating.core.times import format_time
from rating.news.models import Delivery
from rating.news.outbox import resend

_TONES = {Delivery.State.WAITING: "warn", Delivery.State.DELIVERED: "good", Delivery.State.FAILED: "bad"}


@admin.register(Delivery)
class DeliveryAdmin(SuperuserAdmin):
    list_display = ["subject", "to", "queued", "result", "again"]
    list_filter = ["state", "webhook"]
    list_select_related = ["webhook"]
    list_per_page = 50
    fields = ["subject", "to", "queued", "result", "attempts", "content"]
    ordering = ["-pk"]
    show_full_result_count = False
    actions = ["resend_selected"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def to(self, delivery: Delivery) -> str:
        return str(delivery.webhook or delivery.address)

    def queued(self, delivery: Delivery) -> str:
        return format_time(delivery.created_at, timezone.get_current_timezone())

    @admin.display(description="Outcome")
    def result(self, delivery: Delivery) -> str:
        state, words = Delivery.State(delivery.state), delivery.outcome
        if state == Delivery.State.WAITING and delivery.webhook and not delivery.webhook.is_active:
            words += " The webhook is switched off."
        elif state == Delivery.State.WAITING and delivery.attempts:
            due = format_time(delivery.due_at, timezone.get_current_timezone())
            words += f" Attempt {delivery.attempts + 1} is due on {due}."
        badge = '<span class="rb"><span class="rb-badge {}">{}</span> {}</span>'
        return format_html(badge, _TONES[state], state.label, words)

    def content(self, delivery: Delivery) -> str:
        return format_html('<div style="overflow-wrap: anywhere; white-space: pre-wrap">{}</div>', delivery.body)

    @admin.display(description="")
    def again(self, delivery: Delivery) -> str:
        button = '<span class="rb"><button class="rb-button" formaction="{}" formnovalidate>Resend</button></span>'
        return format_html(button, reverse("resend", args=[delivery.pk]))

    @admin.action(description="Resend selected deliveries", permissions=["view"])
    def resend_selected(self, request: HttpRequest, deliveries: QuerySet[Delivery]) -> None:
        _resend(request, deliveries)


def _resend(request: HttpRequest, deliveries: QuerySet[Delivery]) -> None:
    messages.success(request, f"Queued {counted(resend(deliveries), 'message')} again.")


@page(post=SUPERUSER)
def resend_one(request: HttpRequest, pk: int) -> HttpResponse:
    _resend(request, Delivery.objects.filter(pk=pk))
    return redirect(origin_of(request) or "admin:rating_delivery_changelist")
