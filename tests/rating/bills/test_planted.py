"""Among 5,000 bills of each kind, every planted mistake is found and no right bill is flagged.

The amounts are worked out here, from small tariffs, and owe nothing to the calculators or their trials.
"""

import csv
import io
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from random import Random

import pytest

from freight.models import DieselPrice
from rating.models import Calculation

BILLS = 5_000
STARTS = ("2020-01-01", "2026-01-01", "2026-07-01")  # Of three versions. All bills fall in the second.
MONDAY = date(2026, 1, 5)
VERSIONS = {"version_before": {"version": 0}, "version_after": {"version": 2}}


def percent(amount, share):
    return (2 * amount * share + 100) // 200


class Freight:
    name, digits = "freight", 2
    SCALE = {"70": (40, 30), "100": (61, 47)}  # By the cwt, below and from 500 lb.

    def publish(self, api):
        for start, extra in (("2019-01-01", 0), ("2025-01-01", 9)):
            rows = (f"276,326,0,{name},{low + extra},{high + extra}" for name, (low, high) in self.SCALE.items())
            api.publish(
                "freight",
                "tariff",
                {"lanes": "\n".join(["origin,destination,minimum,class,0,500", *rows])},
                effective=start,
            )
        for version, start in enumerate(STARTS):
            tables = {
                "settings": "setting,value\nbase,tariff/1\nfuel_lag_days,0",
                "discounts": f"customer,percent\nAcme,{40 + 3 * version}",
                "fak": "customer,from_class,to_class,rated_as\nAcme,100,100,70",
                "fuel": "from_price,percent\n" + "".join(f"3.{week:02},{10 + week}\n" for week in range(30)),
            }
            api.publish("freight", "book", tables, effective=start)
        for week in range(30):
            DieselPrice.objects.create(date=MONDAY + timedelta(weeks=week - 1), price=Decimal(300 + week) / 100)

    def request(self, random, day):
        whole = {"origin": "276", "destination": "326", "customer": "Acme"}
        return [whole | {"weight": random.randrange(100, 900), "class": random.choice(["70", "100"])}]

    def price(self, rows, day, *, version=1, discount=True, fak=True, deficit=True, week=0, extra=0):
        weight, (low, high) = rows[0]["weight"], self.SCALE["70" if fak else rows[0]["class"]]
        linehaul = weight * ((low if weight < 500 else high) + extra)
        if deficit and weight < 500:
            linehaul = min(linehaul, 500 * (high + extra))
        net = linehaul - discount * percent(linehaul, 40 + 3 * version)
        return net + percent(net, 11 + (day - MONDAY).days // 7 + week)

    def mistakes(self):
        own = {
            "discount_left_out": {"discount": False},
            "fak_not_applied": {"fak": False},
            "deficit_weight_not_applied": {"deficit": False},
            "diesel_week_before": {"week": -1},
            "diesel_week_after": {"week": 1},
            "current_tariff": {"extra": 9},
        }
        return list((VERSIONS | own).items())


class Loyalty:
    name, digits = "loyalty", 0
    TIERS, PROMOS = {"base": 100, "silver": 125, "gold": 150}, {"toys": 3, "books": 2}

    def publish(self, api):
        promos = "name,category,multiplier\n" + "".join(
            f"{name} week,{name},{times}\n" for name, times in self.PROMOS.items()
        )
        for version, start in enumerate(STARTS):
            tiers = "tier,percent\n" + "".join(f"{name},{share + 7 * version}\n" for name, share in self.TIERS.items())
            api.publish(
                "loyalty",
                "book",
                {"tiers": tiers, "promos": promos, "settings": "setting,value\nbonus_cap,99999"},
                effective=start,
            )

    def request(self, random, day):
        tier, bought = random.choice(list(self.TIERS)), random.sample(["toys", "books", "food"], random.randint(1, 3))
        return [{"tier": tier, "category": name, "amount": random.randrange(50, 900)} for name in bought]

    def price(self, rows, day, *, version=1, tier=None, without=None):
        bonus = sum(
            row["amount"] * (self.PROMOS.get(row["category"], 1) - 1) for row in rows if row["category"] != without
        )
        return sum(row["amount"] for row in rows) * (self.TIERS[tier or rows[0]["tier"]] + 7 * version) // 100 + bonus

    def mistakes(self):
        promos = [("promo_left_out", {"without": name}) for name in self.PROMOS]
        return [*VERSIONS.items(), *promos, *(("another_tier", {"tier": name}) for name in self.TIERS)]


class Fares:
    name, digits = "fares", 2
    FARES = {"V": 79, "M": 149, "Y": 293}  # V must be bought 21 days ahead.

    def publish(self, api):
        for version, start in enumerate(STARTS):
            rows = (
                f"{code},MIA,LGA,{amount + 3 * version},yes,{'Early' * (code == 'V')}\n"
                for code, amount in self.FARES.items()
            )
            tables = {
                "fares": "fare_basis,origin,destination,amount,both_ways,rule\n" + "".join(rows),
                "rules": "rule,advance_days\nEarly,21",
                "surcharges": "name,days,amount,round_trip\nWeekend,Sat Sun,20,EACH\nBooking,,11,OUTBOUND",
            }
            api.publish("fares", "book", tables, effective=start)

    def request(self, random, day):
        outbound = day + timedelta(days=random.randrange(1, 40))
        trip = {"origin": "MIA", "destination": "LGA", "adults": random.randint(1, 3), "outbound": outbound}
        return [trip | {"inbound": outbound + timedelta(days=random.randrange(1, 9))}]

    def price(self, rows, day, *, version=1, there=None, back=None, twice=None):
        (trip,), fares = rows, 0
        for code in (there, back):
            fares += self.FARES[code or ("V" if (trip["outbound"] - day).days >= 21 else "M")] + 3 * version
        weekends = sum(trip[direction].weekday() > 4 for direction in ("outbound", "inbound"))
        weekends = 2 if weekends and twice == "Weekend" else weekends
        return 100 * trip["adults"] * (fares + 20 * weekends + (22 if twice == "Booking" else 11))

    def mistakes(self):
        both = [("surcharge_on_both_directions", {"twice": name}) for name in ("Weekend", "Booking")]
        ways = (("there",), ("back",), ("there", "back"))
        return [
            *VERSIONS.items(),
            *both,
            *(("another_fare", dict.fromkeys(way, code)) for code in self.FARES for way in ways),
        ]


def planted(kind, random):
    """Each bill's rows and amount, its expected status and difference, and the causes that would give it."""
    for reference in range(BILLS):
        day = MONDAY + timedelta(days=random.randrange(170))
        request = kind.request(random, day)
        rows, total = [row | {"reference": reference, "at": day} for row in request], kind.price(request, day)
        amounts = [(cause, kind.price(request, day, **how)) for cause, how in kind.mistakes()]
        wrong = random.choice(amounts)[1] if random.random() < 0.85 else total + random.choice((-1, 1, 13))
        causes = {cause for cause, amount in amounts if amount == wrong != total}
        verdict = ("right" if wrong == total else "over" if wrong > total else "under", wrong - total, causes)
        right, passed_over = ("right", 0, set()), ("", None, set())
        stories = [
            [(total, right)],
            [(wrong, verdict)],
            [(total, right), (total, ("duplicate", total, set()))],
            [(total + 25, right), (-25, passed_over)],
            [(wrong + 25, verdict), (-25, passed_over)],
            [(wrong, passed_over), (-wrong, passed_over), (total, right)],
        ]
        for turn, (amount, expected) in enumerate(random.choices(stories, (70, 20, 3, 3, 2, 2))[0]):
            yield turn, rows, amount, expected


@pytest.mark.parametrize("kind", [Loyalty(), Freight(), Fares()], ids=lambda kind: kind.name)
def test_every_planted_mistake_is_found_and_no_right_bill_is_flagged(api, run, kind):
    kind.publish(api)
    # Second bills and credits come at the end of the file.
    bills, text = sorted(planted(kind, Random(1)), key=lambda bill: bill[0]), io.StringIO()
    writer = csv.DictWriter(text, [*bills[0][1][0], "invoice", "billed"])
    writer.writeheader()
    for invoice, (_, rows, amount, _) in enumerate(bills):
        writer.writerows(row | {"invoice": invoice, "billed": Decimal(amount).scaleb(-kind.digits)} for row in rows)

    output, _ = run(text.getvalue(), "rate", kind.name, "book", "FILE")

    first_rows, found = {row["invoice"]: row for row in reversed(output)}, Counter()
    for invoice, (*_, (status, difference, causes)) in enumerate(bills):
        row = first_rows[str(invoice)]
        shown = Decimal(row["difference"]).scaleb(kind.digits) if row["difference"] else None
        assert (row["status"], shown, row["error"]) == (status, difference, ""), row
        assert row["cause"] in (causes or {""}), row
        found[row["cause"] or status] += 1
    expected = {"right", "over", "under", "duplicate", "", *dict(kind.mistakes())}
    assert (set(found), Calculation.objects.count()) == (expected, BILLS)
