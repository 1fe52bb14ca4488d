"""kill -9 of the whole process group. KILLS sets how many times; the full form is 20."""

import http.client
import os
import random
import signal
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.servers import group_of, stored_ids, wait_until
from tests.support import lanes, shipment

KILLS = int(os.environ.get("KILLS", "2"))
LANES = 200 * 500  # In `tariff`: enough for many transactions.
GONE = (OSError, http.client.HTTPException, ValueError)


def test_everything_that_was_acknowledged_survives(served):
    calculations, orders, pause = [], [], random.Random(1)

    def quote():
        calculations.append(served.call("POST", "freight/quotes/", shipment())[1]["id"])

    def batch():
        results = served.call("POST", "freight/quotes/batch/", {"requests": [shipment()] * 10})[1]["results"]
        calculations.extend(result["id"] for result in results)

    def order():
        body = {"book": "shop", "order": uuid.uuid4().hex, "member": "ann", "lines": [{"category": "a", "amount": 900}]}
        assert served.call("POST", "loyalty/orders/", body)[0] == 201
        orders.append(body)

    def until_killed(call):
        with suppress(*GONE):
            for _ in range(5_000):
                call()

    for _ in range(KILLS):
        with ThreadPoolExecutor(5) as pool:
            target = len(orders) + 3
            running = [pool.submit(until_killed, call) for call in (quote, quote, batch, order, order)]
            wait_until(lambda target=target: len(orders) >= target)
            time.sleep(pause.uniform(0, 0.3))
            served.stop(signal.SIGKILL)
        assert [call.result() for call in running] == [None] * 5
        served.start()
    assert set(calculations) <= stored_ids(served)
    assert {served.call("POST", "loyalty/orders/", body)[0] for body in orders} == {200}
    served.run("verify")


def tariff(rate, origins=range(200, 400)):
    return lanes(*(f"{origin},{to},0,{rate},{rate}" for origin in origins for to in range(300, 800)))


def prices_at_both_ends(site):
    requests = [shipment(origin="200", destination="300"), shipment(origin="399", destination="799")]
    results = site.call("POST", "freight/quotes/batch/", {"requests": requests})[1]["results"]
    return {quote["result"]["total"] for quote in results}


def kill_while_importing(site, rate, *, once_written):
    """Kills the server when that many of the tariff's lanes are committed. Returns how many it left."""
    [(last_set,)] = site.query("SELECT max(id) FROM rating_rowset")

    def written():
        return site.query(f"SELECT count(*) FROM freight_lane WHERE row_set_id > {last_set}")[0][0]

    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(site.import_book, "freight", "acme", tariff(rate))
        wait_until(lambda: importing.done() or written() >= once_written, 120, pause=0.005)
        site.stop(signal.SIGKILL)
    site.start()
    return written()


def test_a_book_killed_with_its_rows_partly_written_is_wholly_old(served):
    assert served.import_book("freight", "acme", tariff(40, origins=(200, 399)), replace="true", force="true")[0] == 200
    versions = served.query("SELECT * FROM rating_version ORDER BY id")
    for attempt in range(KILLS):
        left = kill_while_importing(served, 41, once_written=1 + attempt * LANES // (3 * KILLS))
        assert 0 < left < LANES, "The kill did not land in the middle of the import."
        assert prices_at_both_ends(served) == {4_000}
        assert served.query("SELECT * FROM rating_version ORDER BY id") == versions
    assert served.import_book("freight", "acme", tariff(42))[0] == 200
    assert prices_at_both_ends(served) == {4_200}
    served.run("verify")


def test_a_book_killed_once_its_rows_are_written_is_wholly_old_or_wholly_new(served):
    assert served.import_book("freight", "acme", tariff(40, origins=(200, 399)), replace="true", force="true")[0] == 200
    assert kill_while_importing(served, 41, once_written=LANES) >= LANES
    assert prices_at_both_ends(served) in ({4_000}, {4_100})
    served.run("verify")


def test_sigterm_stops_every_process(served):
    leader = served.process
    leader.terminate()
    assert leader.wait(30) == 0
    assert wait_until(lambda: not group_of(leader.pid))


def test_no_process_outlives_a_killed_parent(served):
    served.process.kill()
    assert wait_until(lambda: not group_of(served.process.pid))


def test_nor_does_one_that_was_still_starting(site):
    command = site.command("serve", "--port", site.port)
    site.process = subprocess.Popen(command, env=site.env, start_new_session=True, stdout=subprocess.DEVNULL)
    wait_until(lambda: len(group_of(site.process.pid)) >= 3)
    site.process.kill()
    assert wait_until(lambda: not group_of(site.process.pid))


def test_a_dead_worker_is_replaced_and_its_job_is_shown_as_failed(served):
    def worker():
        return next((pid for pid, command in group_of(served.process.pid).items() if command.endswith("worker")), None)

    def job_state(code=""):
        return served.python(f"from rating.models import Run\n{code}\nprint(Run.objects.first().state)").strip()

    start = """
from django.contrib.auth.models import User
from rating.runs.runner import Run, start_run
from tests.operations.jobs import {0}
start_run(Run(user=User.objects.get_or_create(username="ann")[0], title="Test"), {0}())
"""
    job_state(start.format("Hang"))
    wait_until(lambda: job_state() == "running")
    os.kill(worker(), signal.SIGKILL)
    later = """
from datetime import UTC, datetime, timedelta
from rating.runs.housekeeping import tidy
tidy(datetime.now(UTC) + timedelta(minutes=2))
"""
    assert job_state(later) == "failed"
    job_state(start.format("Finish"))
    assert wait_until(lambda: job_state() == "done")
