"""The rules of docs/freight.md in their plainest form: no index, no shortcut, and no code shared with the product.

A book is a dict of tables whose cells are text, with `bases` for the books that it names. Days are ISO text.
"""

from datetime import date, timedelta
from fractions import Fraction
from itertools import combinations
from math import ceil, floor

# Every code of the book's own country that the tests' places can tell apart, and one from elsewhere.
HOME_CODES = [f"{prefix}{rest}" for prefix in range(270, 276) for rest in ("00", "10", "20", "30", "99")]
UNIVERSE = [*HOME_CODES, "AT:2700"]
CUSTOMER_TABLES = ("contracts", "discounts", "fak", "capacity", "pallets", "fuel", "accessorials")
# What two rows must share to be rivals.
RIVALS = {
    "lanes": (),
    "discounts": ("customer", "first_day", "from_weight"),
    "pallets": ("customer", "first_day", "from_pallets"),
    "accessorials": ("customer", "first_day", "code", "from_length"),
}
SIDES = ("length", "width", "height")
DIESEL = {
    "national": {"2026-02-16": "3.1", "2026-02-23": "3.45", "2026-03-02": "3.62", "2026-03-09": "2.9"},
    "west": {"2026-02-09": "4.4", "2026-03-06": "4.91"},
}


class Refused(Exception):
    pass


def half_up(amount):
    return floor(amount + Fraction(1, 2))


def number(text):
    return Fraction(0 if text in ("", "none", None) else text)


def cents(text):
    return number(text) * 100


def in_force(rows, day):
    return [row for row in rows if row["first_day"] <= day <= (row["last_day"] or "9999")]


def lateness(row):
    return -date.fromisoformat(row["first_day"] or "0001-01-01").toordinal()


def is_zone(book, place):
    return any(zone["zone"] == place for zone in book["zones"])


def specificity(book, place):
    if place == "*":
        return 6, 0
    if is_zone(book, place):
        return 4, 0
    if place.endswith("*"):
        return 5, 0
    first, _, last = place.rpartition(":")[2].partition("-")
    return -len(first), bool(last)


def holds(book, place, code):
    if place == "*":
        return True
    if is_zone(book, place):
        places = next(zone["places"] for zone in book["zones"] if zone["zone"] == place)
        return any(holds(book, part, code) for part in places.split(", "))
    home = book["settings"]["country"].replace("none", "US")
    (country, _, place), (own, _, code) = place.rpartition(":"), code.rpartition(":")
    first, _, last = place.partition("-")
    return (country or home) == (own or home) and (place == "*" or first <= code[: len(first)] <= (last or first))


def fits(book, row, request):
    return all(holds(book, row[end], request[end]) for end in ("origin", "destination"))


def ranks(book, row):
    return specificity(book, row["origin"]), specificity(book, row["destination"])


def tie(book, table, one, other):
    ends = ("origin", "destination")
    return (
        all(one[name] == other[name] for name in RIVALS[table])
        and (table != "lanes" or one["class"] == other["class"] or "" in (one["class"], other["class"]))
        and ranks(book, one) == ranks(book, other)
        and any(one[end] != other[end] for end in ends)
        and all(any(holds(book, one[end], code) and holds(book, other[end], code) for code in UNIVERSE) for end in ends)
    )


def has_tie(book):
    return any(tie(book, table, *pair) for table in RIVALS for pair in combinations(book[table], 2))


def terms(book, table, request):
    rows = in_force(book[table], request["at"])
    return [row for row in rows if row["customer"] in ("", request["customer"]) and fits(book, row, request)]


def in_book_units(book, request):
    """With every measure as a fraction, and zero for one that is left out."""
    given, own = request.get("units", book["settings"]["units"]), book["settings"]["units"]
    power = 0 if given == own else 1 if given == "imperial" else -1
    weight, side, length = (Fraction(ratio) ** power for ratio in ("0.45359237", "2.54", "0.3048"))
    items = [
        item | {"weight": number(item["weight"]) * weight} | {name: number(item.get(name)) * side for name in SIDES}
        for item in request["items"]
    ]
    return request | {"items": items, "linear_length": number(request.get("linear_length")) * length}


