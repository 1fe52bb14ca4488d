import json
import socket
import ssl
import subprocess
from datetime import timedelta
from ipaddress import IPv6Address, ip_network

import pytest
import standardwebhooks
from django.db import transaction
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from rating.books import publication
from rating.core.callers import COMMAND_LINE
from rating.models import Change, Delivery, Version, Webhook
from rating.news import outbox, webhooks
from rating.news.events import event_labels
from rating.news.webhooks import is_public
from tests.loyalty.shop import Shop
from tests.servers import free_port
from tests.support import lanes

ADD = "/admin/rating/webhook/add/"


@pytest.fixture
def hook(db, settings):
    """Adds a webhook, on a site that may send to loopback."""
    settings.RATEBOOK_WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    return lambda url, events=None: Webhook.objects.create(name="Shop", url=url, events=events or list(event_labels()))


def publish(api, rate=40, **fields):
    return api.publish("freight", "acme", lanes(f"276,326,0,{rate},36"), **fields)


def attempt(webhook):
    """Its one delivery, after an attempt that does not wait for its time."""
    webhook.deliveries.update(due_at=timezone.now())
    outbox.send_due(webhook.pk)
    return webhook.deliveries.get()


def verified(server, webhook):
    """The events that it got, as the standard's own library reads them."""
    outbox.send_due(webhook.pk)
    return [standardwebhooks.Webhook(webhook.secret).verify(body, headers) for _, headers, body in server.received]


def test_publications_and_withdrawals_are_signed_and_sent_to_those_that_want_them(api, hook, receiver):
    every, some = receiver(), receiver()
    to_every, to_some = hook(every.url), hook(some.url, ["version.withdrawn"])
    publish(api, reason="Zoë's rates")
    publish(api, 41, publish="false")
    publish(api, 42, effective="2090-01-01")
    publication.withdraw(scheduled := Version.objects.get(number=2), COMMAND_LINE, reason="Too dear.")
    first, second, third = verified(every, to_every)
    assert [event["type"] for event in (first, second, third)] == ["version.published"] * 2 + ["version.withdrawn"]
    assert first["data"].items() >= {"kind": "freight", "book": "acme", "version": 1, "reason": "Zoë's rates"}.items()
    assert (second["data"]["effective_at"], second["data"]["withdrawn_at"]) == ("2090-01-01T00:00:00Z", None)
    assert (third["data"]["content_hash"], third["data"]["withdrawal_reason"]) == (scheduled.content_hash, "Too dear.")
    assert verified(some, to_some) == [third]
    assert {path for path, _, _ in every.received} == {"/hook?token=t0ken"}
    assert set(Delivery.objects.values_list("state", "outcome")) == {("delivered", "Answered 204.")}


def test_each_ledger_entry_is_sent_once_as_the_feed_lists_it(api, hook, receiver):
    shop, webhook = Shop(api).publish(), hook((server := receiver()).url)
    for _ in range(2):
        shop.order("2020-01-05T12:00:00", 10_000, order="A-1")
    assert shop.redeem("2020-01-06T12:00:00", 10**6)["status"] == 422
    shop.refund("2020-01-07T12:00:00", "A-1")
    events = verified(server, webhook)
    assert [event["data"] for event in events] == [
        {"book": "shop", "entry": e} for e in shop.get("entries/")["results"]
    ]
    assert [event["data"]["entry"]["kind"] for event in events] == ["order", "refund"]


def test_what_is_rolled_back_is_not_announced(api, hook, receiver):
    hook(receiver().url)
    with transaction.atomic():
        publish(api)
        assert Delivery.objects.count() == 1
        transaction.set_rollback(True)
    assert not Delivery.objects.exists()


