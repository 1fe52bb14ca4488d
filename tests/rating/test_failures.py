"""An outage is 503, and a mistake in the program is 500 with its traceback in the log."""

import errno

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.db import connection, transaction
from django.test import Client

from rating.api import books
from tests.support import refused


@pytest.mark.parametrize("sql", ["SELECT no_such_column FROM rating_book", f"SELECT {'1,' * 3000}1"], ids=len)
def test_a_mistake_in_sql_is_no_outage(api, monkeypatch, caplog, sql):
    monkeypatch.setattr(books, "find_book", transaction.atomic(lambda *_: connection.cursor().execute(sql)))
    assert refused(api.get("freight/books/acme/")) == (500, "server_error")
    assert any(record.exc_info for record in caplog.records if record.name == "ratebook")


@pytest.mark.parametrize(
    ("writer", "method"),
    [
        (MemoryFileUploadHandler, "receive_data_chunk"),
        (default_storage, "save"),
    ],
    ids=["parsing", "keeping"],
)
def test_an_upload_to_a_full_disk_is_503(staff, tariff, monkeypatch, writer, method):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    editor = Client(enforce_csrf_checks=True)
    editor.cookies, url = staff("editor").cookies, f"/admin/books/{tariff.book_id}/rate/"
    form = {"csrfmiddlewaretoken": editor.get(url).cookies["csrftoken"].value, "format": "csv"}
    monkeypatch.setattr(writer, method, fail)
    reply = editor.post(url, form | {"file": SimpleUploadedFile("bills.csv", b"origin\n276")})
    assert (reply.status_code, reply["Retry-After"], b"disk" in reply.getvalue()) == (503, "2", True)
