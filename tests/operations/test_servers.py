import io
import json
import re
import resource
import shutil
import signal
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest

from tests.servers import POSTGRES_URL, Site, copy_of, group_of, new_site, stored_ids
from tests.support import lanes, shipment


def test_two_servers_on_one_database_act_as_one(served, tmp_path):
    # With PostgreSQL they share nothing else.
    other = Site(tmp_path / "other" if POSTGRES_URL else served.home, served.database_url)
    other.key = served.key
    try:
        other.start()
        for rate in range(41, 45):
            served.import_book("freight", "acme", lanes(f"276,326,0,{rate},36"))
            assert {other.call("POST", "freight/quotes/", shipment())[1]["result"]["total"] for _ in range(4)} == {
                rate * 100
            }
        with ThreadPoolExecutor(16) as pool:
            body = shipment(reference="once")
            replies = list(
                pool.map(
                    lambda site: site.call("POST", "freight/quotes/", body, Idempotency_Key="k"), [served, other] * 8
                )
            )
        assert replies == [(201, replies[0][1])] * 16
        assert len(other.call("GET", "calculations/?reference=once")[1]["results"]) == 1
        served.python("from rating.models import ApiKey; ApiKey.objects.update(revoked=True)")
        assert other.call("POST", "freight/quotes/", shipment())[0] == 401
    finally:
        other.stop(signal.SIGKILL)


def test_of_publications_at_once_none_is_silently_lost(served):
    def publish(to):
        return served.import_book("freight", "acme", lanes(f"276,{to},0,40,36"), effective="")[0]

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(publish, range(400, 416)))
    rated = [served.call("POST", "freight/quotes/", shipment(destination=str(to)))[0] for to in range(400, 416)]
    assert 200 in statuses
    assert rated == [{200: 201, 409: 422, 503: 422}[status] for status in statuses]


def test_quotes_during_a_large_import_all_succeed_on_one_whole_version(served):
    def tariff(rate):
        return lanes(*(f"{origin},{to},0,{rate},{rate}" for origin in range(200, 300) for to in range(300, 500)))

    served.import_book("freight", "acme", tariff(40))
    ends = {"requests": [shipment(origin="200", destination="300"), shipment(origin="299", destination="499")]}
    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(served.import_book, "freight", "acme", tariff(41))
        while not importing.done():
            results = served.call("POST", "freight/quotes/batch/", ends)[1]["results"]
            assert {(result["version"], result["result"]["total"]) for result in results} in ({(2, 4000)}, {(3, 4100)})
    assert importing.result()[0] == 200


def test_limits_are_refused_under_a_cap_on_memory(served):
    def upload(name, data):
        head = f'--b\r\nContent-Disposition: form-data; name="lanes"; filename="{name}"\r\n\r\n'.encode()
        form = head + data + b"\r\n--b--\r\n"
        return served.call("POST", "freight/books/acme/import/", form, Content_Type="multipart/form-data; boundary=b")

    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", "")
        with archive.open("xl/sharedStrings.xml", "w", force_zip64=True) as part:
            part.writelines([bytes(2**24)] * 128)
    stray = openpyxl.Workbook()
    stray.active["A1"] = stray.active["XFD1048576"] = "origin"
    stray.save(far := io.BytesIO())
    for pid in group_of(served.process.pid):
        resource.prlimit(pid, resource.RLIMIT_DATA, (600 * 2**20,) * 2)
    order = {"book": "shop", "tier": "base", "lines": [{"category": "a", "amount": 1}]}
    trip = {"book": "air", "outbound": {"origin": "MIA", "destination": "LGA", "departs": "2099-01-01"}}
    refusals = {
        "32 MB": served.call("POST", "freight/quotes/", b" " * (32 * 2**20 + 1)),
        "at most 32": served.call("POST", "freight/quotes/", b"{", Content_Length=str(10**10)),
        "nested": served.call("POST", "freight/quotes/batch/", b'{"requests":' + b"[" * 10**6),
        "10,000 entries": served.call("POST", "freight/quotes/batch/", b'{"requests":[' + b"0," * 15_000_000 + b"0]}"),
        "lines: The limit is 10,000": served.call(
            "POST", "loyalty/quotes/", order | {"lines": order["lines"] * 10_001}
        ),
        "items: The limit is 1,000": served.call("POST", "freight/quotes/", shipment(items=[{"weight": 1}] * 1_001)),
        "for items is 1,000": served.call("POST", "freight/quotes/", shipment(items=[{"weight": 1}] * 2_000_000)),
        "999": served.call("POST", "fares/quotes/", trip | {"passengers": {"adult": 1000}}),
        "10000000000000": served.call("POST", "loyalty/quotes/", order | {"tax": 10**13 + 1}),
        "200 MB": upload("large.csv", bytes(201 * 2**20)),
        "1 GB": upload("bomb.xlsx", bomb.getvalue()),
        "XFD1048576": upload("stray.xlsx", far.getvalue()),
        "2,000,000 rows": upload("long.csv", b"origin,destination,minimum,0\n" + b"276,326,0,1\n" * 2_000_001),
    }
    form = served.send("POST", "/admin/login/", bytes(201 * 2**20))
    assert (form[0].status, form[1]) == (413, b"A file may be at most 200 MB.")
    for words, (status, problem) in refusals.items():
        assert (status in (400, 413, 422), words in json.dumps(problem)) == (True, True), (words, problem)
    assert served.call("POST", "freight/quotes/", shipment())[0] == 201


