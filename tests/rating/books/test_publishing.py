from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from rating.audit.models import Change
from rating.books import drafts, publication
from rating.books.models import Book, Version
from rating.books.review import later_versions_with_changes_of, review_draft
from rating.books.storage import sweep
from rating.books.timeline import Timeline
from rating.core.callers import COMMAND_LINE
from rating.core.problems import VersionConflict
from rating.tables.models import RowSet, SettingRow
from tests.support import lanes, price, refused, shipment


def test_of_two_versions_with_one_time_the_higher_number_is_in_force(api, tariff):
    api.publish("freight", "acme", lanes("276,326,0,41,36"))
    assert price(api) == 4100


def test_a_bare_effective_date_starts_in_the_books_zone_also_for_its_first_version(api):
    files = lanes("276,326,0,40,36") | {"settings": "setting,value\ntime_zone,Asia/Tokyo"}
    api.publish("freight", "acme", files, effective="2020-06-01")
    assert Version.objects.get().effective_at == datetime(2020, 5, 31, 15, tzinfo=UTC)


def test_a_bare_date_picks_the_version_in_force_at_the_end_of_that_day(api, tariff):
    api.publish("freight", "acme", lanes("276,326,0,41,36"), effective="2020-06-01T18:00")
    assert [price(api, at=at) for at in ("2020-06-01", "2020-06-01T17:59", "2020-06-01T23:00Z")] == [4100, 4000, 4100]


def test_today_as_a_bare_date_is_now_and_not_tonight(api, tariff):
    soon = timezone.now() + timedelta(minutes=1)
    api.publish("freight", "acme", lanes("276,326,0,41,36"), effective=soon.isoformat())
    assert price(api, at=timezone.now().astimezone(tariff.book.zone).date().isoformat()) == 4000


def test_an_unchanged_table_is_shared_and_not_copied(api, tariff):
    api.publish("freight", "acme", {"fuel": "from_price,percent\n0,10"})
    assert Version.objects.get(number=2).row_sets["lanes"] == tariff.row_sets["lanes"]


def test_a_refused_first_import_leaves_no_book_behind(api):
    assert refused(api.import_book("freight", "acme", lanes("276,326,0,40,36"), accept_warnings="false")) == (
        422,
        "warnings",
    )
    assert not any(model.objects.exists() for model in (Book, Version, RowSet))


def test_defaults_are_written_into_the_version(api):
    api.publish("loyalty", "shop", {"tiers": "tier,percent\nbase,100"})
    settings = dict(
        SettingRow.objects.filter(row_set=Version.objects.get().row_sets["settings"]).values_list("setting", "value")
    )
    assert (settings["currency"], settings["bonus_cap"], settings["expiry_months"]) == ("USD", "1000", "none")


@pytest.mark.parametrize("setting", ["currency,EUR", "time_zone,UTC"])
def test_the_first_version_fixes_currency_and_zone(api, tariff, setting):
    reply = api.import_book("freight", "acme", {"settings": f"setting,value\n{setting}"})
    assert (refused(reply), reply.json()["errors"][0]["row"]) == ((422, "invalid_book"), 2)


def test_replacing_the_settings_keeps_the_fixed_ones(api, tariff):
    assert (
        api.publish("freight", "acme", {"settings": "setting,value\nrounding,nearest"}, replace="true")["removed"] == 0
    )


def test_yen_have_no_decimals(api):
    yen = {"settings": "setting,value\ncurrency,jpy"}
    assert refused(api.import_book("freight", "acme", lanes("276,326,90.50,400,360") | yen)) == (422, "invalid_book")
    api.publish("freight", "acme", lanes("276,326,900,400,360") | yen)
    assert price(api) == 900


@pytest.mark.parametrize(("rate", "status"), [("50", 200), ("50.01", 422), ("36", 200)])
def test_only_a_move_of_more_than_a_quarter_is_a_warning(api, tariff, rate, status):
    assert (
        api.import_book("freight", "acme", lanes(f"276,326,0,{rate},36"), accept_warnings="false").status_code == status
    )


def test_a_later_version_that_lacks_the_change_is_a_conflict_unless_forced(api, tariff):
    api.publish("freight", "acme", lanes("276,327,0,55,45"), effective="2099-01-01")
    assert refused(api.import_book("freight", "acme", lanes("276,326,0,41,36"))) == (409, "version_conflict")
    api.publish("freight", "acme", lanes("276,326,0,41,36"), force="true")
    assert (price(api), price(api, at="2099-01-01")) == (4100, 4000)


def test_a_later_version_that_has_the_change_is_no_conflict(api, tariff):
    api.publish("freight", "acme", lanes("276,326,0,41,36", "276,327,0,55,45"), effective="2099-01-01")
    assert api.publish("freight", "acme", lanes("276,326,0,41,36"))["version"] == 3