def per_length(book):
    return 100 if book["settings"]["units"] == "metric" else 12


def volume(book, items, tall_from="", tall_as=""):
    total = 0
    for item in items:
        is_tall = not item["stackable"] or (tall_from and item["height"] > number(tall_from))
        total += item["length"] * item["width"] * max(item["height"], number(tall_as) * bool(is_tall)) * item["pieces"]
    return total / per_length(book) ** 3


def length(book, request):
    area = sum(item["length"] * item["width"] * item["pieces"] for item in request["items"] if not item["stackable"])
    width = 240 if book["settings"]["units"] == "metric" else 96
    return max(request["linear_length"], Fraction(area) / width / per_length(book))


def class_of(book, item, request):
    name = item.get("class", "")
    if not name and item["length"]:
        density = item["weight"] / volume(book, [item])
        reached = [row for row in in_force(book["density"], request["at"]) if number(row["from_density"]) <= density]
        name = max(reached, key=lambda row: number(row["from_density"]))["class"] if reached else ""
    covering = [
        row
        for row in in_force(book["fak"], request["at"])
        if name and row["customer"] in ("", request["customer"])
        if float(row["from_class"]) <= float(name) <= float(row["to_class"])
    ]
    return min(covering, key=lambda row: (not row["customer"], lateness(row)))["rated_as"] if covering else name


def own_break(row, weight):
    return max((start for start in row["breaks"] if start <= weight), default=min(row["breaks"]))


def row_for(base, lane, name, weight):
    if name in lane or "" not in lane or not base["class_factors"]:
        return lane.get(name) or lane.get("")
    rates = {}
    for start, rate in lane[""]["breaks"].items():
        factors = [row for row in base["class_factors"] if row["class"] == name and row["from_weight"] <= start]
        factor = max(factors, key=lambda row: row["from_weight"])["factor"] if factors else None
        rates[start] = factor and Fraction(half_up(cents(rate) * number(factor)), 100)
    return lane[""] | {"breaks": rates} if rates[own_break(lane[""], weight)] else None


def lane_rows(base, request, classes, weight):
    fitting = [row for row in base["lanes"] if fits(base, row, request)]
    for lane in sorted(fitting, key=lambda row: ranks(base, row)):
        ends = lane["origin"], lane["destination"]
        own = {row["class"]: row for row in fitting if (row["origin"], row["destination"]) == ends}
        if all(rows := [row_for(base, own, name, weight) for name in classes]):
            return rows
    raise Refused("no_rate" if fitting else "no_lane")


def at_break(book, discounts, weights, weight, rows, start):
    rounded = ceil if book["settings"]["rounding"] == "up" else half_up
    rates = [cents(row["breaks"][start]) / number(book["settings"]["rate_per"]) for row in rows]
    rated = max(start, weight)
    if len(weights) == 1:
        charge = rounded(rated * rates[0])
    else:
        charge = sum(rounded(each * rate) for each, rate in zip(weights, rates, strict=True))
        charge += rounded((rated - sum(weights)) * min(rates))
    charge += max(cents(row["base_charge"]) for row in rows)
    linehaul = max(charge, *(cents(row["minimum"]) for row in rows))
    best = min(
        (row for row in discounts if row["from_weight"] <= rated),
        key=lambda row: (not row["customer"], ranks(book, row), -row["from_weight"], lateness(row)),
        default={"percent": 0, "absolute_minimum": ""},
    )
    share = number(best["percent"]) / 100
    discount = half_up(linehaul * share)
    net = max(linehaul - discount, cents(best["absolute_minimum"]))
    figures = {"linehaul": linehaul, "rated_weight": rated, "discount": discount, "net": net}
    return (net, charge * (1 - share), start), figures | {"break_index": sorted(rows[0]["breaks"]).index(start)}


