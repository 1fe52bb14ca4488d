"""Times a book of 20 fares a route through the API: python -m tests.benchmarks.fares [ROUTES.csv]

A routes file has the columns origin, destination and miles. Without one, routes are made up between real airports.
"""

import argparse
import csv
import http.client
import io
import json
import statistics
import tempfile
import time
from collections import Counter
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from random import Random

import airportsdata

from tests.servers import ROOT, new_site

MADE_UP_ROUTES = 1_500
FARES_A_ROUTE = 20
TAX_ROWS = 200
SOLD = date(2027, 11, 1)
EXAMPLE = ROOT / "fares" / "examples" / "demo"


def read_routes(path):
    """Miles by origin and destination. Airlines that share a route count once."""
    with path.open(encoding="utf-8-sig") as file:
        return {(row["origin"], row["destination"]): int(row["miles"]) for row in csv.DictReader(file)}


def make_routes(random):
    airports, routes = random.sample(sorted(airportsdata.load("IATA")), 200), {}
    while len(routes) < MADE_UP_ROUTES:
        origin, destination = random.sample(airports, 2)
        routes[origin, destination] = routes[destination, origin] = random.randint(150, 5_000)
    return routes


def make_book(routes):
    """A ladder on which the lower fares are the stricter, so that most trips fail many before one passes."""
    rules = ["rule,days,blackouts,advance_days,round_trip_only,min_stay,max_stay,child_percent,infant_percent"]
    for step in range(FARES_A_ROUTE - 1):
        days, min_stay = ("Tue Wed", "Mon-Thu", "Sat-Thu", "")[step % 4], ("sunday", "7d", "3d")[step % 3]
        blackouts = "2027-11-24; 2027-12-20..2027-12-31" if step < 12 else ""
        stays = f"yes,{min_stay},{('14d', '1m')[step % 2]}" if step < 15 else "no,,"
        rules.append(f"r{step},{days},{blackouts},{2 * (FARES_A_ROUTE - 2 - step)},{stays},75,10")
    rules.append(f"r{FARES_A_ROUTE - 1},,,,no,,,75,0")
    fares = ["fare_basis,origin,destination,amount,rule,both_ways"] + [
        f"F{step},{origin},{destination},{(40 + miles // 12) * (8 + step) // 8},r{step},"
        f"{(destination, origin) not in routes}"
        for (origin, destination), miles in routes.items()
        for step in range(FARES_A_ROUTE)
    ]
    surcharges = "name,days,amount,percent,round_trip\nWeekend,567,20,,EACH\nFuel,,,4,EACH\nMonday,1,15,,OUTBOUND"
    taxes = (EXAMPLE / "taxes.csv").read_text()
    return {"fares": "\n".join(fares), "rules": "\n".join(rules), "surcharges": surcharges, "taxes": taxes}


def make_taxes(routes):
    """The example's rows, and then duties by country, destination, cabin, date and age, and a tax on other taxes."""
    random, airports = Random(0), airportsdata.load("IATA")
    origins = sorted({origin for origin, _ in routes})
    countries = [f"{code}:*" for code, _ in Counter(airports[code]["country"] for code in origins).most_common(12)]
    rows = list(csv.DictReader((EXAMPLE / "taxes.csv").read_text().splitlines()))
    conditions = ({}, {"cabin": "business"}, {"first_day": SOLD + timedelta(40)}, {"passengers": "child"})
    for origin in countries:
        rows += [
            {"code": "DUTY", "airports": origin, "destinations": end, "basis": "per_direction", "rate": 9, **condition}
            for end in dict.fromkeys(("", origin, countries[0]))
            for condition in conditions
        ]
        sales_tax = {"code": "GST", "basis": "percent", "rate": 5, "judged_by": "ticket", "on": "DUTY, XF"}
        rows.append(sales_tax | {"airports": origin})
    for origin in random.sample(origins, TAX_ROWS - len(rows)):
        rows.append({"code": "PSC", "airports": origin, "basis": "per_flight", "rate": random.randint(3, 30)})
    writer = csv.DictWriter(file := io.StringIO(), list({column: None for row in rows for column in row}))
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def make_trip(random, routes):
    origin, destination = random.choice(routes)
    departs = SOLD + timedelta(random.randint(16, 60))
    return {
        "book": "bench",
        "at": str(SOLD),
        "passengers": random.choice([{"adult": 1}, {"adult": 2}, {"adult": 2, "child": 1, "infant": 1}]),
        "outbound": {"origin": origin, "destination": destination, "departs": str(departs)},
        "inbound": {"departs": str(departs + timedelta(random.randint(2, 30)))},
    }


def timed(site, path, bodies):
    """Milliseconds for each request, sent one after another on one connection, and the replies."""
    headers = {"Authorization": f"Bearer {site.key}", "Content-Type": "application/json"}
    times, replies = [], []
    with closing(http.client.HTTPConnection("127.0.0.1", site.port)) as connection:
        for body in [json.dumps(body).encode() for body in bodies]:
            start = time.perf_counter()
            connection.request("POST", f"/api/v1/fares/{path}", body, headers)
            response = connection.getresponse()
            reply = response.read()
            times.append(1_000 * (time.perf_counter() - start))
            assert response.status in (200, 201), reply
            replies.append(json.loads(reply))
    return times, replies


def report(title, times):
    p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
    print(f"{title}: median {statistics.median(times):.1f} ms, p95 {p95:.1f} ms, of {len(times)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("routes", nargs="?", type=Path)
    path, random = parser.parse_args().routes, Random(0)
    routes = read_routes(path) if path else make_routes(random)
    book, trips = make_book(routes), [make_trip(random, list(routes)) for _ in range(1_000)]
    with tempfile.TemporaryDirectory() as home, new_site(home) as site:
        site.set_up().start("serve", "--workers", 1)
        start = time.perf_counter()
        status, reply = site.import_book("fares", "bench", book)
        assert status == 200, reply
        seconds = time.perf_counter() - start
        print(f"Import and publish {len(routes) * FARES_A_ROUTE:,} fares on {len(routes):,} routes: {seconds:.2f} s")
        print(f"First quote, which loads the version: {timed(site, 'quotes/', trips[:1])[0][0]:.0f} ms")
        times, quotes = timed(site, "quotes/", trips)
        report("Round trip", times)
        totals = [quote["result"]["total"] for quote in quotes]
        times, batches = timed(site, "quotes/batch/", [{"requests": trips}] * 5)
        assert [quote["result"]["total"] for quote in batches[0]["results"]] == totals
        report("Batch of 1,000", times)
        times, calendars = timed(site, "calendar/", [trip | {"days": 15} for trip in trips[:100]])
        assert [calendar["prices"][961 // 2]["total"] for calendar in calendars] == totals[:100]
        report("Widest calendar, 961 pairs of dates", times)
        status, reply = site.import_book("fares", "bench", {"taxes": make_taxes(routes)})
        assert status == 200, reply
        timed(site, "quotes/", trips[:1])
        report(f"Round trip with {TAX_ROWS} tax rows", timed(site, "quotes/", trips)[0])


if __name__ == "__main__":
    main()