def test_a_failure_is_tried_again_with_longer_pauses_and_one_id_until_resend(api, hook, receiver, staff):
    webhook = hook((server := receiver(500)).url)
    publish(api)
    pauses = []
    while (delivery := attempt(webhook)).state == "waiting":
        pauses.append(delivery.due_at - delivery.attempted_at)
        outbox.send_due(webhook.pk)
        assert len(server.received) == len(pauses)
    assert pauses == sorted(pauses)
    assert timedelta(days=3) < sum(pauses, timedelta()) < timedelta(days=4)
    client = staff("admin")
    assert "Answered 500." in client.get("/admin/rating/delivery/").text
    assert "version.published" in client.get(f"/admin/rating/delivery/{delivery.pk}/change/").text
    server.answer = 200
    client.post(f"/admin/deliveries/{delivery.pk}/resend/")
    assert len(verified(server, webhook)) == 12
    assert len({(headers["webhook-id"], body) for _, headers, body in server.received}) == 1
    assert webhook.deliveries.get().state == "delivered"
    client.post("/admin/rating/delivery/", {"action": "resend_selected", "_selected_action": delivery.pk})
    assert len(verified(server, webhook)) == 13


def test_a_message_whose_worker_died_is_sent_again(api, hook, receiver, monkeypatch):
    webhook = hook((server := receiver()).url)
    publish(api)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(outbox, "send_webhook", lambda *_: exit())
        outbox.send_due(webhook.pk)
    assert verified(server, webhook) == []
    later = timezone.now() + outbox.CLAIMED_FOR
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert len(verified(server, webhook)) == 1


def test_a_redirect_is_not_followed(api, hook, receiver):
    elsewhere = receiver()

    def redirect(handler):
        handler.send_response(307)
        handler.send_header("Location", elsewhere.url)
        handler.end_headers()

    webhook = hook(receiver(redirect).url)
    publish(api)
    assert (attempt(webhook).outcome, elsewhere.received) == ("Answered 307. Redirects are not followed.", [])


def test_gone_switches_the_webhook_off(api, hook, receiver):
    webhook = hook(receiver(410).url)
    publish(api)
    assert attempt(webhook).state == "failed"
    publish(api, 41)
    assert (Delivery.objects.count(), Webhook.objects.get().is_active) == (1, False)


def trickle(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b"x")


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (trickle, "No answer within"),
        (lambda handler: handler.server.closing.wait(), "No answer within"),
        (lambda handler: handler.wfile.write(b"\0hello\r\n"), "no HTTP answer"),
        (lambda handler: None, "no HTTP answer"),
        (None, "No connection"),
    ],
    ids=["trickles", "silent", "no http", "hangs up", "down"],
)
def test_a_broken_receiver_is_given_up_on_for_now(api, hook, receiver, monkeypatch, answer, outcome):
    monkeypatch.setattr(webhooks, "WAIT_SECONDS", 0.5 if "within" in outcome else 15)
    webhook = hook(receiver(answer).url if answer else f"http://127.0.0.1:{free_port()}/")
    publish(api)
    assert outcome in (delivery := attempt(webhook)).outcome
    assert delivery.state == "waiting"


