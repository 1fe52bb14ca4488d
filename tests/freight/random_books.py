"""Random tariffs and shipments, small enough for their rows to meet. Each rule is left out of some."""

from tests.freight import plain
from tests.freight.support import as_csv

BREAKS = (0, 100, 500, 1000, 2000)
CLASSES = ("70", "77.5", "100")
ZONES = ("East", "NY/NJ", "Zone 5%")
CUSTOMERS = ("", "", "acme", "=b/c")
DAYS = ("2026-03-01", "2026-03-05", "2026-03-10")
SHAPES = ("zip", "zips", "prefix", "prefixes", "zone", "country", "any")
_BASES = ("flat", "per_cwt", "per_piece", "percent", "per_unit", "given")
_KEYS = {
    "class_factors": ("class", "from_weight"),
    "contracts": ("customer", "first_day"),
    "fak": ("customer", "first_day"),
    "capacity": ("rule", "customer"),
    "fuel": ("from_price", "customer"),
    **{table: (*names, "origin", "destination") for table, names in plain.RIVALS.items() if names},
}


def number(random, low, high, decimals=2):
    """Round numbers are common, so that charges tie and land on half a cent."""
    return f"{random.uniform(low, high):.{random.choice((0, 0, 1, decimals))}f}"


def distinct(rows, *key):
    return list({tuple(row[name] for name in key): row for row in rows}.values())


