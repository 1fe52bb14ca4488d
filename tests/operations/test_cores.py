"""Bulk work in several real processes."""

import csv
import os
import re
import signal
import subprocess
import time

import pytest

from tests.servers import group_of, wait_until
from tests.support import lanes

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="It needs two cores.")
ROWS = 30_000


def bulk_work(site, call):
    return site.run("shell", "--no-imports", "-c", f"from tests.operations.bulk_work import *; {call}")


@pytest.mark.parametrize(
    "change",
    [
        ("loyalty", "tiers.csv", "base,100", "base,110"),
        ("freight", "discounts.csv", "*,0,35", "*,0,30"),
        ("fares", "taxes.csv", "7.5", "8"),
    ],
    ids=lambda change: change[0],
)
def test_shared_work_comes_to_what_one_process_finds_in_one_go(site, change):
    done = bulk_work(site, f"compare_whole_and_shared(*{change})")
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_a_draft_that_is_edited_meanwhile_is_left_to_the_process_that_holds_it(site):
    done = bulk_work(site, "count_processes_around_an_edit()")
    assert done.stdout.split() == ["2", "1"]
    assert "has changed since the work began" in done.stderr


@pytest.fixture
def starting(site):
    """A `rate` whose second process has only just been started, its arguments, and that one's id."""
    table, sheet = site.home / "lanes.csv", site.home / "in.csv"
    table.write_text(lanes("276,326,0,40,36")["lanes"])
    site.run("import_book", "freight", "acme", table, "--publish", "--accept-warnings", "--effective=2020-01-01")
    rows = "".join(f"shipment-{number:08},276,326,100,2026-01-05\n" for number in range(ROWS))
    sheet.write_text(f"reference,origin,destination,weight,date\n{rows}")
    arguments = ("rate", "freight", "acme", sheet, "--output", site.home / "out.csv")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(site.command(*arguments), env=site.env, start_new_session=True, **pipes) as process:
        (extra,) = wait_until(lambda: extras_of(process), pause=0.005)
        yield process, arguments, extra
        process.kill()


@pytest.fixture
def rating(site, starting):
    """The same, once it is under way."""
    wait_until(lambda: stored(site), pause=0.005)
    return starting


def extras_of(process):
    return [pid for pid, command in group_of(process.pid).items() if "LokyProcess" in command]


def stored(site):
    return site.query("SELECT count(*) FROM rating_calculation")[0][0]


def assert_each_is_stored_once_and_in_order(site):
    with (site.home / "out.csv").open() as output:
        given = [(row["reference"], row["calculation"].replace("-", "")) for row in csv.DictReader(output)]
    assert [reference for reference, _ in given] == [f"shipment-{number:08}" for number in range(ROWS)]
    kept = site.query("SELECT reference, id FROM rating_calculation ORDER BY reference")
    assert [(reference, str(pk).replace("-", "")) for reference, pk in kept] == given


def test_a_run_outlives_its_extra_process(site, rating):
    process, _, extra = rating
    os.kill(extra, signal.SIGKILL)
    assert f"Rated {ROWS:,} requests: 1,200,000.00 USD" in process.communicate()[0]
    assert_each_is_stored_once_and_in_order(site)


def test_an_extra_process_never_hears_ctrl_c_even_while_it_starts(site, starting):
    process, _, extra = starting
    while not stored(site):
        os.kill(extra, signal.SIGINT)
        time.sleep(0.02)
    assert process.communicate()[0] == f"Rated {ROWS:,} requests: 1,200,000.00 USD in all.\n"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_stopped_leaves_no_process_and_can_be_finished(site, rating, how):
    process, arguments, _ = rating
    process.send_signal(how)
    said = process.communicate()[0]
    wait_until(lambda: not group_of(process.pid))
    if how == signal.SIGTERM:
        stopped_after = int(re.search(r"Stopped after ([\d,]+) of", said)[1].replace(",", ""))
        assert (
            stored(site) - 500 <= stopped_after <= stored(site)
        )  # The signal may come between a commit and its count.
    assert f"Took over {stored(site):,} calculations" in site.run(*arguments).stdout
    assert_each_is_stored_once_and_in_order(site)
