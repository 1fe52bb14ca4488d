"""Each feature on a small input and on one ten times its size: `python -m tests.benchmarks.features [AREA ...]`.

Pages, calls, jobs and commands all run in this process. TEST_DATABASE_URL switches to PostgreSQL.
An area yields each feature's name and its work. What it does between two of them is not timed.
"""

import io
import re
import sys
from datetime import UTC, date, datetime, timedelta
from functools import partial
from html import unescape
from random import Random
from time import perf_counter

from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test import Client, override_settings

from tests.benchmarks import contracts, fares
from tests.benchmarks.freight import BREAKS, plain_requests, plain_tariff
from tests.benchmarks.loyalty import PROMOS, fill_programme, post_history
from tests.benchmarks.tools import django_here

_NEXT_YEAR = str(date.today() + timedelta(days=365))


class Desk:
    """A superuser's browser, an API key and a shell."""

    def __init__(self):
        from django.contrib.auth.models import User

        from tests.support import Api

        self.api, self.browser, self.page = Api(), Client(), ""
        self.superuser = User.objects.create_superuser("bench")
        self.log_in(self.superuser)

    def log_in(self, user):
        self.browser.force_login(user, "django.contrib.auth.backends.ModelBackend")

    def _arrive(self, reply):
        assert reply.status_code == 200, reply.content
        self.page, self.path = reply.getvalue().decode(errors="replace"), reply.request["PATH_INFO"]
        assert "rb-note bad" not in self.page, re.findall(r"rb-note bad(.{300})", self.page, re.DOTALL)

    def open(self, path):
        self._arrive(self.browser.get(f"/admin/{path}", follow=True))

    def post(self, path, **fields):
        self._arrive(self.browser.post(path if path[0] == "/" else f"/admin/{path}", fields, follow=True))

    def press(self, action, **fields):
        """The form or button of the last page whose action holds that text."""
        hidden = dict(re.findall(r'type="hidden" name="(revision|shown)" value="([^"]*)"', self.page))
        self.post(unescape(re.search(rf'action="([^"]*{action}[^"]*)"', self.page)[1]), **hidden, **fields)

    def confirm(self):
        self.post(f"{self.path}upload/", confirm="yes")

    def call(self, path):
        self._arrive(self.api.client.get(f"/api/v1/{path}"))

    def send(self, path, body):
        reply = self.api.post(path, body)
        assert reply.status_code < 300, reply.content
        return reply

    def command(self, *arguments):
        call_command(*map(str, arguments), stdout=io.StringIO(), stderr=io.StringIO())

    def pages(self, paths):
        return ((f"{name}, admin", partial(self.open, path)) for name, path in paths.items())

    def calls(self, paths):
        return ((f"{name}, API", partial(self.call, path)) for name, path in paths.items())


def saved(name, text):
    (path := settings.RATEBOOK_HOME / name).write_text(text)
    return path


def upload(path):
    return SimpleUploadedFile(path.name, path.read_bytes())


def latest(code):
    from rating.models import Version

    return Version.objects.filter(book__code=code).latest("pk")


