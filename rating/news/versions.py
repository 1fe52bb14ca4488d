"""News of drafts and versions. It follows the change log, which is written in the transaction of each change."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.urls import reverse

from rating.access.grants import may
from rating.access.roles import EDIT, PUBLISH, VIEW
from rating.audit.actions import Action
from rating.audit.models import Change
from rating.books.models import Version
from rating.core.callers import Caller
from rating.core.times import format_time
from rating.news.emails import people_who_may, tell
from rating.news.events import Event, announce

_ANNOUNCED = (
    "effective_at",
    "published_at",
    "published_by",
    "approved_by",
    "reason",
    "content_hash",
    "withdrawn_at",
    "withdrawn_by",
)


class VersionEvent(Event):
    PUBLISHED = "version.published", "A version is published"
    WITHDRAWN = "version.withdrawn", "A scheduled version is withdrawn"


def follow_change_log(instance: Change, created: bool, **_signal: Any) -> None:
    change = instance
    if not created or not change.version_id:
        return
    if event := _EVENTS.get(change.action):
        announce(event, lambda: _announced(_version_of(change), change))
    write = _EMAILS.get(change.action)
    if write and settings.RATEBOOK_SENDS_EMAIL:
        write(_version_of(change), change)


def _version_of(change: Change) -> Version:
    return Version.objects.select_related("book").get(pk=change.version_id or 0)


def _announced(version: Version, change: Change) -> dict[str, Any]:
    data = {"kind": version.book.kind, "book": version.book.code, "version": version.number}
    data |= {name: getattr(version, name) for name in _ANNOUNCED}
    return data | {"withdrawal_reason": change.note if change.action == Action.WITHDREW else ""}


def _took_part(person: User, version: Version) -> bool:
    return Caller.of_user(person).identity in version.editors


def _others(people: list[User], change: Change) -> list[User]:
    return [person for person in people if person.get_username() != change.actor]


def _tell_of_submission(draft: Version, change: Change) -> None:
    # Where approval is needed, whoever took part cannot give it.
    people = [
        one for one in people_who_may(PUBLISH, draft.book) if not (draft.book.needs_approval and _took_part(one, draft))
    ]
    when = f"on {format_time(draft.effective_at, draft.book.zone)}" if draft.effective_at else "when it is published"
    lines = f"{change.actor} submitted {draft} of {draft.book}. It would take effect {when}.", draft.reason
    tell(_others(people, change), f"{draft.book}: {draft} awaits approval", lines, reverse("review", args=[draft.pk]))


def _tell_of_sending_back(draft: Version, change: Change) -> None:
    editors = _others(people_who_may(EDIT, draft.book), change)
    # One that a program made is any editor's to mend.
    people = [person for person in editors if _took_part(person, draft)] or editors
    lines = f"{change.actor} sent {draft} of {draft.book} back:", change.note
    tell(people, f"{draft.book}: {draft} was sent back", lines, reverse("review", args=[draft.pk]))


def _tell_of_publication(version: Version, change: Change) -> None:
    assert version.effective_at
    readers = people_who_may(VIEW, version.book)
    people = [person for person in readers if may(person, PUBLISH, version.book) or _took_part(person, version)]
    start = format_time(version.effective_at, version.book.zone)
    lines = f"{change.actor} published {version} of {version.book}, in effect from {start}.", version.reason
    subject = f"{version.book}: {version} was published"
    tell(_others(people, change), subject, lines, reverse("compare", args=[version.pk]))


_EVENTS: dict[str, Event] = {Action.PUBLISHED: VersionEvent.PUBLISHED, Action.WITHDREW: VersionEvent.WITHDRAWN}
_EMAILS = {
    Action.SUBMITTED.value: _tell_of_submission,
    Action.SENT_BACK.value: _tell_of_sending_back,
    Action.PUBLISHED.value: _tell_of_publication,
}
