"""Every record is sealed once, in whatever order it is committed."""

import json
import threading
from collections import Counter
from datetime import timedelta
from random import Random

import pytest
from django.db import connection, transaction
from django.utils import timezone

from rating.core.callers import COMMAND_LINE
from rating.kinds import KINDS
from rating.models import Calculation, Change, Checkpoint
from rating.quotes.service import Rater
from rating.seals import sealing
from rating.seals.evidence import seal_of
from rating.seals.sealing import Sealer
from tests.rating.history.support import work_counted
from tests.rating.seals.support import behind_the_triggers, differences, seal
from tests.support import price, shipment


@pytest.fixture
def small_checkpoints(monkeypatch):
    monkeypatch.setattr(sealing, "MOST_RECORDS", 3)
    monkeypatch.setattr(sealing, "RECENT_CHECKPOINTS", 2)


def rated(count=1, at=None):
    """Its ids are made, and `store` commits them."""
    rater = Rater(KINDS["freight"], COMMAND_LINE, now=at)
    rater.quote_each([json.dumps(shipment())] * count)
    return rater


def times_sealed(series="rating_calculation"):
    return Counter(key for checkpoint in Checkpoint.objects.filter(series=series) for key in checkpoint.digests())


def each_once():
    return Counter(pk.hex for pk in Calculation.objects.values_list("pk", flat=True))


def test_nothing_new_adds_no_checkpoint(api, tariff):
    head = seal()
    assert seal() == head
    price(api)
    assert seal() != head


@pytest.mark.parametrize("seed", range(3))
def test_calculations_are_sealed_once_however_late_or_early_their_ids(tariff, small_checkpoints, seed):
    random, now = Random(seed), timezone.now()
    for step in range(25):
        off = random.choice([0, 0, 0, -1, -3, -100, -(10**8), 10**8])
        rated(random.randint(1, 7), now + timedelta(seconds=step + off)).store()
        if random.random() < 0.5:
            random.choice([sealing.seal_recent, sealing.seal_older])()
        elif random.random() < 0.5:
            seal()
            assert times_sealed() == each_once()
    Sealer()()
    assert times_sealed() == each_once()
    assert all(seal_of(calculation).is_intact for calculation in Calculation.objects.all())
    assert differences() == ""


def test_a_late_commit_among_recent_ones_needs_no_count_of_all_history(tariff, small_checkpoints):
    rated(12).store()
    slow = rated()
    rated(2).store()
    sealing.seal_recent()
    slow.store()
    sealing.seal_recent()
    assert times_sealed() == each_once()


def test_sealing_reads_each_new_calculation_about_once(tariff, monkeypatch):
    monkeypatch.setattr(sealing, "MOST_RECORDS", 100)
    work = []
    for count in (1, 500, 5_000):
        rated(count).store()
        with work_counted() as counted:
            sealing.seal_recent()
        work.append(sum(counted))
    assert work[2] < 12 * work[1]


def test_sealing_goes_on_past_a_ruined_checkpoint(api, tariff):
    slow = rated()
    price(api)
    seal()
    with behind_the_triggers() as run:
        run("UPDATE rating_checkpoint SET records = 'x'")
    slow.store()
    seal()
    assert times_sealed() == each_once()
    assert "Checkpoint 1 was altered" in differences()


def in_thread(work):
    def run():
        try:
            work()
        finally:
            connection.close()

    (thread := threading.Thread(target=run)).start()
    return thread


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time.")
def test_postgresql_commits_out_of_order(committing, tariff):
    written, may_commit = threading.Event(), threading.Event()

    @transaction.atomic
    def slowly():
        Change.objects.create(actor="slow", action="imported")
        rated().store()
        written.set()
        may_commit.wait(30)

    slow = in_thread(slowly)
    written.wait(30)
    Change.objects.create(actor="quick", action="imported")
    rated().store()
    early = seal()
    assert len(times_sealed()) == 1
    may_commit.set()
    slow.join()
    assert differences("--head", early) == ""
    seal()
    assert times_sealed() == each_once()
    assert sum(times_sealed("rating_change").values()) == Change.objects.count()
    assert differences("--head", early) == ""


def test_sealers_at_once_make_one_chain(committing, tariff, small_checkpoints):
    rated(60).store()
    for thread in [in_thread(sealing.seal) for _ in range(3)]:
        thread.join()
    assert times_sealed() == each_once()
    assert differences() == ""
