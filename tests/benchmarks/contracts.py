"""Five carriers on one large base: `python -m tests.benchmarks.contracts [LANES]`."""

import json
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.benchmarks.freight import plain_requests, plain_tariff, publish_tables, time_api
from tests.benchmarks.tools import megabytes
from tests.servers import ROOT, new_site

CARRIERS = [f"carrier{number}" for number in range(5)]
CONTRACTS = 5_000  # In each of them.
DEMO = {path.stem: path.read_text() for path in (ROOT / "freight/examples/demo").glob("*.csv")}
_PALLET = {"length": 48, "width": 40, "height": 48}


def carrier():
    """The demo's rules on the base's lanes. Each customer has a dated contract, two discounts and a FAK range."""

    def rows(header, *forms):
        return header + "".join(
            f"\n{form.format(f'Customer {n}', 50 + n % 20)}" for n in range(CONTRACTS) for form in forms
        )

    return {name: DEMO[name] for name in ("zones", "density", "capacity", "fuel", "accessorials")} | {
        "settings": DEMO["settings"] + "base,base/1\n",
        "contracts": rows("customer,first_day,last_day,base", "{},2020-01-01,2099-12-31,base/1"),
        "discounts": rows("customer,from_weight,percent,absolute_minimum", "{},0,{},110", "{},5000,{}.5,110"),
        "fak": rows("customer,from_class,to_class,rated_as", "{},60,100,60"),
    }


def full_requests(ends, customers):
    """Three classes with dimensions, a contract, the weekly diesel price and two accessorials each."""
    random = Random(5)
    return [
        {
            "origin": each["origin"],
            "destination": each["destination"],
            "customer": random.choice(customers),
            "items": [{"weight": random.randrange(50, 3000), "class": name, **_PALLET} for name in (70, 125, 250)],
            "accessorials": ["liftgate", "guarantee"],
        }
        for each in ends
    ]


def measure_worker(path):
    """Runs in a fresh process of the site's."""
    from django.utils import timezone

    from freight.models import Lane
    from rating.books.cache import loaded_rates
    from rating.books.timeline import Timeline, find_book
    from rating.core.codec import decode, encode
    from rating.core.quotes import time_facts
    from rating.kinds import KINDS, Lookup

    kind, now, work = KINDS["freight"], timezone.now(), {}
    print(f"  lanes in the database, with the demo's: {Lane.objects.count():,}")
    for code, bodies in json.loads(Path(path).read_text()).items():
        book, started = find_book(kind, code), time.process_time()
        tariff = loaded_rates(Timeline.of(book).require(now))
        print(f"  load {code}: {time.process_time() - started:.2f} s of CPU, then {megabytes('self', 'VmRSS')} MB")
        requests = [decode(encode({"book": code, **body}), kind.request_type) for body in bodies]
        work[code] = tariff, requests, time_facts(None, book.zone, now), Lookup(book.pk, now, is_as_made=True)
    assert len({id(work[code][0].general.base.lanes) for code in CARRIERS}) == 1
    rounds = {code: [] for code in work}
    for _ in range(5):
        for code, (tariff, requests, facts, lookup) in work.items():
            started = time.process_time()
            for request in requests:
                kind.calculate(tariff, request, kind.look_up(tariff, request, facts, lookup))
            rounds[code].append((time.process_time() - started) / len(requests) * 1e6)
    for name, pick in (("first round", lambda times: times[0]), ("best round", min)):
        demo, shared = pick(rounds["demo"]), sum(pick(rounds[code]) for code in CARRIERS) / len(CARRIERS)
        print(f"  a full quote, {name}: {shared:.0f} µs against the demo's {demo:.0f} µs, {shared / demo:.2f}x")


def main(lanes=810_000):
    with TemporaryDirectory() as home, new_site(home) as site:
        site.set_up()
        (prices := site.home / "diesel.csv").write_text(f"date,price\n{date.today() - timedelta(days=9)},3.867\n")
        site.run("import_diesel", prices)
        publish_tables(site, "demo", DEMO, "the demo")
        base = {"lanes": plain_tariff(lanes), "class_factors": DEMO["class_factors"]}
        publish_tables(site, "base", base, f"a base of {lanes:,} lanes and 18 class factors")
        for code in CARRIERS:
            publish_tables(site, code, carrier(), f"{CONTRACTS:,} contracts on it")
        cities, random = ("27606", "30318", "60632", "07114", "75212", "90058"), Random(6)
        served = [{"origin": random.choice(cities), "destination": random.choice(cities)} for _ in range(2_000)]
        spread = full_requests(plain_requests(lanes, 10_000), [f"Customer {n}" for n in range(CONTRACTS)])
        requests = {"demo": full_requests(served, ["Acme"])} | {c: spread[n::5] for n, c in enumerate(CARRIERS)}
        (path := site.home / "requests.json").write_text(json.dumps(requests))
        print(site.python(f"from tests.benchmarks.contracts import *; measure_worker({str(path)!r})"), end="")
        site.start("serve", "--workers", "1")
        for code in ("demo", CARRIERS[0]):
            print(code)
            time_api(site, code, requests[code][:1_000])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
