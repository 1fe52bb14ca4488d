"""The currencies and units that a header, a title, a footnote or a cell's format names."""

import re

from rating.core.money import is_currency

SCALED = r"cents?|¢|pence|minor units|'?000s?|thousands?|k"
_SIGN = r"(?<![A-Z])[A-Z]{0,3}\$|[€£¥₹₩₽₺₪₱฿₫₴₦]|zł|Kč"
_COMMON = "USD|CAD|EUR|GBP|MXN|AUD|NZD|JPY|CNY|CHF|INR|BRL|SEK|NOK|DKK|PLN|ZAR|SGD|HKD"
_NAMES = {
    "USD": r"(?:u\.?s\.?|american) (?:dollars?|funds|currency)",
    "CAD": r"(?:canadian|cdn) (?:dollars?|funds|currency)|cdn ?\$|\$ ?cdn",
    "AUD": r"australian dollars?",
    "MXN": r"mexican pesos?",
    "EUR": r"euros|in euro",
    "GBP": r"sterling|british pounds?",
    "JPY": r"yen",
    "INR": r"rupees",
    "CHF": r"swiss francs?",
    "$": r"in dollars|in pesos",
}
_NAMED = {symbol: re.compile(rf"(?<!\w)(?:{name})(?!\w)", re.IGNORECASE) for symbol, name in _NAMES.items()}
_SYMBOL = re.compile(rf"{_SIGN}|%|\b[A-Z]{{3}}\b|(?i:\b(?:{_COMMON})\b)")
# In a sentence, most codes are also words or airports, as ALL and MAD are.
_STATED = re.compile(rf"{_SIGN}|(?i:\b(?:{_COMMON})\b)|(?:(?<=\bin )|(?<=(?i:currency): ))[A-Z]{{3}}\b")
_AMOUNT_EACH = re.compile(r"\d[\d,.]*\s*(?:cents?|¢|lbs?\.?|kgs?|pounds)?\s*(?:per |/|a )\s*[a-z]+", re.IGNORECASE)
_UNIT = rf"{_SIGN}|%|(?i:{_COMMON}|cents|¢|pence|dollars|euros|lbs?|pounds|kgs?|kilos?|kilograms|oz|cm|mm|inches|cwt)"
_ONLY_UNIT = re.compile(rf"[(\[].*[)\]]|(?:(?i:in|per) |/)?(?:{_UNIT})(?: ?(?:/|(?i:per)) ?[\w ]+)?\.?", re.DOTALL)
_UNIT_START = re.compile(r"[(\[/$%€£¥₹₩¢]|(?<=[\s_])\S|[A-Z]{1,2}\$")

# The currencies that each sign can stand for. A plain $ is any that has none of these.
_SIGNS = {"€": "EUR", "£": "GBP EGP FKP GIP SHP", "¥": "JPY CNY", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY"}
_SIGNS |= {"₪": "ILS", "฿": "THB", "₫": "VND", "₴": "UAH", "₦": "NGN", "₱": "PHP", "zł": "PLN", "Kč": "CZK"}
_SIGNS |= {"kr": "SEK NOK DKK ISK"}
_DOLLARS = {"C$": "CAD", "CDN$": "CAD", "CAN$": "CAD", "A$": "AUD", "R$": "BRL", "S$": "SGD", "NT$": "TWD"}


def can_mean(symbol: str, currency: str) -> bool:
    if symbol == "$":
        return currency not in " ".join(_SIGNS.values())
    if symbol.endswith("$"):
        return currency.startswith(_DOLLARS.get(symbol, symbol[:-1]))
    return currency in _SIGNS.get(symbol, symbol)


def _currencies(found: list[str], text: str) -> list[str]:
    symbols = [symbol if symbol in _SIGNS else symbol.upper() for symbol in found]
    named = [symbol for symbol, name in _NAMED.items() if name.search(text)]
    return [symbol for symbol in symbols if symbol in _SIGNS or not symbol.isalpha() or is_currency(symbol)] + named


def symbols_in(remark: str) -> list[str]:
    """Percent signs and currencies in a few words about one column."""
    bare = remark.strip(" .()")
    return [bare] if bare in _SIGNS else _currencies(_SYMBOL.findall(remark), remark)


def currencies_stated(sentence: str) -> list[str]:
    return _currencies(_STATED.findall(sentence), sentence)


def unit_stated(sentence: str, units: str) -> str | None:
    """Returns the one of `units` that a sentence says its figures are in. An amount like '5 cents a gallon' is none."""
    lead = r"(?:\b(?:in|per)\s+(?:100\s*|u\.?s\.?\s+)?|[(\[/:]\s*(?:100\s*)?)"
    pattern = rf"{lead}(?=[^\W\d]{{2}}|¢|'?000s?\b)({units})(?!\w)|(?<!\w)(?=cents|¢|pence)({units})\s*(?:per\b|/)"
    found = re.search(pattern, _AMOUNT_EACH.sub("", sentence.replace("per cent", "%")), re.IGNORECASE)
    return found and (found[1] or found[2])


def is_unit(text: str) -> bool:
    return bool(_ONLY_UNIT.fullmatch(text))


def without_unit(header: str) -> tuple[str, str]:
    """Splits a header such as 'Weight (kg)', 'weight_kg' or 'Rate $/cwt' into its name and its unit."""
    for start in _UNIT_START.finditer(header, 1):
        unit = header[start.start() :].replace("_", " ")
        if is_unit(unit):
            return header[: start.start()].strip(), unit
    return header, ""