class RandomBook:
    """Has a method that makes a row of each table."""

    def __init__(self, random, shapes=(*SHAPES, "any", "any", "any"), bases=None):
        self.random, self.shapes, self.bases = random, shapes, bases or {}
        like = next(iter(self.bases.values()), None)
        self.shared = {
            "units": random.choice(("imperial", "imperial", "metric")),
            "country": random.choice(("none", "none", "DE")),
            "rate_per": random.choice(("100", "100", "1", "1000")),
        }
        self.shared = {name: like["settings"][name] for name in self.shared} if like else self.shared
        self.is_abroad, self.is_metric = self.shared["country"] == "DE", self.shared["units"] == "metric"

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, most, make):
        return [make() for _ in range(self.random.randint(0, most))]

    def place(self, shapes=None):
        low, high = sorted(self.random.choices(plain.HOME_CODES, k=2))
        cut = self.pick(2, 3, 4) if self.is_abroad else 3
        # One place has one spelling in a book.
        named = "DE:" if self.is_abroad and cut == 4 else ""
        forms = {
            "zip": low,
            "zips": f"{low}-{high}",
            "prefix": named + low[:cut],
            "prefixes": f"{named}{low[:cut]}-{high[:cut]}",
            "zone": self.pick(*self.zone_names),
            "country": self.pick("AT:*", "DE:*" if self.is_abroad else "US:*"),
            "any": "*",
        }
        return forms[self.pick(*(shapes or self.shapes))]

    @property
    def zone_names(self):
        return (*ZONES, "2") if self.is_abroad else ZONES  # Which is also a prefix of every code.

    def listed(self, *shapes):
        return ", ".join(self.place(shapes) for _ in range(self.random.randint(1, 3)))

    def places(self):
        return {"origin": self.place(), "destination": self.place()}

    def days(self):
        first = self.pick("", "", *DAYS)
        return {"first_day": first, "last_day": self.pick("", "", *(day for day in DAYS if day >= first))}

    def term(self):
        return {"customer": self.pick(*CUSTOMERS), **self.places(), **self.days()}

    def lane(self, ends):
        starts, least = self.random.sample(BREAKS, self.random.randint(1, 5)), self.pick(0, 50, 300)
        for name in {*self.random.sample(("", *CLASSES), self.random.randint(1, 3)), self.pick("", "70")}:
            yield ends | {"class": name, "starts": starts, "least": least}

    def priced(self, row):
        rates = {start: self.pick("10", "20", "50", number(self.random, 5, 60, 4)) for start in row.pop("starts")}
        charges = {
            "minimum": number(self.random, 0, row.pop("least")),
            "base_charge": self.pick("", "", "", "7.50", "12"),
        }
        return row | charges | {"breaks": rates}

    def class_factors(self):
        factor = self.pick("0.5", "1.25", f"{self.random.uniform(0.3, 3):.4f}")
        return {"class": self.pick(*CLASSES), "from_weight": self.pick(0, 0, 0, 300, 1000), "factor": factor}

    def contracts(self):
        step = self.pick(("", ""), ("", ""), ("0.2", "1.5"))
        return self.days() | {
            "customer": self.pick(*CUSTOMERS[2:]),
            "base": self.pick("", *self.bases),
            "diesel_series": self.pick("", *plain.DIESEL),
            "fuel_lag_days": self.pick("", "0", "7"),
            "fuel_step_price": step[0],
            "fuel_step_percent": step[1],
        }

    def discounts(self):
        floor = self.pick("", number(self.random, 0, 200))
        terms = {"percent": number(self.random, 3, 100, 3), "absolute_minimum": floor}
        return self.term() | terms | {"from_weight": self.pick(0, *BREAKS)}

    def fak(self):
        low, high = sorted(self.random.choices(CLASSES, k=2), key=float)
        classes = {"from_class": low, "to_class": high, "rated_as": self.pick(*CLASSES)}
        return {"customer": self.pick(*CUSTOMERS), **classes, **self.days()}

    def capacity(self):
        tall_as = self.pick("", "96")
        return {
            "rule": self.pick("cubic", "linear"),
            "customer": self.pick(*CUSTOMERS),
            "from_volume": self.pick("", "0.1" if self.is_metric else "64"),
            "from_length": self.pick("", "", "4"),
            "below_density": self.pick("", "900" if self.is_metric else "6"),
            "tall_from": tall_as and self.pick("", "48"),
            "tall_as": tall_as,
            "weight_per_volume": self.pick("", "1500" if self.is_metric else "6.5"),
            "weight_per_length": self.pick("", "250"),
            "class": self.pick("", *CLASSES),
            "discounted": self.pick("yes", "no", ""),
        }

    def pallets(self):
        fewest, prices = self.pick(1, 1, 2, 3), self.random.sample(("", number(self.random, 20, 200)), 2)
        return self.term() | {
            "from_pallets": fewest,
            "to_pallets": self.pick("", fewest, fewest + 2),
            "per_pallet": prices[0],
            "amount": prices[1],
            "max_weight": self.pick("", "", "250"),
            "max_height": self.pick("", "48"),
        }

    def fuel(self):
        band = {"from_price": self.pick("0", "3", "3.5"), "percent": number(self.random, 5, 40)}
        return band | {"customer": self.pick("", *CUSTOMERS)}

    def accessorials(self):
        code, places = self.pick(*"abqg"), self.pick("", "", self.listed())
        basis = {"q": "per_unit", "g": "given"}.get(code) or self.pick(*_BASES[:4])
        places = places if code in "ab" or self.random.random() < 0.1 else ""
        return self.term() | {
            "code": code,
            "basis": basis,
            "rate": "" if basis == "given" else number(self.random, 3, 30, 4),
            "minimum": self.pick("", "-30" if basis == "given" else "20"),
            "maximum": self.pick("", "45.50"),
            "fuel": self.pick("yes", "no"),
            "places": places,
            "applies_at": places and self.pick("", "origin", "destination", "crossing"),
            "free_units": self.pick("", "2.5") if code == "q" else "",
            "unit_step": self.pick("", "1.5") if code == "q" else "",
            "from_length": self.pick("", "", "48", "72") if code == "a" else "",
        }

    def settings(self):
        step = self.pick(("none", "none"), ("0.05", "0.25"))
        return self.shared | {
            "rounding": self.pick("up", "nearest"),
            "fuel_step_price": step[0],
            "fuel_step_percent": step[1],
            "fuel_lag_days": "2",
            "diesel_series": self.pick("national", *plain.DIESEL),
            "base": self.pick("none", "none", *self.bases),
            "weight_per_volume": self.pick(*["none"] * 5, "3333" if self.is_metric else "10.5"),
            "weight_per_length": self.pick("none", "none", "185"),
            "weight_step": self.pick("1", "1", "1", "50"),
            "pallet_choice": self.pick("first", "cheaper"),
        }

    def make(self, lanes=8):
        sizes = {"class_factors": 6, "contracts": 3, "fak": 3, "capacity": 2, "fuel": 4}
        book = {
            table: distinct(self.some(sizes.get(table, 10), getattr(self, table)), *key) for table, key in _KEYS.items()
        }
        ends = distinct([self.places(), *self.some(lanes, self.places)], "origin", "destination")
        rows = [row for each in ends for row in sorted(self.lane(each), key=lambda row: row["class"])]
        book |= {
            "bases": self.bases,
            "settings": self.settings(),
            "lanes": [self.priced(row) for row in rows],
            "zones": [{"zone": zone, "places": self.listed("zip", "zips", "prefix")} for zone in self.zone_names],
            "density": [
                {"from_density": bound, "class": self.pick(*CLASSES), **self.days()} for bound in ("2", "10", "22.5")
            ],
        }
        return book if book["settings"]["base"] == "none" else book | {"lanes": [], "class_factors": []}