def lanes(desk, code, size):
    """3,000 and 30,000 lanes"""
    from freight.resources import Lanes

    count, folder, book = 3_000 * size, settings.RATEBOOK_HOME, f"freight/books/{code}"
    publish = "--publish", "--accept-warnings", "--effective", "2000-01-01"
    sheet = saved("lanes.csv", plain_tariff(count))
    yield "import and publish CSV, command", partial(desk.command, "import_book", "freight", code, sheet, *publish)
    first = latest(code).pk
    yield "export as CSV, command", partial(desk.command, "export_book", "freight", code, folder / code)
    yield "export as XLSX, command", partial(desk.command, "export_book", "freight", code, folder / "book.xlsx")
    yield "export and try to import, shell", lambda: Lanes().import_data(Lanes().export(book=code), True, book=code)
    workbook = {"workbook": ("book.xlsx", (folder / "book.xlsx").read_bytes())}
    yield "import and publish XLSX, API", partial(desk.api.publish, "freight", f"{code}x", workbook)
    grid = f"freight/lane/?version={first}"
    yield "export a filter's rows, admin", partial(desk.post, f"freight/lane/export/?version={first}&by_origin=105")
    yield from desk.pages(
        {
            "grid": grid,
            "its last page": f"{grid}&page={count // 50}",
            "its search": f"{grid}&q=105/110",
            "its filters": f"{grid}&by_origin=105&by_destination=11*",
            "Try it": f"versions/{first}/try/",
        }
    )
    yield from desk.calls({"1,000 rows": f"{book}/versions/1/rows/lanes/"})
    fields = {"weight": BREAKS, "column": ["minimum", *(f"breaks_{start}" for start in BREAKS)], "unit": "percent"}
    yield "raise all rates, admin", partial(desk.post, f"freight/lane/adjust/?version={first}", by="5.9", **fields)
    yield "apply that, admin", desk.confirm
    draft = latest(code).pk
    yield from desk.pages({"its difference": f"versions/{draft}/compare/", "its review": f"versions/{draft}/review/"})
    yield "export its difference, admin", partial(desk.post, f"versions/{draft}/compare/?format=csv")
    yield from desk.calls(
        {"its review": f"{book}/drafts/{draft}/", "its changes": f"{book}/drafts/{draft}/difference/"}
    )
    desk.open(f"versions/{draft}/review/")
    yield "publish it, admin", partial(desk.press, "publish", reason="Increase", effective=_NEXT_YEAR)
    later = draft
    fix = saved("lanes.csv", plain_tariff(count, 1.01))
    url = f"freight/lane/import/?version={first}"
    yield "preview a file, admin", lambda: desk.post(url, file=upload(fix), table="lanes")
    desk.confirm()
    merge = f"versions/{latest(code).pk}/merge/{later}/"
    yield "its clashes with the increase, admin", partial(desk.open, merge)
    clashes = {f"clash-{place}": "both" for place in range(100)}
    yield "merge them, admin", lambda: desk.post(merge, revision=latest(code).revision, rest="both", **clashes)
    yield "publish both, admin", partial(desk.press, "publish", reason="Fix")
    yield from desk.pages({"search the change log": "rating/change/?q=105/110"})


def customers(desk, code, size):
    """500 and 5,000 contracts"""
    files = {"lanes": plain_tariff(1_000), **contracts.carrier()}
    files["settings"] = contracts.DEMO["settings"]
    for table, rows in (("contracts", 500), ("discounts", 1_000), ("fak", 500)):
        files[table] = "\n".join(files[table].replace("base/1", "").split("\n")[: rows * size + 1])
    files["contracts"] = files["contracts"].replace("2099-12-31", str(date.today() + timedelta(days=9)))
    yield "import and publish, API", partial(desk.api.publish, "freight", code, files)
    version = latest(code).pk
    yield from desk.pages(
        {
            "customers": f"freight/versions/{version}/customers/",
            "one's terms": f"freight/versions/{version}/customers/?customer=Customer+7",
            "discounts": f"freight/discount/?version={version}",
            "Try it": f"versions/{version}/try/",
            "home, as all contracts end": "",
        }
    )
    yield from desk.calls({"accessorials": f"freight/books/{code}/accessorials/"})
    weeks = (date(2025, 1, 6) - timedelta(weeks=week) for week in range(150 * size))
    prices = saved("diesel.csv", "date,price\n" + "".join(f"{week},3.5{week.day}\n" for week in weeks))
    url = "freight/dieselprice/import/"
    yield "preview 150 and 1,500 diesel prices, admin", lambda: desk.post(url, file=upload(prices), series=code)
    yield "store them, admin", desk.confirm
    yield from desk.pages({"diesel prices": f"freight/dieselprice/?series={code}"})


def routes(desk, code, size):
    """3,000 and 30,000 fares"""
    miles = dict(list(fares.make_routes(Random(1)).items())[: 150 * size])
    yield "import and publish, API", partial(desk.api.publish, "fares", code, fares.make_book(miles))
    version = latest(code).pk
    yield from desk.pages(
        {
            "grid": f"fares/fare/?version={version}",
            "matrix": f"fares/versions/{version}/matrix/",
            "Try it": f"versions/{version}/try/",
        }
    )
    yield "export as XLSX, API", partial(desk.call, f"fares/books/{code}/versions/1/export/")
    trip = fares.make_trip(Random(2), list(miles)) | {"book": code}
    ticket = {"book": code, "at": trip["at"], "calculation": desk.send("fares/quotes/", trip).json()["id"]}
    later = {"departs": str(date.fromisoformat(trip["inbound"]["departs"]) + timedelta(1))}
    yield "the widest calendar, API", partial(desk.send, "fares/calendar/", trip | {"days": 15})
    yield "a refund, API", partial(desk.send, "fares/refunds/", ticket)
    yield "a change, API", partial(desk.send, "fares/changes/", ticket | {"inbound": later})
    yield from desk.pages(
        {
            "price calendar": f"fares/versions/{version}/calendar/",
            "refund or change": f"fares/calculations/{ticket['calculation']}/after-sale/",
        }
    )