def resolving(monkeypatch, *answers):
    """Each look-up of a name gives the next loopback address. Returns the addresses that are then connected to."""
    names, connected = iter(answers), []
    look_up, connect = socket.getaddrinfo, socket.create_connection

    def getaddrinfo(host, *arguments, **options):
        return look_up(host if host.startswith("127.") else next(names), *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(socket, "create_connection", lambda to, *rest: connected.append(to) or connect(to, *rest))
    return connected


def test_a_private_address_is_refused_at_each_attempt_unless_allowed(api, hook, receiver, settings, monkeypatch):
    webhook = hook(f"http://localhost:{(server := receiver()).server_port}/")
    publish(api)
    connected, allowed = resolving(monkeypatch, "127.0.0.1", "127.0.0.1"), settings.RATEBOOK_WEBHOOK_NETWORKS
    settings.RATEBOOK_WEBHOOK_NETWORKS = []
    assert "127.0.0.1 is a private address" in attempt(webhook).outcome
    assert connected == []
    # A second look-up in one attempt would find no answer left: it connects to the address that it checked.
    settings.RATEBOOK_WEBHOOK_NETWORKS = allowed
    assert attempt(webhook).state == "delivered"
    assert connected == [server.server_address]
    assert server.received[0][1]["Host"] == f"localhost:{server.server_port}"


@settings(max_examples=500)
@given(st.ip_addresses())
def test_the_rule_calls_no_special_address_public(address):
    special = ("is_private", "is_loopback", "is_link_local", "is_multicast", "is_unspecified", "is_reserved")
    wraps = address.version == 6 and (address.ipv4_mapped or address.sixtofour or address.teredo)
    if wraps or any(getattr(address, name) for name in special):
        assert not is_public(address)
    elif address.version == 4:
        assert is_public(address) == address.is_global
        assert not is_public(IPv6Address(int(address)))


def test_https_checks_the_certificate_against_the_name(api, hook, receiver, tmp_path, monkeypatch):
    pem = tmp_path / "localhost.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -addext"
    subprocess.run([*make.split(), "subjectAltName=DNS:localhost", "-keyout", pem, "-out", pem], check=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem)
    port = receiver(tls=tls).server_port
    named, unnamed = hook(f"https://localhost:{port}/"), hook(f"https://127.0.0.1:{port}/")
    publish(api)
    assert "certificate verify failed" in attempt(named).outcome
    monkeypatch.setattr(webhooks, "_tls", lambda: ssl.create_default_context(cafile=pem))
    assert attempt(named).state == "delivered"
    assert "mismatch" in attempt(unnamed).outcome


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("http://127.0.0.1:{port}/", "private address"),
        ("http://localhost:{port}/", "private address"),
        ("http://ann:secret@127.0.0.1:{port}/", "Leave the user name"),
        ("127.0.0.1:{port}/hook", "Write a whole URL"),
        ("ftp://127.0.0.1:{port}/", "Write a whole URL"),
        ("http://127.0.0.1:port/", "Write a whole URL"),
        ("http://127.0.0.1:{port}/a b", "Write a whole URL"),
    ],
)
def test_the_form_refuses_what_could_never_be_sent(staff, receiver, url, words):
    fields = {"name": "Shop", "url": url.format(port=receiver().server_port), "events": "version.published"}
    assert words in staff("admin").post(ADD, fields).text
    assert not Webhook.objects.exists()


def test_a_superuser_adds_changes_and_removes_one_and_the_log_keeps_no_secret(api, hook, receiver, staff):
    client, fields = staff("admin"), {"name": "Shop", "url": receiver().url, "events": "version.published"}
    shown = client.post(ADD, fields | {"is_active": "on"}, follow=True).text
    first = Webhook.objects.get()
    assert first.secret in shown
    publish(api)
    client.post(f"/admin/rating/webhook/{first.pk}/change/", fields | {"renew_secret": "on"})
    assert Webhook.objects.get().secret != first.secret
    assert attempt(first).attempts == 0
    assert "1 waiting" in client.get("/admin/rating/webhook/").text
    assert "Deliveries: 1" in client.get(f"/admin/rating/webhook/{first.pk}/delete/").text
    client.post(f"/admin/rating/webhook/{first.pk}/delete/", {"post": "yes"})
    assert not Delivery.objects.exists()
    logged = list(Change.objects.filter(action__endswith="webhook").order_by("pk").values("action", "before", "after"))
    assert [entry["action"] for entry in logged] == ["added webhook", "changed webhook", "removed webhook"]
    assert "t0ken" not in json.dumps(logged)
    assert "whsec" not in json.dumps(logged)


def test_only_finished_deliveries_are_forgotten(api, hook, receiver):
    sent, waiting = hook(receiver().url), hook(receiver().url)
    publish(api)
    outbox.send_due(sent.pk)
    outbox.forget_old_deliveries(timezone.now() + timedelta(days=29))
    assert Delivery.objects.count() == 2
    outbox.forget_old_deliveries(timezone.now() + timedelta(days=31))
    assert Delivery.objects.get().webhook == waiting
