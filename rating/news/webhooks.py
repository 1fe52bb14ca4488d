"""Sending one message in the Standard Webhooks format, and never to an address that only the server can reach."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import SplitResult, urlsplit

import standardwebhooks
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from rating import __version__
from rating.audit.actions import LoggedAction
from rating.audit.log import log_change
from rating.core.callers import Caller
from rating.news.models import Delivery, Undelivered, Webhook

WAIT_SECONDS = 15  # To connect, and then for the answer's head.
_MOST_ADDRESSES = 4
_tls = cache(ssl.create_default_context)


class PrivateAddress(Undelivered):
    pass


def is_public(address: IPv4Address | IPv6Address) -> bool:
    # `is_reserved` takes in the IPv6 forms that wrap an IPv4 address, but for 6to4.
    if isinstance(address, IPv6Address) and (address.is_site_local or address.sixtofour):
        return False
    return address.is_global and not address.is_multicast and not address.is_reserved


def is_allowed(address: IPv4Address | IPv6Address) -> bool:
    return is_public(address) or any(address in network for network in settings.RATEBOOK_WEBHOOK_NETWORKS)


def split_url(url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = url.isascii() and url.isprintable() and " " not in url
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            if "@" in parts.netloc:
                raise Undelivered("Leave the user name and password out. Each message is signed instead.")
            return parts
    raise Undelivered("Write a whole URL that starts with https:// or http://, without spaces or accents.")


def allowed_addresses(url: SplitResult) -> list[tuple[str, int]]:
    """Resolves and checks the host. Connect to these addresses, as a second look-up might give others."""
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        found = [str(place[0]) for *_, place in socket.getaddrinfo(url.hostname, port, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        raise Undelivered(f"No address was found for {url.hostname}.") from None
    if allowed := [(address, port) for address in found if is_allowed(ip_address(address))]:
        return allowed
    raise PrivateAddress(f"{found[0]} is a private address. To send there, list it in RATEBOOK_WEBHOOK_NETWORKS.")


class WebhookAction(LoggedAction):
    ADDED = "added webhook", "Added the webhook"
    CHANGED = "changed webhook", "Changed the webhook"
    REMOVED = "removed webhook", "Removed the webhook"


def send_webhook(delivery: Delivery, webhook: Webhook) -> str:
    url = split_url(webhook.url)
    body = delivery.body.encode()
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
    hint = " Redirects are not followed." if 300 <= status < 400 else ""
    raise Undelivered(f"Answered {status}.{hint}")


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
    """Closes the socket at a fixed deadline. Its own timeout starts again with every byte that trickles in."""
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
