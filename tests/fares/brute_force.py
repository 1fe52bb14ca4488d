"""The manual's arithmetic done the slow way, one traveller and one fare at a time. It shares no code with the app."""

from calendar import monthrange
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import ROUND_DOWN, ROUND_HALF_UP, ROUND_UP, Decimal
from itertools import count, pairwise, product
from operator import itemgetter

CENT = Decimal("0.01")


class Refused(Exception):
    """With each code that would be right."""


def rounded(amount, unit, mode=ROUND_HALF_UP):
    return (amount / unit).quantize(Decimal(1), mode) * unit


def in_spans(day, spans):
    return any(first <= day <= last for first, last in spans or ())


def stay_ends(stay, start):
    if stay == "sunday":
        return next(day for step in count(1) if (day := start + timedelta(step)).isoweekday() == 7)
    if stay.endswith("d"):
        return start + timedelta(int(stay[:-1]))
    year, month = start.year, start.month
    for _ in range(int(stay[:-1])):
        year, month = (year + 1, 1) if month == 12 else (year, month + 1)
    last = monthrange(year, month)[1]
    return date(year, month, last if start.day == monthrange(start.year, start.month)[1] else min(start.day, last))


def in_season(day, first, last):
    walked = first
    while (walked.month, walked.day) != (day.month, day.day):
        if (walked.month, walked.day) == (last.month, last.day):
            return False
        walked += timedelta(1)
    return True


def broken(rule, day, sold, out, back):
    """Every column that fails."""
    tests = {
        "days": lambda days: day.isoweekday() in days,
        "first_travel_day": lambda first: day >= first,
        "last_travel_day": lambda last: day <= last,
        "blackouts": lambda spans: not in_spans(day, spans),
        "season_from": lambda first: in_season(out, first, rule["season_to"]),
        "season_to": lambda last: in_season(out, rule["season_from"], last),
        "first_sale_day": lambda first: sold >= first,
        "last_sale_day": lambda last: sold <= last,
        "advance_days": lambda ahead: sold + timedelta(ahead) <= out,
        "round_trip_only": lambda only: back or not only,
        "min_stay": lambda stay: not back or back >= stay_ends(stay, out),
        "max_stay": lambda stay: not back or back <= stay_ends(stay, out),
    }
    return {column for column, holds in tests.items() if rule.get(column) is not None and not holds(rule[column])}


def setting(book, name):
    return next(row["value"] for row in book["settings"] if row["setting"] == name)


def share(book, amount, percent):
    mode = {"nearest": ROUND_HALF_UP, "down": ROUND_DOWN, "up": ROUND_UP}[setting(book, "fare_rounding_mode")]
    return rounded(amount * percent / 100, setting(book, "fare_rounding"), mode)


def nearness(book, named, place):
    """How well a cell of places fits one: the higher the better, and 0 not at all."""
    if named is None:
        return 1
    zones = [row["zones"] for row in book["places"] if row["place"] == place]
    country = "CA:*" if place == "YYZ" else "US:*"
    scores = {country: 2, **dict.fromkeys(zones, 3), place: 4}
    return max(scores.get(name, 0) for name in named.split(", "))


def route_nearness(book, row, way):
    return nearness(book, row["origin"], way["origin"]), nearness(book, row["destination"], way["destination"])


def counts_as(book, passenger):
    return next((row["counts_as"] or "adult" for row in book["passengers"] if row["type"] == passenger), passenger)


def kinship(book, row, passenger):
    named = row["passengers"]
    return 1 if not named else 3 if passenger in named else 2 if counts_as(book, passenger) in named else 0


def in_period(row, day):
    return (row.get("first_day") or date.min) <= day <= (row.get("last_day") or date.max)


def in_hours(clock, times):
    for window in times.split(", "):
        minute, last = (datetime.strptime(end, "%H:%M") for end in window.split("-"))
        while minute.time() not in (clock, last.time()):
            minute += timedelta(minutes=1)
        if minute.time() == clock:
            return True
    return False