def history(desk, code, size):
    """1,000 and 10,000 bills, a tenth of them wrong, and as many deliveries"""
    from rating.models import Calculation, Delivery

    count, day = 1_000 * size, date.today()
    for name, factor in ((code, 1), (f"{code}b", 1.02)):
        desk.api.publish(
            "freight", name, {"lanes": plain_tariff(400, factor), "discounts": "customer,percent\nAcme,40"}
        )
    requests = [each | {"book": code, "customer": "Acme"} for each in plain_requests(400, count)]
    rows = ["reference,invoice,at,customer,origin,destination,weight,billed"]
    for n, quote in enumerate(desk.send("freight/quotes/batch/", {"requests": requests}).json()["results"]):
        asked, billed = requests[n], quote["result"]["total" if n % 10 else "linehaul"]
        shipment = f"{asked['origin']},{asked['destination']},{asked['items'][0]['weight']}"
        rows.append(f"{code}-{n},{n},{day},Acme,{shipment},{billed // 100}.{billed % 100:02}")
    bills, version = saved("bills.csv", "\n".join(rows)), latest(code)
    output = "--output", bills.with_name("checked.csv")
    yield "check bills, command", partial(desk.command, "rate", "freight", code, bills, *output)
    yield (
        "compare offers, command",
        partial(desk.command, "compare", "freight", bills, *output, "--against", code, f"{code}b"),
    )
    yield (
        "preview bills, admin",
        lambda: desk.post("bills/?kind=freight", file=upload(bills), book=version.book_id, format="csv"),
    )
    yield "check them, admin", desk.confirm
    claims = re.search(r'href="(/admin/jobs/[^"]*/claims/)"', desk.page)[1]
    yield "print their claims, admin", partial(desk.browser.get, claims)  # A claim looks like a refusal to `open`.
    yield (
        "preview offers, admin",
        lambda: desk.post("offers/?kind=freight", file=upload(bills), first=code, against=f"{code}b", format="csv"),
    )
    yield "compare them, admin", desk.confirm
    yield "seal", partial(desk.command, "seal")
    found, one = f"calculations/?book=freight/{code}", Calculation.objects.filter(book=version.book).earliest("pk").pk
    Delivery.objects.bulk_create(Delivery(address="ann@example.com", state="delivered") for _ in range(count))
    yield from desk.pages(
        {
            "find by customer": f"{found}&customer=nobody",
            "find by part of a reference": f"{found}&reference={code[2:]}-77",
            "a calculation": f"calculations/{one}/",
            "download it with its rates": f"calculations/{one}/download/",
            "sealed history": "seals/",
            "deliveries": "rating/delivery/",
        }
    )
    yield from desk.calls({"1,000 calculations": f"calculations/?kind=freight&book={code}&page_size=1000"})
    export = f"calculations/export/?book=freight/{code}&format="
    yield "export the book's calculations, admin", partial(desk.post, f"{export}csv")
    yield "the same as XLSX, admin", partial(desk.post, f"{export}xlsx")


def members(desk, code, size):
    """300 and 3,000 rows of a file, and then 5,000 and 50,000 members"""
    from loyalty.models import Member
    from tests.loyalty.shop import Shop

    count, random, today = 300 * size, Random(1), date.today()
    promos = "name,category,multiplier\n" + "".join(f"Promo {n},sort {n},2\n" for n in range(count))
    shop = Shop(desk.api, code)
    yield "import and publish promos, API", partial(shop.publish, promos=promos, expiry_months=12, pending_days=14)
    book = shop.book.pk
    yield from desk.pages(
        {"the programme's page": f"books/{book}/", "its terms": f"loyalty/versions/{latest(code).pk}/terms/"}
    )
    points = (f"m{n},{random.randrange(9_000)},{random.choice(('', 'gold'))}\n" for n in range(count))
    balances = saved("balances.csv", "member,points,tier\n" + "".join(points))
    url = f"loyalty/programmes/{book}"
    yield "check balances, admin", lambda: desk.post(f"{url}/balances/", file=upload(balances))
    yield "import_balances", partial(desk.command, "import_balances", code, balances, "--at", today - timedelta(400))
    yield "the same again", partial(desk.command, "import_balances", code, balances, "--at", today - timedelta(400))
    sales = (f"o{n},m{n % (count // 3)},{today - timedelta(random.randrange(1, 360))},toys,25\n" for n in range(count))
    orders = saved("orders.csv", "order,member,date,category,amount\n" + "".join(sales))
    post = "post_orders", code, orders, "--output", orders.with_name("posted.csv")
    yield "check orders, admin", lambda: desk.post(f"{url}/orders/", file=upload(orders), purpose="earn", format="csv")
    yield "post_orders --dry-run", partial(desk.command, *post, "--dry-run")
    yield "post_orders", partial(desk.command, *post, "--earn")
    yield "the same file again", partial(desk.command, *post, "--earn")
    shop = Shop(desk.api, f"{code}many").publish(promos=PROMOS, expiry_months=12, pending_days=14)
    fill_programme(shop, 25_000 * size)
    post_history(shop, "heavy", 100 * size, datetime.now(UTC))
    url, api = f"loyalty/programmes/{shop.book.pk}", f"loyalty/books/{shop.code}"
    yield "export_balances", partial(desk.command, "export_balances", shop.code, balances)
    yield from desk.pages(
        {
            "members": f"{url}/members/",
            "search them": f"{url}/members/?q=heavy",
            "one with 100 and 1,000 entries": f"loyalty/members/{Member.objects.get(book=shop.book, code='heavy').pk}/",
            "liability": f"{url}/liability/",
        }
    )
    yield from desk.calls(
        {
            "1,000 members": f"{api}/members/?page_size=1000",
            "those with points to expire": f"{api}/members/?expiring_by={today + timedelta(30)}",
            "1,000 entries": f"{api}/entries/?page_size=1000",
            "liability": f"{api}/liability/",
        }
    )


