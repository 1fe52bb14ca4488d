"""The manual's arithmetic done the slow way, one traveller and one fare at a time. It shares no code with the app."""

from calendar import monthrange
from collections import Counter
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import count, product

CENT = Decimal("0.01")


def rounded(amount, unit):
    return (amount / unit).quantize(Decimal(1), ROUND_HALF_UP) * unit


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


def own_cost(book, fare, rule, passenger, way):
    """One traveller's fare and surcharges."""
    unit, percent = book["settings"][0]["value"], rule.get(f"{passenger}_percent")
    own = fare["amount"] if percent is None else rounded(fare["amount"] * percent / 100, unit)
    applying = [
        row
        for row in book["surcharges"]
        if row["origin"] in (None, way["origin"])
        and row["destination"] in (None, way["destination"])
        and way["day"].isoweekday() in (row["days"] or range(8))
        and (row.get("first_day") or date.min) <= way["day"] <= (row.get("last_day") or date.max)
        and not in_spans(way["day"], row["except_dates"])
        and (row["round_trip"] == "EACH" or way["name"] == "outbound")
        and row["rule"] in (None, fare["rule"])
        and passenger in (row["passengers"] or [passenger])
    ]
    by_name = {row["name"]: row for row in sorted(applying, key=lambda r: (bool(r["origin"]), bool(r["destination"])))}
    extra = [
        row["amount"] if "amount" in row else rounded(own * row["percent"] / 100, unit) for row in by_name.values()
    ]
    return own, sum(extra)


def own_taxes(book, passenger, ways, taxable):
    total = 0
    for code in {row["code"] for row in book["taxes"]}:
        rows = [row for row in book["taxes"] if row["code"] == code and passenger in (row["passengers"] or [passenger])]
        if not rows:
            continue
        directions = []
        for way, base in zip(ways, taxable, strict=True):
            due = 0
            for place in [way["origin"], *(way["via"] if rows[0]["basis"] == "per_flight" else [])]:
                found = [row for row in rows if place in (row["airports"] or "")]
                for row in (found or [row for row in rows if not row["airports"]])[:1]:
                    is_percent = row["basis"] == "percent"
                    due += rounded(base * Decimal(row["rate"][:-1]) / 100, CENT) if is_percent else row["rate"]
            directions.append(capped(due, rows[0]["max_per_direction"]))
        total += capped(sum(directions), rows[0]["max_per_ticket"])
    return total


def capped(amount, cap):
    return amount if cap is None else min(amount, cap)


def ticket(book, request):
    """The result's fields, and the columns that each lower fare fails; or None without a fare."""
    places = {"outbound": ("MIA", "LGA"), "inbound": ("LGA", "MIA")}
    ways = [
        {**way, "name": name, "origin": origin, "destination": destination, "day": date.fromisoformat(way["departs"])}
        for name, (origin, destination) in places.items()
        if (way := request[name])
    ]
    dates = date.fromisoformat(request["at"]), ways[0]["day"], ways[1]["day"] if ways[1:] else None
    travellers = list(Counter(request["passengers"]).elements())
    rules = {None: {}} | {rule["rule"]: rule for rule in book["rules"]}

    def offered(way):
        seats = way["fare_bases"] and [basis.upper() for basis in way["fare_bases"]]
        for fare in book["fares"]:
            flies = fare["origin"] == way["origin"] or fare["both_ways"]
            if flies and not fare["cabin"] and (seats is None or fare["fare_basis"].upper() in seats):
                rule = rules[fare["rule"]]
                unwanted = {"refundable"} if request["refundable"] and not rule.get("refundable") else set()
                yield fare, broken(rule, way["day"], *dates) | unwanted

    def costs(fares, passenger):
        return [
            own_cost(book, fare, rules[fare["rule"]], passenger, way) for fare, way in zip(fares, ways, strict=True)
        ]

    def rank(fares):
        total = sum(sum(cost) for passenger in travellers for cost in costs(fares, passenger))
        return total, [fare["fare_basis"].upper() for fare in fares]

    fares = min(product(*([fare for fare, fails in offered(way) if not fails] for way in ways)), key=rank, default=None)
    if fares is None:
        return None
    paid = [cost for passenger in travellers for cost in costs(fares, passenger)]
    amounts = {
        "fare": sum(fare for fare, _ in paid),
        "surcharges": sum(extra for _, extra in paid),
        "taxes": sum(own_taxes(book, who, ways, list(map(sum, costs(fares, who)))) for who in travellers),
    }
    amounts["total"] = sum(amounts.values())
    amounts["change_fee"] = max(rules[fare["rule"]].get("change_fee") or 0 for fare in fares)
    fields = {name: amount * 100 for name, amount in amounts.items()} | {
        "outbound_fare_basis": fares[0]["fare_basis"],
        "inbound_fare_basis": fares[1]["fare_basis"] if fares[1:] else None,
        "refundable": all(rules[fare["rule"]].get("refundable") for fare in fares),
    }
    return fields, {
        (way["name"], fare["fare_basis"]): fails
        for way, chosen in zip(ways, fares, strict=True)
        for fare, fails in offered(way)
        if fails and "first_sale_day" not in fails and fare["amount"] < chosen["amount"]
    }