def own_fare(book, fare, rule, passenger):
    def same(row):
        return [row[column] for column in ("fare_basis", "origin", "destination")]

    amounts = {row.get("passenger") or "adult": row["amount"] for row in book["fares"] if same(row) == same(fare)}
    percents = {row["type"]: row["percent"] for row in book["passengers"]}
    for name in (passenger, counts_as(book, passenger)):
        if name in amounts:
            return amounts[name]
        if (percent := percents.get(name, rule.get(f"{name}_percent"))) is not None:
            return share(book, fare["amount"], percent)
    return fare["amount"]


def fitting_surcharges(book, fare, passenger, way):
    """Whatever the time of day."""
    return [
        row
        for row in book["surcharges"]
        if all(route_nearness(book, row, way))
        and way["day"].isoweekday() in (row["days"] or range(8))
        and in_period(row, way["day"])
        and not in_spans(way["day"], row["except_dates"])
        and (row["round_trip"] == "EACH" or way["name"] == "outbound")
        and row["rule"] in (None, fare["rule"])
        and kinship(book, row, passenger)
    ]


def own_cost(book, fare, passenger, way):
    """One traveller's fare and surcharges."""
    own = own_fare(book, fare, rule_of(book, fare), passenger)
    applying = [
        row
        for row in fitting_surcharges(book, fare, passenger, way)
        if not row["times"] or (way["clock"] is not None and in_hours(way["clock"], row["times"]))
    ]
    applying.sort(key=lambda row: (route_nearness(book, row, way), kinship(book, row, passenger)))
    by_name = {row["name"]: row for row in applying}
    return own, sum(row["amount"] if "amount" in row else share(book, own, row["percent"]) for row in by_name.values())


def units_of_extras(book, way):
    """Each unit's price and whether it is refundable."""
    for entry in way["extras"]:
        size = entry["size"] and Decimal(entry["size"])
        rows = [
            row
            for row in book["extras"]
            if row["code"] == entry["code"] and all(route_nearness(book, row, way)) and in_period(row, way["day"])
        ]
        if size is None and any(row["from_size"] is not None or row["per_size"] is not None for row in rows):
            raise Refused("unknown_extra")
        for number in range(1, entry["quantity"] + 1):
            reached = [r for r in rows if (r["from_size"] or 0) <= (size or 0) and (r["from_count"] or 0) <= number]
            if not reached:
                raise Refused("unknown_extra")
            row = max(
                reached,
                key=lambda r: (
                    route_nearness(book, r, way),
                    r["first_day"] or date.min,
                    r["from_size"] or 0,
                    r["from_count"] or 0,
                ),
            )
            begun = next(step for step in count() if (row["from_size"] or 0) + step >= (size or 0))
            yield row["amount"] + begun * (row["per_size"] or 0), row["refundable"] is not False


def tax_rows(book, code, passenger, way, judge):
    """The row of each flight that pays the code. The extras are the passenger None."""
    rows, stops, paying = [row for row in book["taxes"] if row["code"] == code], way["stops"], []
    per_flight = rows and rows[0]["basis"] == "per_flight"
    for start, end in pairwise(stops) if per_flight else [(stops[0], stops[-1])]:
        ranks = {
            position: (
                nearness(book, row["airports"], start),
                nearness(book, row["destinations"], end),
                {None: 1, "economy": 2}.get(row["cabin"], 0),
                kinship(book, row, passenger)
                if passenger
                else 2
                if not row["passengers"]
                else "adult" in row["passengers"],
                row["first_day"] or date.min,
            )
            for position, row in enumerate(rows)
            if in_period(row, way["day"]) and judge(row)
        }
        if fitting := [position for position, rank in ranks.items() if all(rank)]:
            paying.append(rows[max(fitting, key=ranks.get)])
    most = (rows and rows[0]["max_flights"]) or 99
    paying = paying[:most] if way["name"] == "outbound" else paying[-most:]
    return [row for row in paying if passenger or "extras" in (row["on"] or "")]


