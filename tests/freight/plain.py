"""The rules of docs/freight.md in their plainest form: no index, no shortcut, and no code shared with the product."""

from fractions import Fraction
from itertools import combinations
from math import ceil, floor

# Every ZIP code that the tests' places can tell apart.
UNIVERSE = [f"{prefix}{rest}" for prefix in range(270, 276) for rest in ("00", "10", "20", "30", "99")]


class Refused(Exception):
    pass


def half_up(amount):
    return floor(amount + Fraction(1, 2))


def cents(text):
    return Fraction(text or 0) * 100


def specificity(place):
    if place == "*":
        return 5
    if not place[0].isdigit():
        return 4
    return {5: 0, 11: 1, 3: 2, 7: 3}[len(place)]


def holds(book, place, code):
    if place == "*":
        return True
    if not place[0].isdigit():
        places = next(zone["places"] for zone in book["zones"] if zone["zone"] == place)
        return any(holds(book, part, code) for part in places.split(", "))
    first, _, last = place.partition("-")
    return first <= code[: len(first)] <= (last or first)


def fits(book, row, origin, destination):
    return holds(book, row["origin"], origin) and holds(book, row["destination"], destination)


def ranks(row):
    return specificity(row["origin"]), specificity(row["destination"])


def overlap(book, one, other):
    ends = ("origin", "destination")
    return (
        ranks(one) == ranks(other)
        and any(one[end] != other[end] for end in ends)
        and all(any(holds(book, one[end], code) and holds(book, other[end], code) for code in UNIVERSE) for end in ends)
    )


def lanes_tie(book, one, other):
    return overlap(book, one, other) and (one["class"] == other["class"] or "" in (one["class"], other["class"]))


def discounts_tie(book, one, other):
    return overlap(book, one, other) and all(one[name] == other[name] for name in ("customer", "from_weight"))


def has_tie(book):
    return any(lanes_tie(book, *pair) for pair in combinations(book["lanes"], 2)) or any(
        discounts_tie(book, *pair) for pair in combinations(book["discounts"], 2)
    )


def class_of(book, item, customer):
    name = item.get("class", "")
    if not name and "length" in item:
        feet = Fraction(item["length"] * item["width"] * item["height"] * item["pieces"], 1728)
        reached = [row for row in book["density"] if Fraction(row["from_density"]) <= Fraction(item["weight"]) / feet]
        name = max(reached, key=lambda row: Fraction(row["from_density"]))["class"] if reached else ""
    for owner in (customer, "") if name else ():
        for row in book["fak"]:
            if row["customer"] == owner and float(row["from_class"]) <= float(name) <= float(row["to_class"]):
                return row["rated_as"]
    return name


def lane_rows(book, request, classes):
    fitting = [row for row in book["lanes"] if fits(book, row, request["origin"], request["destination"])]
    for lane in sorted(fitting, key=ranks):
        own = {
            r["class"]: r for r in fitting if (r["origin"], r["destination"]) == (lane["origin"], lane["destination"])
        }
        rows = [own.get(name) or own.get("") for name in classes]
        if all(rows):
            return rows
    raise Refused("no_rate" if fitting else "no_lane")


def at_break(book, request, pounds, rows, start):
    rounded = ceil if book["settings"]["rounding"] == "up" else half_up
    rates, rated = [Fraction(row["breaks"][start]) for row in rows], max(start, sum(pounds))
    if len(pounds) == 1:
        charge = rounded(rated * rates[0])
    else:
        charge = sum(rounded(weight * rate) for weight, rate in zip(pounds, rates, strict=True))
        charge += rounded((rated - sum(pounds)) * min(rates))
    linehaul = max(charge, *(cents(row["minimum"]) for row in rows))
    fitting = [
        row
        for row in book["discounts"]
        if row["customer"] in ("", request.get("customer"))
        and row["from_weight"] <= rated
        and fits(book, row, request["origin"], request["destination"])
    ]
    none = {"percent": 0, "absolute_minimum": ""}
    terms = min(fitting, key=lambda row: (not row["customer"], ranks(row), -row["from_weight"]), default=none)
    share = Fraction(terms["percent"]) / 100
    discount = half_up(linehaul * share)
    net = max(linehaul - discount, cents(terms["absolute_minimum"]))
    figures = {"linehaul": linehaul, "rated_weight": rated, "discount": discount, "net": net}
    return (net, charge * (1 - share), start), figures | {"break_index": sorted(rows[0]["breaks"]).index(start)}


def accessorials(book, request, weight, net):
    offered = {
        row["code"]: row
        for owner in ("", request.get("customer"))
        for row in book["accessorials"]
        if row["customer"] == owner
    }
    if set(request["accessorials"]) - set(offered):
        raise Refused("unknown_accessorial")
    for code, row in offered.items():
        places = row["places"].split(", ") if row["places"] else []
        ends = request["origin"], request["destination"]
        if code in request["accessorials"] or any(holds(book, place, end) for place in places for end in ends):
            pieces = sum(item["pieces"] for item in request["items"])
            times = {"flat": 100, "per_cwt": weight, "per_piece": pieces * 100, "percent": Fraction(net, 100)}
            amount = max(half_up(times[row["basis"]] * Fraction(row["rate"])), cents(row["minimum"]))
            yield min(amount, cents(row["maximum"])) if row["maximum"] else amount, row["fuel"] == "yes"


def fuel_percent(book, price):
    bands = sorted((Fraction(row["from_price"]), Fraction(row["percent"])) for row in book["fuel"])
    reached = [band for band in bands if band[0] <= price]
    if not reached:
        return 0
    start, percent = reached[-1]
    if reached == bands and book["settings"]["fuel_step_price"] != "none":
        while (start := start + Fraction(book["settings"]["fuel_step_price"])) <= price:
            percent += Fraction(book["settings"]["fuel_step_percent"])
    return percent


def rate(book, request):
    customer = request.get("customer", "")
    if customer and all(row["customer"] != customer for t in ("discounts", "fak", "accessorials") for row in book[t]):
        raise Refused("unknown_customer")
    pounds = [max(ceil(Fraction(item["weight"])), 1) for item in request["items"]]
    rows = lane_rows(book, request, [class_of(book, item, customer) for item in request["items"]])
    own = max((start for start in rows[0]["breaks"] if start <= sum(pounds)), default=0)
    options = [at_break(book, request, pounds, rows, start) for start in rows[0]["breaks"] if start >= own]
    figures = min(options, key=lambda option: option[0])[1]
    extras = list(accessorials(book, request, sum(pounds), figures["net"]))
    bearing = figures["net"] + sum(amount for amount, bears_fuel in extras if bears_fuel)
    fuel = half_up(bearing * fuel_percent(book, Fraction(request["diesel_price"])) / Fraction(100))
    added = sum(amount for amount, _ in extras)
    return figures | {"accessorials": added, "fuel": fuel, "total": figures["net"] + added + fuel}


def outcome(book, request):
    """The result's figures, or the code of the refusal."""
    try:
        return rate(book, request)
    except Refused as refused:
        return str(refused)
