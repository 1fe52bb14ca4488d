"""Random tariffs, through the real reader, checks and calculator, against the plain version of the rules."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict

from rating.imports.exports import book_outputs
from rating.sheets.writer import write_sheet
from tests.freight import plain
from tests.freight.support import Tariff, as_csv

BREAKS = (0, 100, 500, 1000, 2000)
CLASSES = ("70", "77.5", "100")
ZONES = ("East", "NY/NJ", "Zone 5%")
CUSTOMERS = ("", "", "acme", "=b/c")
HEADERS = {
    "zones": ["zone", "places"],
    "discounts": ["customer", "origin", "destination", "from_weight", "percent", "absolute_minimum"],
    "fak": ["customer", "from_class", "to_class", "rated_as"],
    "density": ["from_density", "class"],
    "fuel": ["from_price", "percent"],
    "accessorials": ["code", "customer", "basis", "rate", "minimum", "maximum", "fuel", "places"],
}
randoms = st.randoms(use_true_random=True)


def place(random, shapes):
    low, high = sorted(random.choices(plain.UNIVERSE, k=2))
    forms = {"zip": low, "zips": f"{low}-{high}", "prefix": low[:3], "prefixes": f"{low[:3]}-{high[:3]}", "any": "*"}
    return forms.get(random.choice(shapes)) or random.choice(ZONES)


def number(random, low, high, decimals=2):
    """Round numbers are common, so that charges tie and land on half a cent."""
    return f"{random.uniform(low, high):.{random.choice((0, 0, 1, decimals))}f}"


def distinct(rows, *key):
    return list({tuple(row[name] for name in key): row for row in rows}.values())


def random_book(random, shapes=("zip", "zips", "prefix", "prefixes", "zone", "any", "any"), lanes=8):
    def some(most, make):
        return [make() for _ in range(random.randint(0, most))]

    def places():
        return {"origin": place(random, shapes), "destination": place(random, shapes)}

    def listed(*shapes):
        return ", ".join(place(random, shapes) for _ in range(random.randint(1, 3)))

    def lane_rows(ends):
        starts, least = random.sample(BREAKS, random.randint(1, 5)), random.choice((0, 50, 300))
        for name in random.sample(("", *CLASSES), random.randint(1, 3)):
            rates = {start: random.choice(("10", "20", "50", number(random, 5, 60, 4))) for start in starts}
            yield ends | {"class": name, "minimum": number(random, 0, least), "breaks": rates}

    def discount():
        terms = {"percent": number(random, 3, 100, 3), "absolute_minimum": random.choice(("", number(random, 0, 200)))}
        return places() | terms | {"customer": random.choice(CUSTOMERS), "from_weight": random.choice(BREAKS)}

    def fak():
        low, high = sorted(random.choices(CLASSES, k=2), key=float)
        return {"customer": random.choice(CUSTOMERS), "from_class": low, "to_class": high, "rated_as": "70"}

    def accessorial():
        return {
            "code": random.choice("abc"),
            "customer": random.choice(CUSTOMERS),
            "basis": random.choice(("flat", "per_cwt", "per_piece", "percent")),
            "rate": number(random, 3, 30, 4),
            "minimum": random.choice(("", "20")),
            "maximum": random.choice(("", "45.50")),
            "fuel": random.choice(("yes", "no")),
            "places": random.choice(("", listed(*shapes))),
        }

    step = random.choice((("none", "none"), ("0.05", "0.25")))
    ends = distinct([places(), *some(lanes, places)], "origin", "destination")
    return {
        "settings": {
            "rounding": random.choice(("up", "nearest")),
            "fuel_step_price": step[0],
            "fuel_step_percent": step[1],
        },
        "zones": [{"zone": zone, "places": listed("zip", "zip", "zips", "prefix")} for zone in ZONES],
        "lanes": [row for lane in ends for row in lane_rows(lane)],
        "discounts": distinct(some(8, discount), *HEADERS["discounts"][:4]),
        "fak": distinct(some(2, fak), "customer"),
        "density": [{"from_density": bound, "class": random.choice(CLASSES)} for bound in ("2", "10", "22.5")],
        "fuel": [
            {"from_price": at, "percent": number(random, 5, 40)}
            for at in random.sample(("0", "3", "3.5"), random.randint(0, 3))
        ],
        "accessorials": distinct(some(5, accessorial), "code", "customer"),
    }


def without_ties(book):
    for table, tie in (("lanes", plain.lanes_tie), ("discounts", plain.discounts_tie)):
        kept = []
        for row in book[table]:
            if not any(tie(book, row, other) for other in kept):
                kept.append(row)
        book[table] = kept
    return book


def random_request(random):
    def item():
        weight = random.choice(("0", "100", "250", "499.5", number(random, 0, 200), number(random, 0, 1500)))
        said = random.choice(({}, {"length": 48, "width": 36, "height": 10}, *({"class": name} for name in CLASSES)))
        return {"weight": weight, "pieces": random.randint(1, 3), **said}

    return {
        "origin": random.choice(plain.UNIVERSE),
        "destination": random.choice(plain.UNIVERSE),
        "items": [item() for _ in range(random.choice((1, 1, 2, 3)))],
        "customer": random.choice(CUSTOMERS),
        "accessorials": random.choices("abc", k=random.choice((0, 0, 0, 1, 2))),
        "diesel_price": number(random, 2, 5, 3),
    }


def read(book):
    tables = {
        name: as_csv(headers, ([row[h] for h in headers] for row in book[name])) for name, headers in HEADERS.items()
    }
    named = ["origin", "destination", "class", "minimum"]
    lanes = ([*(row[name] for name in named), *(row["breaks"].get(start) for start in BREAKS)] for row in book["lanes"])
    chosen = as_csv(["setting", "value"], book["settings"].items())
    return Tariff(replace=True, lanes=as_csv([*named, *BREAKS], lanes), settings=chosen, **tables)


@settings(max_examples=150)
@given(randoms)
def test_the_calculator_agrees_with_the_plain_rules(random):
    book = without_ties(random_book(random))
    tariff = read(book)
    for _ in range(25):
        request = random_request(random)
        if isinstance(expected := plain.outcome(book, request), str):
            assert tariff.refusal(request)[0] == expected
            continue
        result = asdict(tariff.rate(request))
        for line in result.pop("lines"):
            table, _, key = line.source.partition(":")
            assert key in tariff.content.rows(table)
        assert result == expected


@settings(max_examples=250)
@given(randoms)
def test_a_tariff_is_refused_exactly_when_two_rows_could_tie(random):
    book = random_book(random, random.sample(("zip", "zips", "prefix", "prefixes", "zone", "any"), 2), lanes=5)
    faults = read(book).faults
    assert all("equally specific" in fault for fault in faults)
    assert bool(faults) == plain.has_tie(book)


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
@settings(max_examples=15)
@given(randoms)
def test_an_exported_tariff_imports_with_no_change(file_format, random):
    tariff, files = read(without_ties(random_book(random))), {}
    for output in book_outputs(tariff.content, file_format):
        write_sheet(file := io.BytesIO(), output, file_format)
        files[output.name] = file.getvalue()
    again = Tariff(replace=True, **files)
    assert (again.faults, again.notices) == ([], [])
    assert not [text for text in again.warnings if "ZIP" in text]
    for table in files:
        assert again.content.rows(table) == tariff.content.rows(table)
