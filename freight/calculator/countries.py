"""Postal codes outside the US and Canada. Each is written with its country, as in DE:80331 or GB:M1 1AE."""

import re

COUNTRIES = frozenset(
    """AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS BT BV BW BY BZ
    CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE EG EH ER ES ET FI FJ FK FM FO FR
    GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE JM JO
    JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR
    MS MT MU MV MW MX MY MZ NA NC NE NF NG NI NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY QA RE RO
    RS RU RW SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO TR TT TV
    TW TZ UA UG UM US UY UZ VA VC VE VG VI VN VU WF WS XK YE YT ZA ZM ZW""".split()  # noqa: SIM905
)
NORTH_AMERICA = ("US", "CA")
# Countries whose codes are all digits, and how many.
DIGITS = {
    country: count
    for count, countries in {
        3: "FO IS",
        4: "AL AT AU BE BG CH CY DK GL HU LI LU LV MK NO NZ PH SI TN ZA",
        5: "BA CZ DE DZ EE ES FI FR GR HR ID IT KR LT MA MC ME MX MY PL RS SE SK SM TH TR UA",
        6: "BY CN CO IN RO RU SG",
        7: "CL IL JP PT",
        8: "BR",
    }.items()
    for country in countries.split()
}
LONGEST = 10

_WITH_COUNTRY = re.compile(r"([A-Za-z]{2}) ?: ?(.+)")
_RANGE = re.compile(r"([0-9]+)-([0-9]+)")
_NUMERIC = re.compile(r"[0-9]+")
_DUTCH = re.compile(r"[0-9]{1,4}|[0-9]{4}[A-Z]{1,2}")
_ANY_OTHER = re.compile(r"[A-Z]{1,2}|[A-Z]{0,3}[0-9][0-9A-Z]*")
_SHAPES = dict.fromkeys(DIGITS, _NUMERIC) | {"NL": _DUTCH}
_BRITISH = re.compile(r"([A-Z]{1,2})(?:([0-9]{1,2})([A-Z]?)(?: ?([0-9][A-Z]{2}))?)?")
_HYPHENATED = {"PL": (2, 3), "PT": (4, 3), "JP": (3, 4), "BR": (5, 3)}  # The digits on each side.


def country_code(text: str) -> str | None:
    code = {"UK": "GB"}.get(text.upper(), text.upper())
    return code if code in COUNTRIES else None


def split_country(text: str) -> tuple[str, str]:
    """The country that the text starts with, or none, and the rest."""
    found = ":" in text and _WITH_COUNTRY.fullmatch(text)
    if found:
        country = country_code(found[1])
        if country:
            return country, found[2]
    return "", text


def local_code(country: str, text: str) -> str | None:
    """A postal code or prefix of that country, in its one spelling."""
    if not text.isascii():
        return None
    text = text.upper()
    if country == "GB":
        found = _BRITISH.fullmatch(text)
        return found and f"{found[1]}{found[2] or ''}{found[3] or ''} {found[4] or ''}".strip()
    ends = _RANGE.fullmatch(text)
    if ends and (len(ends[1]), len(ends[2])) != _HYPHENATED.get(country):
        return None  # It is a range, and not the way in which this country writes one code.
    code = text.replace(" ", "").replace("-", "")
    shape = _SHAPES.get(country, _ANY_OTHER)
    return code if len(code) <= LONGEST and shape.fullmatch(code) else None


def local_place(country: str, text: str) -> str | None:
    """Like `local_code`, but it also takes a range of numeric prefixes of one length."""
    ends = _RANGE.fullmatch(text)
    if country != "GB" and ends and len(ends[1]) == len(ends[2]) <= LONGEST:
        return text if ends[1] <= ends[2] else None
    return local_code(country, text)


def sortable(country: str, code: str) -> str:
    """Respells a code so that a place holds exactly the codes that start with the place's own characters."""
    found = country == "GB" and _BRITISH.fullmatch(code)
    if not found:
        return code
    # Each part has a fixed width, so that S is no prefix of SW1A, nor M1 of M11.
    area, district, letter, inward = found.groups()
    outward = area.ljust(2, "0") + (district.zfill(2) + letter if district else "")
    return outward.ljust(5, "0") + inward if inward else outward
