"""Bodies that are cut off, stalled or refused, and heavy requests, against a real server."""

import contextlib
import http.client
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.operations.conftest import with_books
from tests.servers import copy_of, wait_until
from tests.support import shipment

IMPORT = "/api/v1/freight/books/acme/import/"
PARTS = [
    ('name="publish"', "true"),
    ('name="accept_warnings"', "true"),
    ('name="lanes"; filename="lanes.csv"', "origin,destination,minimum,0,500\n276,326,0,41,37"),
    ('name="discounts"; filename="discounts.csv"', "customer,percent\nAnn,10\nBob,20"),
    ('name="effective"', "2099-06-01"),
]
FORM = "".join(f"--b\r\nContent-Disposition: form-data; {head}\r\n\r\n{text}\r\n" for head, text in PARTS).encode()
FORM += b"--b--\r\n"
MULTIPART = "multipart/form-data; boundary=b"


@pytest.fixture(scope="module")
def server(migrated, tmp_path_factory):
    with copy_of(migrated, tmp_path_factory.mktemp("slow"), RATEBOOK_CLIENT_WAIT="3") as site:
        yield with_books(site.start("serve", "--workers", "1"))


def begin(site, path, content_type, framing, sent):
    """A socket on which a request has been sent in part."""
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {site.key}\r\n"
    client = socket.create_connection(("127.0.0.1", site.port), timeout=20)
    client.sendall(f"{head}Content-Type: {content_type}\r\n{framing}\r\n\r\n".encode() + sent)
    return client


def answer(client):
    with client:
        response = http.client.HTTPResponse(client)
        response.begin()
        return response.status, response.read()


def test_a_request_that_is_cut_off_changes_nothing(server):
    def stored():
        return [server.query(f"SELECT count(*) FROM rating_{name}") for name in ("version", "calculation")]

    before, quote = stored(), json.dumps(shipment()).encode()
    cut = [
        ("/api/v1/freight/quotes/", "application/json", f"Content-Length: {len(quote) + 1}", quote),
        ("/admin/login/", "application/x-www-form-urlencoded", "Content-Length: 99", b"username=a"),
    ]
    for part in (FORM[: FORM.index(b"Bob")], FORM[: FORM.index(b"-06-01")]):
        cut += [
            (IMPORT, MULTIPART, f"Content-Length: {len(FORM)}", part),
            (IMPORT, MULTIPART, f"Content-Length: {len(part)}", part),
            (IMPORT, MULTIPART, "Transfer-Encoding: chunked", b"%x\r\n%s\r\n" % (len(part), part)),
        ]
    for number, (path, content_type, framing, sent) in enumerate(cut):
        with begin(server, path, content_type, f"X-Request-ID: cut-{number}\r\n{framing}", sent):
            time.sleep(0.2)
    wait_until(lambda: server.log.read_text().count('"request_id":"cut-') >= len(cut))
    lines = [json.loads(line) for line in server.log.read_text().splitlines() if '"cut-' in line]
    assert ([line["status"] for line in lines], stored()) == ([400] * len(cut), before)


def test_a_chunked_upload_is_read_whole(server):
    chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(FORM), FORM)
    status, body = answer(begin(server, IMPORT, MULTIPART, "Transfer-Encoding: chunked", chunks))
    assert (status, json.loads(body)["added"]) == (200, 2)


def test_stalled_requests_keep_nobody_else_waiting_and_time_out(server):
    with contextlib.ExitStack() as sockets:
        stalled = [
            sockets.enter_context(begin(server, "/api/v1/freight/quotes/", "text/json", "Content-Length: 99", b"{"))
            for _ in range(600)
        ]
        uploads = [begin(server, IMPORT, MULTIPART, "Content-Length: 9999999", FORM[:99]) for _ in range(24)]
        assert server.call("POST", "freight/quotes/", shipment())[0] == 201
        assert server.call("GET", "/healthz")[0] == 200
        time.sleep(4)  # They are past their time, and still connected.
        assert server.call("GET", "/healthz")[0] == 200
        assert {json.loads(answer(upload)[1])["code"] for upload in uploads} == {"too_slow", "unavailable"}
        assert {answer(client)[0] for client in stalled} == {408}


def test_a_refused_upload_gets_its_answer(server):
    large = FORM.replace(b"Bob,20", bytes(8 * 2**20))
    key = server.run("create_key", "quotes only").stdout.split()[-1]
    for _ in range(15):
        assert server.call("POST", IMPORT, large, Content_Type=MULTIPART, Authorization=f"Bearer {key}")[0] == 403
    assert server.send("POST", "/admin/login/", large, Content_Type=MULTIPART)[0].status == 403


def test_imports_beyond_their_share_get_503_while_health_checks_are_answered(server):
    changed = FORM.replace(b"41,37", b"42,38")  # An import that changes nothing would not wait for the lock.
    with ThreadPoolExecutor(8) as pool, server.locking("rating_version"):
        imports = [pool.submit(server.send, "POST", IMPORT, changed, Content_Type=MULTIPART) for _ in range(8)]
        time.sleep(1)
        assert server.call("GET", "/healthz")[0] == 200
        assert not any(each.done() for each in imports)
        wait_until(lambda: sum(each.done() for each in imports) >= 6)
        refused = [each.result() for each in imports if each.done()]
    assert [(reply.status, reply.headers["Retry-After"], b"busy" in body) for reply, body in refused] == [
        (503, "2", True)
    ] * 6
