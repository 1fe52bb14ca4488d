"""Random books and trips, crowded into a few weeks and places so that conditions and ranks often decide."""

import csv
import io
from datetime import date, timedelta
from decimal import Decimal
from random import Random

START = date(2027, 1, 1)  # Every trip ends before the clocks change in March.
RULES = ("red", "green", "blue")
MONEY = [Decimal(text) for text in ("0", "5.05", "10", "20", "33.33")]
PERCENTS = [Decimal(text) for text in ("0", "0.5", "7.5", "10", "20", "33.3333", "75", "100")]
HOURS = ("10:00-15:59", "19:00-04:29", "00:00-09:59, 16:00-16:00")
# No two of a list could fit a trip equally well.
PAYERS = (None, None, None, {"adult"}, {"child", "infant"}, {"senior"}, {"youth"})
ENDS = (None, None, None, "MIA", "LGA", "SOUTH", "NORTH", "US:*")
PLACE_LISTS = (None, None, None, "MIA", "ATL, LGA", "SOUTH", "NORTH", "US:*", "CA:*")
ZONES = {"MIA": "SOUTH", "ATL": "SOUTH", "LGA": "NORTH", "YYZ": "NORTH"}


def distinct(rows, *columns):
    return list({tuple(str(row[column]) for column in columns): row for row in rows}.values())


