"""A file whose storing stops says how far it got, and is finished without storing anything twice."""

import csv
import io
import json
import signal
import subprocess
import sys
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import OperationalError
from django.utils import timezone

from loyalty.models import Entry
from rating.core.scratch import scratch_folder
from rating.models import Calculation, Change, Run, StoredPart
from rating.runs import outputs
from rating.runs.runner import fail_dead_runs, forget_old_runs
from rating.runs.tasks import Work
from tests.support import lanes, shipment

# Many rows are alike, and some are refused.
DESTINATIONS = [326, 327, 999] * 400
SHEET = "\n".join(["origin,destination,weight,date", *(f"276,{to},100,2026-01-05" for to in DESTINATIONS)])
LINES = "\n".join(json.dumps(shipment(destination=str(to))) for to in DESTINATIONS)


@pytest.fixture
def stop_after(monkeypatch):
    """Calls a function once, when that many parts are stored."""

    def arrange(parts, stop):
        progress, calls = Work.progress, count(1)

        def report_and_stop(work, done, total):
            progress(work, done, total)
            if work.run.digest and next(calls) == parts:
                stop()

        monkeypatch.setattr(Work, "progress", report_and_stop)

    return arrange


def terminate():
    signal.raise_signal(signal.SIGTERM)


def lose_the_database():
    raise OperationalError("server closed the connection")


def rate(folder, text, name="in.csv", output="out.csv"):
    (folder / name).write_text(text)
    with pytest.raises(SystemExit):
        call_command("rate", "freight", "acme", folder / name, "--output", folder / output, stdout=io.StringIO())
    return (folder / output).read_text()


def stored_ids():
    return sorted(map(str, Calculation.objects.values_list("pk", flat=True)))


@pytest.mark.parametrize("stop", [terminate, lose_the_database])
def test_a_sheet_that_is_rated_again_goes_on_where_it_stopped(tariff, tmp_path, stop_after, stop):
    stop_after(2, stop)
    with pytest.raises(CommandError, match="Stopped after 1,000 of 1,200 rows"):
        rate(tmp_path, SHEET)
    assert (Calculation.objects.count(), (tmp_path / "out.csv").exists()) == (1000, False)
    assert Change.objects.latest("pk").note.startswith("Stopped after 1,000 of 1,200 rows.")
    rows = list(csv.DictReader(io.StringIO(rate(tmp_path, SHEET))))
    assert [row["total"] for row in rows] == ["40.00", "50.00", ""] * 400
    assert sorted(row["calculation"] for row in rows) == stored_ids()
    assert (StoredPart.objects.count(), Change.objects.latest("pk").action) == (0, "finished file")
    rate(tmp_path, SHEET)
    assert Calculation.objects.count() == 2400


def test_json_lines_go_on_too(tariff, tmp_path, stop_after):
    stop_after(1, terminate)
    with pytest.raises(CommandError, match="Stopped after 500 of 1,200 rows"):
        rate(tmp_path, LINES, "in.jsonl", "out.jsonl")
    replies = map(json.loads, rate(tmp_path, LINES, "in.jsonl", "out.jsonl").splitlines())
    assert sorted(reply.get("id") or reply["error"]["calculation"] for reply in replies) == stored_ids()


def test_rates_that_were_corrected_meanwhile_are_used_for_the_whole_file(api, tariff, tmp_path, stop_after):
    stop_after(1, terminate)
    with pytest.raises(CommandError):
        rate(tmp_path, SHEET)
    api.publish("freight", "acme", lanes("276,326,0,41,36"))
    first = next(csv.DictReader(io.StringIO(rate(tmp_path, SHEET))))
    assert (first["total"], Calculation.objects.get(pk=first["calculation"]).total) == ("41.00", 4100)


def test_a_version_that_changes_none_of_its_prices_makes_nothing_stored_twice(api, tariff, tmp_path, stop_after):
    stop_after(1, terminate)
    with pytest.raises(CommandError):
        rate(tmp_path, SHEET)
    api.publish("freight", "acme", lanes("100,200,0,41,36"))
    rows = list(csv.DictReader(io.StringIO(rate(tmp_path, SHEET))))
    assert sorted(row["calculation"] for row in rows) == stored_ids()
    assert (rows[0]["version"], rows[-2]["version"]) == ("1", "2")


def test_balances_say_how_far_they_got(api, tmp_path, stop_after):
    api.publish("loyalty", "shop", {"tiers": "tier,percent\nbase,100"})
    (file := tmp_path / "balances.csv").write_text("\n".join(["member,points", *(f"m{n},10" for n in range(60))]))
    stop_after(2, terminate)
    with pytest.raises(CommandError, match="Stopped after 50 of 60 rows"):
        call_command("import_balances", "shop", file)
    assert (Entry.objects.count(), Change.objects.latest("pk").action) == (50, "interrupted file")
    call_command("import_balances", "shop", file, stdout=io.StringIO())
    assert Entry.objects.count() == 60


