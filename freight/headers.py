"""What carriers' sheets call the columns that tables and files share."""

from rating.sheets.widgets import Notation


def _with_zip(*words: str) -> list[str]:
    kinds = ("zip", "zip code", "zip3", "zip5", "postal", "postal code", "postcode", "prefix", "zone")
    return [f"{word} {kind}" for word in words for kind in kinds]


ORIGIN_HEADERS = ["orig", "from", *_with_zip("origin", "orig", "o", "from", "ship from", "shipper", "pickup")]
DESTINATION_HEADERS = ["dest", "to", *_with_zip("destination", "dest", "d", "to", "ship to", "consignee", "delivery")]
CLASS_HEADERS = ["freight class", "nmfc class", "cls"]
CUSTOMER_HEADERS = ["account", "customer name", "client"]
POUNDS, KILOGRAMS = r"lbs?\.?|pounds?|#", r"kgs?\.?|kilo(?:gram(?:me)?)?s?"
INCHES, CENTIMETRES = 'inch|inches|"', r"cm|centimet(?:er|re)s?"
FEET, METRES = r"ft\.?|feet|foot", r"m|ldm|met(?:er|re)s?"


# The units that a column of each sort is not in.
def other_weights(notation: Notation) -> str:
    return f"{POUNDS if notation.metric else KILOGRAMS}|g|t|tons?|tonnes?|oz|cwt"


def other_sides(notation: Notation) -> str:
    # Alone in brackets, 'in' is a unit. In 'in cm' it is not.
    own = rf"{INCHES}|in(?=\W*$)" if notation.metric else CENTIMETRES
    return f"{own}|mm|millimet(?:er|re)s?|{METRES}|{FEET}"


def other_lengths(notation: Notation) -> str:
    return f"{FEET if notation.metric else METRES}|{INCHES}|{CENTIMETRES}"


def other_densities(notation: Notation) -> str:
    return "lb.*|pcf" if notation.metric else "kg.*"


def other_rates(notation: Notation) -> str:
    never = "pallets?|skids?|miles?|flat|max|up to"
    foreign, own = (f"{POUNDS}|cwt", "kg") if notation.metric else (f"{KILOGRAMS}|tons?|tonnes?", "lb")
    hundred, thousand = ("", "|tons?|tonnes?") if notation.metric else ("|cwt", "")
    per = {1: f"(?<=per ){own}|(?<=/){own}", 100: f"100 ?{own}s?{hundred}", 1000: f"1,?000 ?{own}s?{thousand}"}
    return "|".join([foreign, never, *(unit for weight, unit in per.items() if weight != notation.rate_per)])