def by_weight(book, base, request, discounts, classes, weights, weight):
    rows = lane_rows(base, request, classes, weight)
    starts = [start for start in rows[0]["breaks"] if start >= own_break(rows[0], weight)]
    return min((at_break(book, discounts, weights, weight, rows, start) for start in starts), key=lambda o: o[0])[1]


def by_lanes(book, base, request, weights):
    """The figures, and the chargeable weight."""
    settings, items, taken = book["settings"], request["items"], length(book, request)
    if number(settings["weight_per_volume"]) and not all(item["length"] for item in items):
        raise Refused("dimensions_required")
    by_size = volume(book, items) * number(settings["weight_per_volume"]), taken * number(settings["weight_per_length"])
    weight = ceil(max(sum(weights), *by_size) / number(settings["weight_step"])) * int(settings["weight_step"])
    discounts, classes = terms(book, "discounts", request), [class_of(book, item, request) for item in items]
    figures = by_weight(book, base, request, discounts, classes, weights, weight)
    rules = {
        row["rule"]: row for own in ("", request["customer"]) for row in book["capacity"] if row["customer"] == own
    }
    for rule in rules.values():
        room = volume(book, items, rule["tall_from"], rule["tall_as"])
        is_light = not rule["below_density"] or (room and weight / room < number(rule["below_density"]))
        if room >= number(rule["from_volume"]) and taken >= number(rule["from_length"]) and is_light:
            bulk = ceil(
                max(weight, room * number(rule["weight_per_volume"]), taken * number(rule["weight_per_length"]))
            )
            off = discounts if rule["discounted"] == "yes" else []
            again = by_weight(book, base, request, off, [rule["class"]], [bulk], bulk)
            figures["net"] = max(figures["net"], again["net"])
    return figures, weight


def pallet_price(book, request):
    items = request["items"]
    count = sum(item["pieces"] for item in items)
    fitting = [
        row
        for row in terms(book, "pallets", request)
        if all(item.get("packaging") == "pallet" for item in items)
        and row["from_pallets"] <= count <= (row["to_pallets"] or count)
        and not any(row["max_weight"] and item["weight"] / item["pieces"] > number(row["max_weight"]) for item in items)
        and not any(row["max_height"] and item["height"] > number(row["max_height"]) for item in items)
    ]
    if not fitting:
        return None
    row = min(fitting, key=lambda row: (not row["customer"], ranks(book, row), lateness(row), -row["from_pallets"]))
    return cents(row["amount"]) or cents(row["per_pallet"]) * count


def carriage(book, base, request):
    weights = [max(ceil(item["weight"]), 1) for item in request["items"]]
    if (price := pallet_price(book, request)) is None:
        return by_lanes(book, base, request, weights)
    figures = {"linehaul": price, "rated_weight": sum(weights), "discount": 0, "net": price, "break_index": None}
    if book["settings"]["pallet_choice"] == "cheaper":
        try:
            lanes = by_lanes(book, base, request, weights)
        except Refused:
            return figures, sum(weights)
        if lanes[0]["net"] < price:
            return lanes
    return figures, sum(weights)


def applies_unasked(book, row, request):
    if not row["places"]:
        return bool(row["from_length"])
    origin, destination = (
        any(holds(book, place, request[end]) for place in row["places"].split(", "))
        for end in ("origin", "destination")
    )
    ends = {"": origin or destination, "origin": origin, "destination": destination, "crossing": origin != destination}
    return ends[row["applies_at"]]


