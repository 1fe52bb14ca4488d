"""Sending one message in the Standard Webhooks format."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from urllib.parse import SplitResult

import standardwebhooks
from django.db import transaction
from django.utils import timezone

from rating import __version__
from rating.audit.actions import LoggedAction
from rating.audit.log import log_change
from rating.core.callers import Caller
from rating.news.addresses import allowed_addresses, split_url
from rating.news.models import Delivery, Undelivered, Webhook

WAIT_SECONDS = 15  # To connect, and then for the answer's head.
_MOST_ADDRESSES = 4
_tls = cache(ssl.create_default_context)


class WebhookAction(LoggedAction):
    ADDED = "added webhook", "Added the webhook"
    CHANGED = "changed webhook", "Changed the webhook"
    REMOVED = "removed webhook", "Removed the webhook"


def send_webhook(delivery: Delivery, webhook: Webhook) -> str:
    url, body = split_url(webhook.url), delivery.body.encode()
    try:
        status = _post(url, body, _signed_headers(f"msg_{delivery.message_id.hex}", body, webhook.secret))
    except TimeoutError:
        raise Undelivered(f"No answer within {WAIT_SECONDS} seconds.") from None
    except HTTPException:
        raise Undelivered("The receiver gave no HTTP answer.") from None
    except OSError as error:
        raise Undelivered(f"No connection: {error.strerror or error}.") from None
    if 200 <= status < 300:
        return f"Answered {status}."
    if status == HTTPStatus.GONE:
        _switch_off(webhook)
        raise Undelivered("Answered 410 Gone, so the webhook was switched off.", is_final=True)
    raise Undelivered(f"Answered {status}." + " Redirects are not followed." * (300 <= status < 400))


def _signed_headers(message_id: str, body: bytes, secret: str) -> dict[str, str]:
    now = timezone.now()
    signature = standardwebhooks.Webhook(secret).sign(message_id, now, body.decode())
    return {"webhook-id": message_id, "webhook-timestamp": str(int(now.timestamp())), "webhook-signature": signature}


def _post(url: SplitResult, body: bytes, headers: dict[str, str]) -> int:
    """http.client follows no redirect and uses no proxy. The answer's body is never read."""
    headers = headers | {
        "Host": url.netloc,
        "Content-Type": "application/json",
        "User-Agent": f"Ratebook/{__version__}",
    }
    with _connect(url) as link, _cut_off_in_time(link), closing(HTTPConnection(url.netloc)) as http:
        http.sock = _tls().wrap_socket(link, server_hostname=url.hostname) if url.scheme == "https" else link
        http.request("POST", (url.path or "/") + (url.query and f"?{url.query}"), body, headers)
        with http.getresponse() as answer:
            return answer.status


def _connect(url: SplitResult) -> socket.socket:
    *others, last = allowed_addresses(url)[:_MOST_ADDRESSES]
    for address in others:
        with suppress(OSError):
            return socket.create_connection(address, WAIT_SECONDS)
    return socket.create_connection(last, WAIT_SECONDS)


@contextmanager
def _cut_off_in_time(link: socket.socket) -> Iterator[None]:
    """A socket's own timeout starts again with every byte that trickles in."""
    is_late = threading.Event()

    def cut_off() -> None:
        is_late.set()
        with suppress(OSError):
            handle.shutdown(socket.SHUT_RDWR)

    with link.dup() as handle:  # TLS takes the original over.
        timer = threading.Timer(WAIT_SECONDS, cut_off)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            if is_late.is_set():
                raise TimeoutError


@transaction.atomic
def _switch_off(webhook: Webhook) -> None:
    if Webhook.objects.filter(pk=webhook.pk, url=webhook.url, is_active=True).update(is_active=False):
        note = "It was switched off, as its receiver answered 410 Gone."
        log_change(Caller("ratebook"), WebhookAction.CHANGED, subject=webhook.name, note=note)