def own_tax(book, code, passenger, ways, taxable):
    """For each direction, each row with what the caps leave of it."""
    there = tax_rows(book, code, passenger, ways[0], lambda row: True)
    directions, in_all = [], 0
    for position, way in enumerate(ways):
        follows = not position or (there and there[0]["judged_by"] == "ticket")
        rows = there if follows else tax_rows(book, code, passenger, way, lambda row: row["judged_by"] != "ticket")
        paid = []
        for row in rows:
            amount = row["rate"]
            if row["basis"] == "percent":
                rate, base = Decimal(amount[:-1]) / 100, taxable[position]
                for other in {*(row["on"] or "").split(", ")} - {"", "extras"}:
                    joined = own_tax(book, other, passenger, ways, taxable)[position]
                    base += sum(due for its_row, due in joined if not its_row["included"])
                amount = base - rounded(base / (1 + rate), CENT) if row["included"] else rounded(base * rate, CENT)
            for cap, so_far in (
                (row["max_per_direction"], sum(due for _, due in paid)),
                (row["max_per_ticket"], in_all),
            ):
                amount = amount if cap is None else min(amount, cap - so_far)
            paid.append((row, amount))
            in_all += amount
        directions.append(paid)
    return directions


def own_taxes(book, passenger, ways, taxable):
    """Each as its direction's position, its row and its amount."""
    return [
        (position, row, amount)
        for code in {row["code"] for row in book["taxes"]}
        for position, paid in enumerate(own_tax(book, code, passenger, ways, taxable))
        for row, amount in paid
    ]


def rule_of(book, fare):
    return next((rule for rule in book["rules"] if rule["rule"] == fare["rule"]), {})