def versions(desk, code, size):
    """20 and 200 versions of a book"""
    for number in range(20 * size - 1):
        files = {"lanes": plain_tariff(20, 1 + number / 1000)}
        desk.api.publish("freight", code, files, effective=str(date(2020, 1, 1) + timedelta(number)))
    yield "one more, API", partial(desk.api.publish, "freight", code, {"lanes": plain_tariff(21)}, effective="")
    version = latest(code)
    yield from desk.pages(
        {
            "the book": f"books/{version.book_id}/",
            "grid": f"freight/lane/?version={version.pk}",
            "difference": f"versions/{version.pk}/compare/",
            "a row's history": f"freight/lane/history/?version={version.pk}&key=100/101",
            "change log": "rating/change/",
        }
    )
    yield from desk.calls({"the book": f"freight/books/{code}/"})


def books(desk, code, size):
    """30 and 300 more books"""
    from django.contrib.auth.models import Group, User

    from rating.models import Grant

    files = {
        "lanes": plain_tariff(4),
        "contracts": "customer,last_day\nAcme,2099-01-01",
        "fuel": contracts.DEMO["fuel"],
    }
    for number in range(30 * size):
        desk.api.publish("freight", f"{code}-{number}", files)
    yield from desk.pages(
        {
            "home": "",
            "books": "freight/",
            "calculations": "calculations/",
            "change log": "rating/change/",
            "check bills": "bills/",
            "compare offers": "offers/",
            "diesel prices": "freight/dieselprice/",
            "a new key": "rating/apikey/add/",
        }
    )
    yield from desk.calls({"books": "freight/books/"})
    user, roles = User.objects.create_user(code, is_staff=True), Group.objects.filter(name__in=("editor", "auditor"))
    limits = [f"freight/{code}-{number}" for number in range(30 * size)]
    Grant.objects.bulk_create(Grant(user=user, role=role, limit=limit) for role in roles for limit in limits)
    yield from desk.pages({"a user with roles for each": f"auth/user/{user.pk}/change/"})
    desk.log_in(user)
    yield from desk.pages({"their home": "", "their calculations": "calculations/", "their log": "rating/change/"})
    desk.log_in(desk.superuser)


AREAS = {area.__name__: area for area in (lanes, customers, routes, history, members, versions, books)}


def measure(work):
    queries = []
    with connection.execute_wrapper(lambda run, *query: queries.append(None) or run(*query)):
        started = perf_counter()
        work()
        return f"{(perf_counter() - started) * 1000:9,.0f} ms {len(queries):7,}"


def main(names):
    jobs_at_once = {"default": {"BACKEND": "django_tasks.backends.immediate.ImmediateBackend"}}
    with django_here(), override_settings(TASKS=jobs_at_once):
        desk = Desk()
        desk.open("")
        print(f"Database: {connection.vendor}. Each time, with its number of queries.")
        for name in names or AREAS:
            print(f"{name}: {AREAS[name].__doc__}")
            small = {feature: measure(work) for feature, work in AREAS[name](desk, f"{name}1", 1)}
            for feature, work in AREAS[name](desk, f"{name}10", 10):
                print(f"  {feature:45}{small[feature]}{measure(work)}")


if __name__ == "__main__":
    main(sys.argv[1:])