def without_ties(book):
    for table in plain.RIVALS:
        kept = []
        for row in book[table]:
            if not any(plain.tie(book, table, row, other) for other in kept):
                kept.append(row)
        book[table] = kept
    return book


def sheets(book):
    """The CSV of each table that has rows."""
    lanes = [
        {name: row[name] for name in row if name != "breaks"} | {start: row["breaks"].get(start) for start in BREAKS}
        for row in book["lanes"]
    ]
    settings = [{"setting": name, "value": value} for name, value in book["settings"].items()]
    tables = book | {"lanes": lanes, "settings": settings, "bases": []}
    return {name: as_csv(rows[0], map(dict.values, rows)) for name, rows in tables.items() if rows}


def random_request(random):
    packaging = random.choice(({}, {}, {"packaging": "pallet"}))

    def item():
        weight = random.choice(("0", "100", "250", "499.5", number(random, 0, 200), number(random, 0, 1500)))
        size = {"length": 48, "width": random.choice((36, 48)), "height": random.choice((10, 48, "48.5", 72))}
        said = random.choice(({}, *({"class": name} for name in CLASSES))) | random.choice(({}, size, size))
        return {"weight": weight, "pieces": random.randint(1, 3), "stackable": random.random() < 0.7} | said | packaging

    def entry():
        quantity, amount = {"quantity": number(random, 0, 9)}, {"amount": random.randint(-9000, 9000)}
        wrong = random.choice(("q", "g", {"code": "a", **amount}, {"code": "g", **quantity, **amount}))
        return random.choice(
            ("a", "b", {"code": "b"}, *[{"code": "q", **quantity}, {"code": "g", **amount}] * 2, wrong)
        )

    optional = {
        "diesel_price": number(random, 2, 5, 3),
        "linear_length": number(random, 0, 8),
        "units": random.choice(("imperial", "metric")),
    }
    return {
        "at": random.choice(("2026-02-28", *DAYS, "2026-03-11")),
        "origin": random.choice(plain.UNIVERSE),
        "destination": random.choice(plain.UNIVERSE),
        "items": [item() for _ in range(random.choice((1, 1, 2, 3)))],
        "customer": random.choice(CUSTOMERS),
        "accessorials": [entry() for _ in range(random.choice((0, 0, 0, 1, 1, 2)))],
    } | {name: value for name, value in optional.items() if random.random() < 0.3}