class Ticket:
    """Raises Refused where a quote would be."""

    def __init__(self, book, request):
        self.book, self.request = book, request
        self.travellers = list(Counter(request["passengers"]).elements())
        self.ways = ways = [self._way(name) for name in ("outbound", "inbound") if request[name]]
        self._dates = date.fromisoformat(request["at"]), ways[0]["day"], ways[1]["day"] if ways[1:] else None
        valid = [[fare for fare, fails in self.offered(way) if not fails] for way in ways if self.travellers]
        codes = {"no_fare" for fares in valid if not fares}
        codes |= {"time_required" for fares, way in zip(valid, ways, strict=False) if self._needs_time(fares, way)}
        if codes:
            raise Refused(*codes)
        self.fares = min(product(*valid), key=self._rank)
        self.extras = [list(units_of_extras(book, way)) for way in ways]
        self.taxes = {who: own_taxes(book, who, ways, list(map(sum, self.costs(who)))) for who in self.travellers}
        self.taxes[None] = own_taxes(book, None, ways, [sum(price for price, _ in units) for units in self.extras])

    def _way(self, name):
        way, ends = self.request[name], ("MIA", "LGA") if name == "outbound" else ("LGA", "MIA")
        departs = datetime.fromisoformat(way["departs"])
        return way | {
            "name": name,
            "origin": ends[0],
            "destination": ends[1],
            "stops": [ends[0], *way["via"], ends[1]],
            "departs": departs,
            "day": departs.date(),
            "clock": departs.time() if "T" in way["departs"] else None,
            "extras": (self.request["outbound"] if way["extras"] is None else way)["extras"] or [],
        }

    def offered(self, way):
        """Each fare basis's best row, with the columns that it fails."""
        seats, rows = way["fare_bases"] and [basis.upper() for basis in way["fare_bases"]], []
        back = {"origin": way["destination"], "destination": way["origin"]}
        for fare in self.book["fares"]:
            there = route_nearness(self.book, fare, way)
            reverse = route_nearness(self.book, fare, back)[::-1] if fare["both_ways"] else (0, 0)
            rows += [(rank, fare) for rank in (there, reverse) if all(rank) and not fare.get("passenger")]
        for fare in {fare["fare_basis"]: fare for _, fare in sorted(rows, key=itemgetter(0))}.values():
            if not fare["cabin"] and (seats is None or fare["fare_basis"].upper() in seats):
                rule = rule_of(self.book, fare)
                fails = broken(rule, way["day"], *self._dates)
                if self.request["refundable"] and not rule.get("refundable"):
                    fails.add("refundable")
                if rule.get("times") and way["clock"] is not None and not in_hours(way["clock"], rule["times"]):
                    fails.add("times")
                yield fare, fails

    def _needs_time(self, fares, way):
        rows = [rule_of(self.book, fare) for fare in fares]
        rows += [
            row for fare in fares for who in self.travellers for row in fitting_surcharges(self.book, fare, who, way)
        ]
        return way["clock"] is None and any(row.get("times") for row in rows)

    def _party_pays(self, fare, way):
        return sum(sum(own_cost(self.book, fare, who, way)) for who in self.travellers)

    def _rank(self, fares):
        return sum(map(self._party_pays, fares, self.ways)), [fare["fare_basis"].upper() for fare in fares]

    def costs(self, passenger):
        return [own_cost(self.book, fare, passenger, way) for fare, way in zip(self.fares, self.ways, strict=True)]

    def _tax(self, payers, *, included):
        return sum(due for who in payers for _, row, due in self.taxes[who] if bool(row["included"]) == included)

    def fields(self):
        """As the result has them."""
        paid = [cost for who in self.travellers for cost in self.costs(who)]
        rules = [rule_of(self.book, fare) for fare in self.fares]
        amounts = {
            "fare": sum(fare for fare, _ in paid),
            "surcharges": sum(extra for _, extra in paid),
            "extras": sum(price for units in self.extras for price, _ in units),
            "taxes": self._tax([*self.travellers, None], included=False),
        }
        amounts["total"] = sum(amounts.values())
        amounts["included_taxes"] = self._tax([*self.travellers, None], included=True)
        amounts["change_fee"] = max([rule.get("change_fee") or 0 for rule in rules], default=0)
        bases = [*(fare["fare_basis"] for fare in self.fares), None, None]
        each = {who: sum(map(sum, self.costs(who))) + self._tax([who], included=False) for who in self.travellers}
        return {name: amount * 100 for name, amount in amounts.items()} | {
            "outbound_fare_basis": bases[0],
            "inbound_fare_basis": bases[1],
            "passengers": {who: {"count": self.travellers.count(who), "each": each[who] * 100} for who in each},
            **({"refundable": all(rule.get("refundable") for rule in rules)} if rules else {}),
        }

    def cheaper(self):
        """The columns that each fare fails which would have cost the party less."""
        return {
            (way["name"], fare["fare_basis"]): fails
            for way, chosen in zip(self.ways, self.fares, strict=False)
            for fare, fails in self.offered(way)
            if fails and "first_sale_day" not in fails and self._party_pays(fare, way) < self._party_pays(chosen, way)
        }

    def refund(self, at):
        """In cents. `at` is by the clock of both airports, which does not change in these weeks."""
        back = 0
        for position, way in enumerate(self.ways):
            if way["departs"] <= at:
                continue
            for who in self.travellers:
                fare = self.fares[position]
                scale = [row for row in self.book["refunds"] if row["rule"] == fare["rule"]]
                reached = [row for row in scale if at + timedelta(hours=float(row["from_hours"])) <= way["departs"]]
                otherwise = {
                    "percent": 100 if not scale and rule_of(self.book, fare).get("refundable") else 0,
                    "fee": 0,
                }
                step = max(reached, key=itemgetter("from_hours"), default=otherwise)
                back += max(
                    rounded(sum(self.costs(who)[position]) * step["percent"] / 100, CENT) - (step["fee"] or 0), 0
                )
            back += sum(price for price, refundable in self.extras[position] if refundable)
            for who in (*self.travellers, None):
                taxes = [(row, due) for place, row, due in self.taxes[who] if place == position and not row["included"]]
                back += sum(due for row, due in taxes if row["refundable"] is not False)
        return back * 100