class Dice(Random):
    def sometimes(self, *values):
        return self.choice(values) if self.random() < 0.25 else None

    def maybe(self, *values):
        return self.choice(values) if self.random() < 0.5 else None

    def several(self, make, most):
        return [make() for _ in range(self.randint(0, most))]

    def day(self):
        return START + timedelta(self.randint(0, 35))

    def weekdays(self):
        return set(self.sample(range(1, 8), self.randint(3, 7)))

    def spans(self):
        return [(first := self.day(), first + timedelta(self.randint(0, 6))) for _ in range(self.randint(1, 2))]

    def period(self):
        first = self.sometimes(START + timedelta(10), START + timedelta(20))
        return {"first_day": first, "last_day": self.sometimes(self.day() + timedelta(20))}

    def rule(self, name):
        """Conditions that can all hold."""
        season = self.sometimes((self.day(), self.day())) or (None, None)
        return {
            "rule": name,
            "days": self.sometimes(self.weekdays()),
            "times": self.sometimes(*HOURS),
            self.choice(["first_travel_day", "last_travel_day"]): self.sometimes(self.day()),
            "blackouts": self.sometimes(self.spans()),
            "season_from": season[0],
            "season_to": season[1],
            self.choice(["first_sale_day", "last_sale_day"]): self.sometimes(START - timedelta(self.randint(14, 30))),
            "advance_days": self.sometimes(*range(15)),
            "round_trip_only": self.sometimes(True, False),
            "min_stay": self.sometimes("0d", "3d", "sunday"),
            "max_stay": self.sometimes("3d", "10d", "1m"),
            "child_percent": self.maybe(*PERCENTS),
            "infant_percent": self.maybe(*PERCENTS),
            "change_fee": self.sometimes(*MONEY),
            "refundable": self.choice([True, False]),
        }

    def surcharges(self, **fixed):
        def row():
            return {
                "name": self.choice(["Fuel", "Peak"]),
                "origin": self.choice(ENDS),
                "destination": self.choice(ENDS),
                "days": self.sometimes(self.weekdays()),
                "times": self.sometimes(*HOURS),
                **self.choice([{"amount": self.choice(MONEY)}, {"percent": self.choice(PERCENTS)}]),
                "round_trip": self.choice(["EACH", "EACH", "OUTBOUND"]),
                **self.period(),
                "except_dates": self.sometimes(self.spans()),
                "rule": self.sometimes(*RULES),
                "passengers": self.choice(PAYERS),
            } | fixed

        return distinct(self.several(row, 8), "name", "origin", "destination", "passengers")

    def taxes(self, code, earlier_codes):
        basis = self.choice(["percent", "percent", "per_direction", "per_flight"])
        is_percent, per_flight = basis == "percent", basis == "per_flight"
        shared = {cap: self.maybe(*MONEY) for cap in ("max_per_direction", "max_per_ticket")}
        shared |= {"code": code, "basis": basis, "max_flights": self.maybe(1, 2) if per_flight else None}
        shared |= {"included": is_percent and self.sometimes(True), "refundable": self.sometimes(False)}

        def row():
            on = [name for name in ("extras", *([] if shared["included"] else earlier_codes)) if self.maybe(True)]
            return shared | {
                "airports": self.choice(PLACE_LISTS),
                "destinations": self.maybe(*PLACE_LISTS),
                "cabin": self.sometimes("economy", "business"),
                "passengers": self.choice(PAYERS),
                **self.period(),
                "rate": f"{self.choice(PERCENTS)}%" if is_percent else self.choice(MONEY),
                "judged_by": None if per_flight else self.sometimes("ticket"),
                "on": ", ".join(on) if is_percent and on else None,
            }

        return distinct([row(), *self.several(row, 6)], "airports", "destinations", "cabin", "passengers", "first_day")

    def extras(self):
        def row():
            code = self.choice(["car", "bag"])
            return {
                "code": code,
                "origin": self.choice(ENDS),
                "destination": self.maybe(*ENDS),
                **self.period(),
                "from_size": self.maybe(Decimal(14), Decimal("22.5")) if code == "car" else None,
                "from_count": self.maybe(2, 3),
                "amount": self.choice(MONEY),
                "per_size": self.sometimes(*MONEY) if code == "car" else None,
                "refundable": self.sometimes(True, False),
            }

        plain = dict.fromkeys(row()) | {"amount": Decimal("12.34")}
        rows = [plain | {"code": code} for code in ("car", "bag") if self.random() < 0.9] + self.several(row, 10)
        return distinct(rows, "code", "origin", "destination", "first_day", "from_size", "from_count")

    def fares(self, basis):
        rows, both_ways = [], self.choice([True, False])
        for origin, destination in self.sample(
            [("MIA", "LGA"), ("SOUTH", "LGA"), ("MIA", "US:*"), ("SOUTH", "NORTH")], 2
        ):
            for ends in [(origin, destination), (destination, origin)][: 1 if both_ways else 2]:
                row = {"fare_basis": basis, "origin": ends[0], "destination": ends[1], "both_ways": both_ways}
                amount = Decimal(self.choice(["90", "100", "100", "110", "123.45"]))
                cabin, rule = self.choice([None] * 6 + ["Business"]), self.choice([*RULES, None])
                rows.append(row | {"amount": amount, "cabin": cabin, "rule": rule})
                for passenger in filter(None, map(self.sometimes, ("child", "senior", "youth"))):
                    rows.append(row | {"passenger": passenger, "amount": self.choice(MONEY), "both_ways": None})
        return rows

    def book(self):
        codes = self.sample(["US", "XF", "AY"], 3)
        settings = {
            "fare_rounding": Decimal(self.choice(["0.01", "0.05", "1"])),
            "fare_rounding_mode": self.choice(["nearest", "down", "up"]),
        }
        hours = (Decimal(0), Decimal("0.25"), Decimal(48), Decimal(168))
        return {
            "settings": [{"setting": name, "value": value} for name, value in settings.items()],
            "places": [{"place": place, "zones": zone} for place, zone in ZONES.items()],
            "passengers": [
                {"type": name, "counts_as": counts_as, "percent": self.maybe(*PERCENTS)}
                for name, counts_as in (("senior", None), ("youth", "child"))
            ],
            "fares": [
                row
                for basis in self.sample(["A", "b", "C", "Q7", "Y"], self.randint(3, 5))
                for row in self.fares(basis)
            ],
            "surcharges": self.surcharges(),
            "rules": [self.rule(name) for name in RULES],
            "taxes": [row for place, code in enumerate(codes) for row in self.taxes(code, codes[:place])],
            "extras": self.extras(),
            "refunds": [
                {"rule": rule, "from_hours": least, "percent": self.choice(PERCENTS), "fee": self.maybe(*MONEY)}
                for rule in RULES
                for least in self.sample(hours, self.randint(0, 3))
            ],
        }

    def trip(self):
        def extra():
            size = self.choice(["3", "14", "14.01", "22.5", "30.2", "30.2", None])
            return {"code": self.choice(["car", "bag"]), "size": size, "quantity": self.randint(1, 4)}

        def direction(day, clocks):
            return {
                "departs": f"{day}{self.choice(clocks)}",
                "via": self.sample(["ATL", "ORD", "YYZ"], self.randint(0, 3)),
                "fare_bases": self.sometimes(self.sample(["a", "B", "C", "Q7", "Y"], 3)),
                "extras": self.maybe(self.several(extra, 2)),
            }

        day, adults, stay = self.day(), self.randint(1, 2), self.choice([None, None, 0, 1, 2, 3, 4, 10, 11, 28, 31, 32])
        counts = {"adult": adults, "infant": self.randint(0, adults)}
        counts |= {name: self.randint(0, 2) for name in ("child", "senior", "youth")}
        outbound = direction(day, ["", "T00:00", "T04:29", "T04:30", "T09:59", "T10:00"])
        clocks = ["", "T15:59", "T16:00", "T16:01", "T19:00", "T23:59"]
        return {
            "book": "air",
            "at": str(START - timedelta(self.randint(0, 25))),
            "passengers": {} if outbound["extras"] and self.sometimes(True) else counts,
            "outbound": {"origin": "MIA", "destination": "LGA", **outbound},
            "inbound": None if stay is None else direction(day + timedelta(stay), clocks),
            "refundable": self.random() < 0.1,
        }


def _text(column, value):
    if isinstance(value, set):
        return " ".join(map(str, sorted(value)))
    if isinstance(value, list):
        return "; ".join(f"{first}..{last}" for first, last in value)
    return f"{value}%" if value is not None and column.endswith("percent") else value


def as_csv(book):
    tables = {}
    for table, rows in book.items():
        if rows:
            file = io.StringIO()
            writer = csv.DictWriter(file, list({column: None for row in rows for column in row}))
            writer.writeheader()
            writer.writerows({column: _text(column, value) for column, value in row.items()} for row in rows)
            tables[table] = file.getvalue()
    return tables
