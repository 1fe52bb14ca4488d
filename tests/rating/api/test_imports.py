import pytest

from rating.audit.actions import Action
from rating.books.models import Book, Version
from rating.models import Change
from rating.quotes.replies import Idempotency
from tests.support import lanes, refused

RAISED = lanes("276,326,0,41,37")


@pytest.fixture
def keyed(api, tariff):
    api.client.defaults["HTTP_IDEMPOTENCY_KEY"] = "once"
    return api


@pytest.mark.parametrize(("publish", "needs_approval"), [("true", False), ("true", True), ("false", False)])
def test_an_import_that_is_sent_again_is_stored_once(keyed, publish, needs_approval):
    Book.objects.update(needs_approval=needs_approval)
    first, again = (keyed.import_book("freight", "acme", RAISED, publish=publish, effective="") for _ in range(2))
    assert (first.status_code, again.content, again["Idempotent-Replayed"]) == (200, first.content, "true")
    assert Version.objects.count() == 2


def test_another_file_or_option_under_the_same_key_is_refused(keyed):
    assert refused(keyed.import_book("freight", "acme", lanes("276,326,0,x,37"))) == (422, "invalid_book")
    keyed.publish("freight", "acme", RAISED)
    for files, fields in ((lanes("276,326,0,42,37"), {}), (RAISED, {"reason": "Other"})):
        assert refused(keyed.import_book("freight", "acme", files, **fields)) == (409, "idempotency_conflict")


def test_an_import_that_loses_a_race_against_its_twin_keeps_nothing(keyed, monkeypatch):
    first = keyed.publish("freight", "acme", RAISED, effective="")
    look, missed = Idempotency.earlier_reply, iter([None])
    monkeypatch.setattr(Idempotency, "earlier_reply", lambda once: next(missed, look(once)))
    assert (keyed.publish("freight", "acme", RAISED, effective=""), Version.objects.count()) == (first, 2)


def test_force_and_accepted_warnings_are_in_the_change_log(api, tariff):
    api.publish("freight", "acme", RAISED, effective="2099-01-01")
    assert {"forced although", "accepted warnings"}.isdisjoint(Change.objects.latest("pk").after)
    done = api.publish("freight", "acme", lanes("276,326,0,400,360"), effective="", force="true")
    logged = Change.objects.filter(action=Action.PUBLISHED).latest("pk").after
    assert "Version 2 takes effect" in logged["forced although"]
    assert done["warnings"][0] in logged["accepted warnings"]
