"""Webhooks, and every message and email with its outcome. They carry all books' news, so they are for superusers."""

from typing import Any
from urllib.parse import SplitResult, urlsplit

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldBooleanWidget

from rating.access.roles import SUPERUSER
from rating.admin.shell.kept_forms import origin_of
from rating.admin.shell.pages import caller_of, page
from rating.audit.log import log_change
from rating.core.names import counted
from rating.core.times import format_time
from rating.news.events import event_labels
from rating.news.models import Delivery, Undelivered, Webhook, new_secret
from rating.news.outbox import resend
from rating.news.webhooks import PrivateAddress, WebhookAction, allowed_addresses, split_url

_TONES = {Delivery.State.WAITING: "warn", Delivery.State.DELIVERED: "good", Delivery.State.FAILED: "bad"}


class SuperuserAdmin(ModelAdmin):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm(SUPERUSER)

    has_module_permission = has_add_permission = has_change_permission = has_delete_permission = has_view_permission


class WebhookForm(forms.ModelForm[Webhook]):
    events = forms.MultipleChoiceField(
        choices=lambda: [(name, f"{label} ({name})") for name, label in sorted(event_labels().items())],
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
    )
    renew_secret = forms.BooleanField(
        required=False, widget=UnfoldBooleanWidget, help_text="The old one stops working at once."
    )

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        try:
            parts = split_url(url)
            if "url" in self.changed_data:
                _refuse_private(parts)
        except Undelivered as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return url


def _refuse_private(url: SplitResult) -> None:
    """Refuses a private address. A host that has no address yet is let through, as each delivery checks again."""
    try:
        allowed_addresses(url)
    except Undelivered as refusal:
        if isinstance(refusal, PrivateAddress):
            raise


def _logged(webhook: Webhook) -> dict[str, str]:
    """Describes a webhook for the change log. Only the URL's host is logged, as the rest may hold a token."""
    active = "yes" if webhook.is_active else "no"
    host = urlsplit(webhook.url).netloc
    return {"name": webhook.name, "host": host, "events": ", ".join(webhook.events), "active": active}


@admin.register(Webhook)
class WebhookAdmin(SuperuserAdmin):
    form = WebhookForm
    list_display = ["name", "url", "sends", "is_active", "messages"]
    readonly_fields = ["signing_secret", "messages"]
    ordering = ["name"]
    actions = None

    def get_fields(self, request: HttpRequest, obj: Webhook | None = None) -> Any:
        return ["name", "url", "events", "is_active", *(("signing_secret", "renew_secret", "messages") if obj else ())]

    def sends(self, webhook: Webhook) -> str:
        return ", ".join(webhook.events)

    def signing_secret(self, webhook: Webhook) -> str:
        return format_html("<code>{}</code>", webhook.secret)

    def messages(self, webhook: Webhook) -> str:
        waiting = webhook.deliveries.filter(state=Delivery.State.WAITING).count()
        url = f"{reverse('admin:rating_delivery_changelist')}?webhook__id__exact={webhook.pk}"
        return format_html('<span class="rb"><a href="{}">Deliveries</a> ({} waiting)</span>', url, f"{waiting:,}")

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        before = _logged(Webhook.objects.get(pk=obj.pk)) if change else None
        notes = {"url": "It has another URL.", "renew_secret": "It has a new secret."}
        if form.cleaned_data.get("renew_secret"):
            obj.secret = new_secret()
        obj.save()
        if form.has_changed():
            log_change(
                caller_of(request),
                WebhookAction.CHANGED if change else WebhookAction.ADDED,
                subject=obj.name,
                before=before,
                after=_logged(obj),
                note=" ".join(text for name, text in notes.items() if change and name in form.changed_data),
            )

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        self.message_user(request, "Added. Give the receiver the signing secret below.")
        return redirect("admin:rating_webhook_change", obj.pk)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Only counts the deliveries. Django would list each of them, and there can be millions."""
        counts = {"webhooks": len(objs), "deliveries": Delivery.objects.filter(webhook__in=objs).count()}
        return list(map(str, objs)), counts, set(), []

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        log_change(caller_of(request), WebhookAction.REMOVED, subject=obj.name, before=_logged(obj))
        obj.delete()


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
        state = Delivery.State(delivery.state)
        words = delivery.outcome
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