@pytest.mark.parametrize("worker_died", [False, True])
def test_a_job_is_resumed_from_its_page(visit, staff, tariff, stop_after, worker_died):
    editor = staff("editor")
    page = visit(editor, f"/admin/books/{tariff.book_id}/rate/")
    stop_after(1, lose_the_database)
    page = page.press("Preview", file=SimpleUploadedFile("bills.csv", SHEET.encode())).press("Rate the file")
    if worker_died:
        Run.objects.update(state=Run.State.RUNNING, result={}, heartbeat=timezone.now() - timedelta(minutes=2))
        assert "The worker stopped after 500 of 1,200 rows" in visit(editor, page.url).text
        fail_dead_runs(timezone.now())
        page = visit(editor, page.url)
    assert "500 of 1,200 rows" in page.text
    assert "500 of 1,200 rows" in Change.objects.latest("pk").note
    assert "Download bills-rated.xlsx" in page.press("Resume").text
    page.press("Resume")
    assert Calculation.objects.count() == 1200


def begin_in_the_admin(visit, editor, tariff):
    page = visit(editor, f"/admin/books/{tariff.book_id}/rate/")
    return page.press("Preview", file=SimpleUploadedFile("bills.csv", SHEET.encode()))


@pytest.mark.parametrize("parts", [1, 3], ids=["in the middle", "just at the end"])
def test_a_paused_worker_stores_nothing_once_its_run_was_resumed(visit, staff, tariff, stop_after, parts):
    editor = staff("editor")
    page = begin_in_the_admin(visit, editor, tariff)

    def pause_while_it_is_resumed():
        Run.objects.update(heartbeat=timezone.now() - timedelta(minutes=2))
        assert "Download bills-rated.xlsx" in visit(editor, page.url).press("Resume").text

    stop_after(parts, pause_while_it_is_resumed)
    assert "Download bills-rated.xlsx" in page.press("Rate the file").text
    assert (Calculation.objects.count(), StoredPart.objects.count(), Run.objects.get().state) == (1200, 0, "partly")


def test_the_same_file_uploaded_again_takes_over_and_the_first_run_cannot_be_resumed(visit, staff, tariff, stop_after):
    editor = staff("editor")
    stop_after(1, lose_the_database)
    stopped = begin_in_the_admin(visit, editor, tariff).press("Rate the file")
    assert "Took over 500 calculations" in begin_in_the_admin(visit, editor, tariff).press("Rate the file").text
    assert "A later run of the same file went on" in stopped.press("Resume").text
    assert Calculation.objects.count() == 1200


def test_the_parts_and_files_of_a_run_that_is_never_finished_go_with_it(visit, staff, tariff, stop_after):
    stop_after(1, lose_the_database)
    begin_in_the_admin(visit, staff("editor"), tariff).press("Rate the file")
    upload = Run.objects.get().upload
    forget_old_runs(timezone.now() + timedelta(days=6))
    assert StoredPart.objects.count() == 1
    forget_old_runs(timezone.now() + timedelta(days=8))
    assert (Run.objects.count(), StoredPart.objects.count(), default_storage.exists(upload)) == (0, 0, False)


def test_what_a_killed_process_left_in_scratch_is_removed_and_what_is_in_use_is_not(tmp_path):
    killed = "import os, pathlib, sys; from rating.core.scratch import scratch_folder\n"
    killed += "with scratch_folder(pathlib.Path(sys.argv[1])) as f: open(f + '/rows', 'w'); os._exit(1)"
    with scratch_folder(tmp_path) as in_use:
        Path(in_use, "mine").touch()
        subprocess.run([sys.executable, "-c", killed, tmp_path], check=False)
        assert sorted(path.name for path in tmp_path.glob("*/*")) == ["mine", "rows"]
        with scratch_folder(tmp_path):
            assert [path.name for path in tmp_path.glob("*/*")] == ["mine"]


def test_what_a_workbook_cannot_hold_is_refused_before_anything_is_stored(tariff, tmp_path, monkeypatch):
    long_cell = f"origin,destination,weight,date,remark\n276,326,100,2026-01-05,{'x' * 32_768}"
    monkeypatch.setattr(outputs, "XLSX_ROWS", 1200)
    for text, words in ((SHEET, "at most 1,200 rows"), (long_cell, "Row 2 has a cell of more than 32,767")):
        with pytest.raises(CommandError, match=words):
            rate(tmp_path, text, output="out.xlsx")
    assert not Calculation.objects.exists()
