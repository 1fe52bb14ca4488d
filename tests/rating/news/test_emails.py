from datetime import timedelta
from decimal import Decimal

import pytest
from django.contrib.auth.models import Group, User
from django.utils import timezone

from freight.models import DieselPrice
from rating.access.grants import set_roles
from rating.books import drafts, publication
from rating.books.review import review_draft
from rating.core.callers import COMMAND_LINE, Caller
from rating.models import Delivery, Version
from rating.news import outbox
from rating.news.emails import tell_of_alerts
from tests.servers import free_port
from tests.support import lanes

ROLES = {"ed": "editor", "eve": "editor", "pat": "publisher", "pia": "publisher", "vic": "viewer", "al": "auditor"}


@pytest.fixture
def people(tariff, staff, settings, mailbox):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.RATEBOOK_SENDS_EMAIL = "127.0.0.1", mailbox.port, True
    settings.RATEBOOK_PUBLIC_URL = "https://localhost"
    users = {name: staff(role, name).user for name, role in (ROLES | {"gone": "publisher"}).items()}
    for name in users:
        User.objects.filter(username=name).update(email=f"{name}@localhost", is_active=name != "gone")
    staff("publisher", "without an address")
    publication.set_approval_rule(tariff.book, COMMAND_LINE, needed=True)
    return {name: Caller.of_user(user) for name, user in users.items()}


@pytest.fixture
def told(mailbox):
    """Sends what is queued. Gives who got it, and its subject and text."""

    def send():
        mailbox.messages.clear()
        outbox.send_due(None)
        texts = {f"{message['Subject']}\n{message.get_content()}" for message in mailbox.messages}
        return sorted(message["To"].partition("@")[0] for message in mailbox.messages), "".join(texts)

    return send


def submitted(api, by, reason="Dearer."):
    draft = Version.objects.get(pk=api.publish("freight", "acme", lanes("276,326,0,41,36"), publish="false")["draft"])
    drafts.revise(draft, by, reason=reason)
    return publication.submit(review_draft(draft, timezone.now()), by, accept_warnings=True)


def test_those_who_can_act_are_told_of_each_step(api, people, told):
    draft = submitted(api, people["ed"], "Zoë's rates\nBcc: vic@localhost")
    who, text = told()
    assert who == ["pat", "pia"]
    assert text.startswith(f"[Ratebook] freight/acme: draft {draft.pk} awaits approval\ned submitted")
    assert "Zoë's rates" in text
    assert f"https://localhost/admin/versions/{draft.pk}/review/" in text

    publication.send_back(draft, people["pat"], note="Lane 326 is too dear.")
    who, text = told()
    assert (who, "Lane 326 is too dear." in text) == (["ed"], True)

    drafts.revise(draft, people["pia"])
    publication.submit(review := review_draft(draft, timezone.now()), people["ed"], accept_warnings=True)
    assert told()[0] == ["pat"]

    publication.approve(review, people["pat"], accept_warnings=True)
    publication.publish(review, people["pat"], accept_warnings=True)
    who, text = told()
    assert (who, "pat published version 2 of freight/acme" in text) == (["ed", "pia"], True)


def test_a_programs_draft_that_is_sent_back_goes_to_every_editor(api, people, told):
    draft = submitted(api, COMMAND_LINE)
    told()
    publication.send_back(draft, people["pat"], note="No.")
    assert told()[0] == ["ed", "eve", "pia"]


def test_a_stale_diesel_price_is_told_once_each_time_it_goes_stale(api, people, told):
    api.publish("freight", "fuelled", lanes("276,326,0,40,36") | {"fuel": "from_price,percent\n0,10\n4,12"})
    told()
    now = timezone.now()
    for start in (now, now + timedelta(60)):
        DieselPrice.objects.create(date=start.date(), price=Decimal("3.5"))
        tell_of_alerts(start)
        assert told()[0] == []
        for days in (20, 21):
            tell_of_alerts(start + timedelta(days))
        who, text = told()
        assert (who, "is 20 days old" in text) == (["ed", "eve", "pat", "pia"], True)


def test_mail_waits_for_its_server_but_not_for_an_address_that_is_refused(api, people, told, mailbox, settings):
    def states():
        Delivery.objects.filter(state="waiting").update(due_at=timezone.now())
        told()
        return list(Delivery.objects.order_by("pk").values_list("state", flat=True))

    submitted(api, people["ed"])
    settings.EMAIL_PORT = free_port()
    assert states() == ["waiting", "waiting"]
    settings.EMAIL_PORT, mailbox.refusal = mailbox.port, "451 Try later"
    assert states() == ["waiting", "waiting"]
    mailbox.refusal = "550 No such user"
    assert states() == ["failed", "waiting"]
    mailbox.refusal = None
    assert states() == ["failed", "delivered"]


def test_without_a_mail_server_nothing_is_queued(api, people, settings):
    settings.RATEBOOK_SENDS_EMAIL = False
    submitted(api, people["ed"])
    assert not Delivery.objects.exists()


def test_a_limited_user_is_told_of_their_own_books_alone(api, people, told):
    limits = {"pat": "freight/acme", "pia": "freight/other", "ed": "freight", "eve": "loyalty"}
    for name, limit in limits.items():
        set_roles(User.objects.get(username=name), [(Group.objects.get(name=ROLES[name]), limit)])
    draft = api.publish("freight", "acme", lanes("276,326,0,41,36"), publish="false")["draft"]
    publication.submit(review_draft(Version.objects.get(pk=draft), timezone.now()), people["ed"], accept_warnings=True)
    assert told()[0] == ["pat"]
    api.publish("freight", "other", lanes("276,326,0,40,36") | {"fuel": "from_price,percent\n0,10\n4,12"})
    assert told()[0] == ["pia"]
    tell_of_alerts(timezone.now())
    assert told()[0] == ["ed"]  # Only an editor of the whole kind can add the missing diesel price.