@pytest.mark.skipif(bool(POSTGRES_URL), reason="It is about SQLite.")
def test_a_backup_of_a_live_database_restores_and_verifies(served, tmp_path):
    def load():
        return [served.call("POST", "freight/quotes/", shipment())[1]["id"] for _ in range(20)]

    before = load()
    with ThreadPoolExecutor(1) as pool:
        copying = pool.submit(served.run, "backup", tmp_path / "backup.sqlite3")
        while not copying.done():
            load()
    with new_site(tmp_path / "restored") as restored:
        shutil.copy(tmp_path / "backup.sqlite3", restored.home / "ratebook.sqlite3")
        restored.run("verify")
        restored.key = served.key
        assert set(before) <= stored_ids(restored.start())
    private = [tmp_path / "backup.sqlite3", *(path for path in served.home.iterdir() if path != served.log)]
    assert {path.name: stat.S_IMODE(path.stat().st_mode) & 0o077 for path in private} == {
        path.name: 0 for path in private
    }


def test_serve_says_why_it_cannot_start(served, tmp_path):
    assert "Cannot listen" in served.run("serve", "--port", served.port, check=False).stderr
    assert "ratebook migrate" in Site(tmp_path / "empty").run("serve", check=False).stderr
    assert "real books" in served.run("demo", "--port", Site(tmp_path).port, check=False).stderr
    served.python("from rating.db.guards import drop_guards; drop_guards()")
    assert "triggers" in served.run("serve", check=False).stderr


def test_the_set_up_behind_a_tls_proxy_passes_djangos_deployment_check(tmp_path):
    done = Site(tmp_path, RATEBOOK_PUBLIC_URL="https://rates.example.com").run(
        "check", "--deploy", "--fail-level", "WARNING"
    )
    assert "no issues" in done.stdout


def test_the_demo_can_be_run_again_and_its_curl_quotes(built_demo, tmp_path):
    with copy_of(built_demo, tmp_path) as site:
        first = site.key
        printed = site.start_demo().log.read_text()
        body = re.findall(r"^curl .* -d '(.*)'$", printed, re.MULTILINE)[-1].encode()
        assert site.call("POST", "freight/quotes/", body)[0] == 201
        assert site.call("POST", "freight/quotes/", body, Authorization=f"Bearer {first}")[0] == 401
        site.run("verify")


def test_the_demo_leaves_a_database_that_is_not_its_own_alone(site):
    site.python("from django.contrib.auth.models import User; User.objects.create_superuser('owner')")
    assert "users of its own" in site.run("demo", "--port", site.port, check=False).stderr
    site.python("from django.contrib.auth.models import User; User.objects.all().delete()")
    assert "leaves it alone" in site.run("demo", "--port", site.port, check=False).stderr
    for table in ("auth_user", "rating_book", "freight_dieselprice"):
        assert site.query(f"SELECT count(*) FROM {table}") == [(0,)]


def test_a_secret_key_is_taken_as_it_is_written(tmp_path):
    site = Site(tmp_path, RATEBOOK_SECRET_KEY="$ecret")
    assert site.python("from django.conf import settings; print(settings.SECRET_KEY)") == "$ecret\n"


def test_with_an_https_url_the_api_takes_only_https_and_known_hosts(site):
    site.env["RATEBOOK_PUBLIC_URL"] = "https://rates.example.com"
    site.start("serve", "--workers", "1")
    plain, secure, foreign = (
        site.send("GET", "calculations/", Host=host, X_Forwarded_Proto=scheme)[0]
        for scheme, host in (("http", "rates.example.com"), ("https", "rates.example.com"), ("https", "example.org"))
    )
    assert (plain.status, secure.status, foreign.status) == (301, 200, 400)
    assert secure.headers["Strict-Transport-Security"] == "max-age=31536000; includeSubDomains"