def accessorial(row, entry, request, weight, net):
    if entry.keys() - {"code"} != {"per_unit": {"quantity"}, "given": {"amount"}}.get(row["basis"], set()):
        raise Refused("invalid_accessorial")
    units = max(number(entry.get("quantity")) - number(row["free_units"]), 0)
    times = {
        "flat": 100,
        "per_cwt": weight,
        "per_piece": sum(item["pieces"] for item in request["items"]) * 100,
        "percent": Fraction(net, 100),
        "per_unit": 100 * (ceil(units / number(row["unit_step"])) if row["unit_step"] else units),
    }
    amount = entry["amount"] if row["basis"] == "given" else half_up(times[row["basis"]] * number(row["rate"]))
    amount = max(amount, cents(row["minimum"])) if row["minimum"] else amount
    return min(amount, cents(row["maximum"])) if row["maximum"] else amount


def accessorials(book, request, weight, net):
    entries = [{"code": entry} if isinstance(entry, str) else entry for entry in request["accessorials"]]
    if any(one["code"] == other["code"] and len(one | other) > 1 for one, other in combinations(entries, 2)):
        raise Refused("invalid_accessorial")
    asked, longest = {e["code"]: e for e in entries}, max(item[side] for item in request["items"] for side in SIDES)
    fitting = [row for row in terms(book, "accessorials", request) if number(row["from_length"]) <= longest]
    fitting.sort(key=lambda row: (not row["customer"], ranks(book, row), lateness(row), -number(row["from_length"])))
    best = {row["code"]: row for row in reversed(fitting)}
    if asked.keys() - best.keys():
        raise Refused("unknown_accessorial")
    for code, row in best.items():
        if code in asked or applies_unasked(book, row, request):
            yield accessorial(row, asked.get(code, {}), request, weight, net), row["fuel"] == "yes"


def fuel_percent(book, contract, request):
    own = [row for row in book["fuel"] if row["customer"] == request["customer"] != ""]
    rows = own or [row for row in book["fuel"] if not row["customer"]]
    bands = sorted((number(row["from_price"]), number(row["percent"])) for row in rows)
    given = book["settings"] | {name: value for name, value in contract.items() if value != ""}
    step, more = (number((contract if own else given).get(name)) for name in ("fuel_step_price", "fuel_step_percent"))
    if not bands or (bands[-1][0] == 0 and not step):
        return bands[0][1] if bands else 0
    if (price := request.get("diesel_price")) is None:
        day, prices = date.fromisoformat(request["at"]), DIESEL[given["diesel_series"]]
        latest = max((each for each in prices if each <= str(day - timedelta(int(given["fuel_lag_days"])))), default="")
        if latest < str(day - timedelta(21)):
            raise Refused("no_diesel_price")
        price = prices[latest]
    if not (reached := [band for band in bands if band[0] <= number(price)]):
        return 0
    start, percent = reached[-1]
    while step and reached == bands and (start := start + step) <= number(price):
        percent += more
    return percent


def contract_of(book, request):
    customer = request["customer"]
    if customer and all(row["customer"] != customer for table in CUSTOMER_TABLES for row in book[table]):
        raise Refused("unknown_customer")
    rows = [row for row in book["contracts"] if row["customer"] == customer]
    if rows and not in_force(rows, request["at"]):
        raise Refused("no_contract")
    return min(in_force(rows, request["at"]), key=lateness, default={})


def rate(book, request):
    request, contract = in_book_units(book, request), contract_of(book, request)
    base = book["bases"].get(contract.get("base") or book["settings"]["base"], book)
    figures, weight = carriage(book, base, request)
    extras = list(accessorials(book, request, weight, figures["net"]))
    bearing = figures["net"] + sum(amount for amount, bears_fuel in extras if bears_fuel)
    fuel = half_up(bearing * fuel_percent(book, contract, request) / Fraction(100))
    added = sum(amount for amount, _ in extras)
    if figures["net"] + added + fuel < 0:
        raise Refused("invalid_accessorial")
    return figures | {"accessorials": added, "fuel": fuel, "total": figures["net"] + added + fuel}


def outcome(book, request):
    """The result's figures, or the code of the refusal."""
    try:
        return rate(book, request)
    except Refused as refused:
        return str(refused)
