"""Queuing emails for those who can act, and sending one."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from email.utils import parseaddr
from smtplib import SMTPException, SMTPRecipientsRefused
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMessage
from django.db import transaction

from rating.access.grants import books_allowed, may
from rating.access.roles import EDIT
from rating.books.models import Book
from rating.core.callers import EVERYTHING, BookSet
from rating.kinds import KINDS
from rating.news.models import Delivery, ToldAlert, Undelivered

_LONGEST_SUBJECT = 150


class Alert(NamedTuple):
    text: str
    url: str  # The page that deals with it.
    code: str | None = None  # Of the book whose editors can act on it. With None, that takes an editor of the kind.


@dataclass(frozen=True)
class Alerts:
    # They name only books that the reader may see.
    standing: Callable[[datetime, BookSet], Iterable[Alert]] = lambda now, allowed: ()


def people_who_may(permission: str, book: Book) -> list[User]:
    """Returns the users with that permission for the book who can log in and have an email address."""
    return [user for user in _reachable() if may(user, permission, book)]


def _reachable() -> list[User]:
    return list(User.objects.filter(is_active=True, is_staff=True).exclude(email="").order_by("pk"))


def tell(people: Iterable[User], subject: str, paragraphs: Iterable[str], path: str) -> None:
    """Queues an email. Call it in the transaction of what it reports. `path` is the admin's page to act on."""
    link = f"{settings.RATEBOOK_PUBLIC_URL}{path}" if settings.RATEBOOK_PUBLIC_URL else f"In the admin: {path}"
    subject = " ".join(subject.split())
    body = "\n\n".join(filter(None, (*paragraphs, link)))
    if len(subject) > _LONGEST_SUBJECT:
        subject = f"{subject[:_LONGEST_SUBJECT]}…"
    addresses = dict.fromkeys(person.email for person in people)
    Delivery.objects.bulk_create(Delivery(address=address, subject=subject, body=body) for address in addresses)


def tell_of_alerts(now: datetime) -> None:
    """Mails each alert of the home page once, and again only if it goes away and comes back."""
    if not settings.RATEBOOK_SENDS_EMAIL:
        return
    standing = defaultdict(list)
    about = {}
    for kind in KINDS.values():
        for text, url, code in kind.part(Alerts).standing(now, EVERYTHING):
            standing[url].append(text)
            about[url] = kind.name, code
    told = set(ToldAlert.objects.values_list("url", flat=True))
    if told == standing.keys():
        return
    editors = {user: books_allowed(user, EDIT) for user in _reachable()}
    with transaction.atomic():
        ToldAlert.objects.filter(url__in=told - standing.keys()).delete()
        for url, texts in standing.items():
            people = [user for user, allowed in editors.items() if allowed.covers(*about[url])]
            if people and ToldAlert.objects.get_or_create(url=url)[1]:
                tell(people, texts[0], texts, url)


def send_email(delivery: Delivery) -> str:
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    headers = {"Message-ID": f"<{delivery.message_id.hex}@{domain}>", "Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(f"[Ratebook] {delivery.subject}", delivery.body, to=[delivery.address], headers=headers).send()
    except SMTPRecipientsRefused as error:
        [(code, _)] = error.recipients.values()
        raise Undelivered(f"The mail server refused the address with {code}.", is_final=code >= 500) from None
    except (SMTPException, OSError, ValueError) as error:
        raise Undelivered(f"The mail server did not take it: {error}") from None
    return "Taken by the mail server."
