"""Where a webhook may be sent. The server can reach things that the outside cannot, and must not be made to."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import SplitResult, urlsplit

from django.conf import settings

from rating.news.models import Undelivered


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
    """Connect to these and not to the name, which may have another address when it is looked up again."""
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        found = [str(place[0]) for *_, place in socket.getaddrinfo(url.hostname, port, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        raise Undelivered(f"No address was found for {url.hostname}.") from None
    if allowed := [(address, port) for address in found if is_allowed(ip_address(address))]:
        return allowed
    raise PrivateAddress(f"{found[0]} is a private address. To send there, list it in RATEBOOK_WEBHOOK_NETWORKS.")
