"""Random books and trips, crowded into a few weeks and places so that conditions and ties often decide."""

import csv
import io
from datetime import date, timedelta
from decimal import Decimal

from hypothesis import strategies as st

START = date(2027, 1, 20)
TYPES = ("adult", "child", "infant")
RULES = ("red", "green", "blue")
days = st.integers(0, 45).map(lambda step: START + timedelta(step))
money = st.sampled_from(["0", "5.05", "10", "20", "33.33"]).map(Decimal)
percents = st.sampled_from(["0", "0.5", "7.5", "10", "33.3333", "75", "100"]).map(Decimal)
weekdays = st.sets(st.integers(1, 7), min_size=3)
passenger_sets = st.sets(st.sampled_from(TYPES), min_size=1)
spans = st.lists(
    st.tuples(days, st.integers(0, 6)).map(lambda x: (x[0], x[0] + timedelta(x[1]))), min_size=1, max_size=2
)


def sometimes(strategy):
    return st.integers(0, 3).flatmap(lambda draw: strategy if draw == 3 else st.none())


@st.composite
def rules(draw, name):
    """Conditions that can all hold."""
    season = draw(sometimes(st.tuples(days, days))) or (None, None)
    travel = draw(st.sampled_from(["first_travel_day", "last_travel_day"]))
    sale = draw(st.sampled_from(["first_sale_day", "last_sale_day"]))
    return {
        "rule": name,
        "days": draw(sometimes(weekdays)),
        travel: draw(sometimes(days)),
        "blackouts": draw(sometimes(spans)),
        "season_from": season[0],
        "season_to": season[1],
        sale: draw(sometimes(st.dates(START - timedelta(30), START - timedelta(14)))),
        "advance_days": draw(sometimes(st.integers(0, 14))),
        "round_trip_only": draw(sometimes(st.booleans())),
        "min_stay": draw(sometimes(st.sampled_from(["0d", "3d", "sunday"]))),
        "max_stay": draw(sometimes(st.sampled_from(["3d", "10d", "1m"]))),
        "child_percent": draw(st.none() | percents),
        "infant_percent": draw(st.none() | percents),
        "change_fee": draw(sometimes(money)),
        "refundable": draw(st.booleans()),
    }


@st.composite
def surcharges(draw, round_trips=("EACH", "OUTBOUND")):
    place = st.sampled_from([None, None, "MIA", "LGA"])
    return {
        "name": draw(st.sampled_from(["Fuel", "Peak"])),
        "origin": draw(place),
        "destination": draw(place),
        "days": draw(st.none() | weekdays),
        **draw(st.fixed_dictionaries({"amount": money}) | st.fixed_dictionaries({"percent": percents})),
        "round_trip": draw(st.sampled_from(round_trips)),
        draw(st.sampled_from(["first_day", "last_day"])): draw(sometimes(days)),
        "except_dates": draw(sometimes(spans)),
        "rule": draw(sometimes(st.sampled_from(RULES))),
        "passengers": draw(sometimes(passenger_sets)),
    }


def surcharge_tables(*round_trips, min_size=0):
    rows = surcharges(round_trips) if round_trips else surcharges()
    return st.lists(rows, min_size=min_size, max_size=5, unique_by=lambda r: (r["name"], r["origin"], r["destination"]))


@st.composite
def taxes(draw, code):
    basis = draw(st.sampled_from(["percent", "per_direction", "per_flight"]))
    shared = {"code": code, "basis": basis} | {
        cap: draw(st.none() | money) for cap in ("max_per_direction", "max_per_ticket")
    }
    rate = percents.map(lambda percent: f"{percent}%") if basis == "percent" else money
    return [
        shared | {"airports": airports, "rate": draw(rate), "passengers": draw(sometimes(passenger_sets))}
        for airports in draw(st.lists(st.sampled_from([None, "MIA", "ATL LGA"]), unique=True))
    ]


@st.composite
def books(draw):
    fares = []
    for basis in draw(st.permutations(["A", "b", "C", "Q7", "Y"]))[: draw(st.integers(2, 5))]:
        both_ways = draw(st.booleans())
        for origin, destination in [("MIA", "LGA"), ("LGA", "MIA")][: 1 if both_ways else 2]:
            fares.append(
                {"fare_basis": basis, "origin": origin, "destination": destination, "both_ways": both_ways}
                | {"amount": Decimal(draw(st.sampled_from(["90", "100", "100", "110", "123.45"])))}
                | {"cabin": draw(st.sampled_from([None] * 6 + ["Business"]))}
                | {"rule": draw(st.sampled_from([*RULES, None]))}
            )
    return {
        "settings": [{"setting": "fare_rounding", "value": Decimal(draw(st.sampled_from(["0.01", "0.05", "1"])))}],
        "fares": fares,
        "surcharges": draw(surcharge_tables()),
        "rules": [draw(rules(name)) for name in RULES],
        "taxes": draw(taxes("US")) + draw(taxes("XF")),
    }


@st.composite
def trips(draw):
    def direction(departs):
        via = draw(st.lists(st.sampled_from(["ATL", "ORD"]), max_size=2))
        fare_bases = draw(sometimes(st.lists(st.sampled_from(["a", "B", "C", "Q7", "Y"]), min_size=2)))
        return {"departs": str(departs), "via": via, "fare_bases": fare_bases}

    outbound, adults = draw(days), draw(st.integers(1, 3))
    stay = draw(st.sampled_from([None, None, 0, 1, 2, 3, 4, 6, 10, 11, 28, 29, 30, 31, 32]))
    return {
        "book": "air",
        "at": str(START - timedelta(draw(st.integers(0, 25)))),
        "passengers": {"adult": adults, "child": draw(st.integers(0, 3)), "infant": draw(st.integers(0, adults))},
        "outbound": {"origin": "MIA", "destination": "LGA", **direction(outbound)},
        "inbound": None if stay is None else direction(outbound + timedelta(stay)),
        "refundable": bool(draw(sometimes(st.booleans()))),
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
