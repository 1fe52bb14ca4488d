"""What carriers' sheets call the columns that tables and files share."""


def _with_zip(*words: str) -> list[str]:
    kinds = ("zip", "zip code", "zip3", "zip5", "postal", "postal code", "postcode", "prefix", "zone")
    return [f"{word} {kind}" for word in words for kind in kinds]


ORIGIN_HEADERS = ["orig", "from", *_with_zip("origin", "orig", "o", "from", "ship from", "shipper", "pickup")]
DESTINATION_HEADERS = ["dest", "to", *_with_zip("destination", "dest", "d", "to", "ship to", "consignee", "delivery")]
CLASS_HEADERS = ["freight class", "nmfc class", "cls"]
CUSTOMER_HEADERS = ["account", "customer name", "client"]
NOT_POUNDS = r"kgs?\.?|kilo\w*|g|t|tons?|tonnes?|oz|cwt"
NOT_INCHES = r"[cm]?m|\w*met(?:er|re)s?|ft\.?|feet"