def test_a_publication_between_review_and_commit_is_not_undone(api, tariff):
    draft = api.publish("freight", "acme", lanes("276,327,0,51,45"), publish="false")["draft"]
    review = review_draft(Version.objects.get(pk=draft), timezone.now())
    api.publish("freight", "acme", lanes("276,326,0,41,36"))
    with pytest.raises(VersionConflict):
        publication.publish(review, COMMAND_LINE, accept_warnings=True, force=True)
    assert price(api) == 4100


def test_a_withdrawn_version_never_takes_effect_but_still_replays(api, tariff):
    api.publish("freight", "acme", lanes("276,326,0,41,36"), effective="2099-01-01")
    quote = api.quote("freight", **shipment(at="2099-01-02"))
    publication.withdraw(Version.objects.get(number=2), COMMAND_LINE, reason="Not agreed.")
    assert price(api, at="2099-01-02") == 4000
    assert api.post(f"calculations/{quote['id']}/replay/").json()["result"]["total"] == 4100
    with pytest.raises(VersionConflict):
        publication.withdraw(tariff, COMMAND_LINE, reason="Too late.")


def test_withdrawing_a_correction_does_not_bring_back_what_it_corrected(api, tariff):
    for rate in (49, 41):
        api.publish("freight", "acme", lanes(f"276,326,0,{rate},36"), effective="2099-01-01")
    publication.withdraw(Version.objects.get(number=3), COMMAND_LINE, reason="Called off.")
    assert price(api, at="2099-01-02") == 4000


def test_later_versions_that_hold_a_withdrawn_change_are_found(api, tariff):
    for year, row in ((2097, "276,326,0,49,36"), (2098, "276,327,0,51,45"), (2099, "276,326,0,40,36")):
        api.publish("freight", "acme", lanes(row), effective=f"{year}-01-01")
    publication.withdraw(typo := Version.objects.get(number=2), COMMAND_LINE, reason="Mistyped.")
    assert [version.number for version in later_versions_with_changes_of(typo, Timeline.of(typo.book))] == [3]


def test_a_book_with_no_standing_version_keeps_its_currency_and_zone(api):
    tokyo = {"settings": "setting,value\ncurrency,JPY\ntime_zone,Asia/Tokyo"}
    api.publish("freight", "acme", lanes("276,326,90,400,360") | tokyo, effective="2099-01-01")
    publication.withdraw(first := Version.objects.get(), COMMAND_LINE, reason="Again.")
    assert refused(api.import_book("freight", "acme", lanes("276,326,90.55,400,360"))) == (422, "invalid_book")
    api.publish("freight", "acme", lanes("276,326,90,400,360"), effective="2099-01-01")
    assert Version.objects.get(number=2).effective_at == first.effective_at


def test_a_forced_submission_reaches_its_approver_without_the_conflict(api, tariff):
    api.publish("freight", "acme", lanes("276,327,0,55,45"), effective="2099-01-01")
    publication.set_approval_rule(tariff.book, COMMAND_LINE, needed=True)
    draft = api.publish("freight", "acme", lanes("276,326,0,41,36"), force="true")["draft"]
    assert review_draft(Version.objects.get(pk=draft), timezone.now()).conflicts == []


def test_a_retired_book_has_no_version_from_then_on(api, tariff):
    publication.retire(tariff.book, COMMAND_LINE, start=datetime(2020, 1, 1, tzinfo=UTC), reason="Closed.")
    assert refused(api.post("freight/quotes/", shipment())) == (422, "no_version")
    assert price(api, at="2019-06-01") == 4000


def test_the_api_can_only_submit_to_a_book_that_needs_approval(api, tariff):
    publication.set_approval_rule(tariff.book, COMMAND_LINE, needed=True)
    reply = api.publish("freight", "acme", lanes("276,326,0,41,36"), force="true")
    assert (reply["version"], reply["submitted"], price(api)) == (None, True, 4000)
    assert list(Change.objects.order_by("pk").values_list("action", flat=True))[-3:] == [
        "changed approval rule",
        "imported",
        "submitted",
    ]


def test_the_sweep_takes_only_old_sets_that_nothing_points_to(api, tariff):
    kept, dropped = (
        api.publish("freight", "acme", lanes(f"276,326,0,{rate},36"), publish="false")["draft"] for rate in (41, 42)
    )
    drafts.discard(Version.objects.get(pk=dropped), COMMAND_LINE)
    assert (sweep(timezone.now()), sweep(timezone.now() + timedelta(days=3))) == (0, 1)
    publication.publish(review_draft(Version.objects.get(pk=kept), timezone.now()), COMMAND_LINE, accept_warnings=True)
    assert price(api) == 4100
