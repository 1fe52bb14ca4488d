"""What a cell's number format adds to its number: a percent sign, a currency, a unit, or the zeros of a code."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache

from rating.sheets.cells import Cell, Marked

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|E[+-]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_DIGITS = ("0", "#", "?")

Show = Callable[[float], Cell]


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*@" or token.upper() in ("E+", "E-") or token in (".", ","):
        return ""
    return token[1:-1] if token[0] == '"' else token[-1]


def _padded(tokens: list[str], number: float) -> Cell:
    if number % 1 or number < 0:
        return number
    digits = list(f"{number:.0f}")
    shown = []
    first = next(place for place, token in enumerate(tokens) if token in _DIGITS)
    for place, token in reversed(list(enumerate(tokens))):
        if token not in _DIGITS:
            shown.append(_literal(token))
        elif digits:
            shown.append("".join(digits) if place == first else digits.pop())
        elif token == "0":
            shown.append("0")
    return "".join(reversed(shown)).strip()


def _section(tokens: list[str]) -> Show | None:
    tokens = ["#" if token.lower() == "general" else token for token in tokens]
    places = [place for place, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return None
    before, inside, after = (
        "".join(map(_literal, (token for token in part if token not in _DIGITS)))
        for part in (tokens[: places[0]], tokens[places[0] : places[-1]], tokens[places[-1] :])
    )
    # A quoted or escaped percent sign is only decoration: it does not multiply the value by 100.
    if "%" in tokens:
        return lambda number: Marked(float(f"{number * 100:.15g}"), "", "%")
    is_whole = not {".", ",", "/", "E+", "E-"} & set(map(str.upper, tokens))
    if is_whole and (tokens.count("0") > 1 or tokens[places[0]] == "0" != tokens[places[-1]] or before.isdigit()):
        return lambda number: _padded(tokens, number)
    if is_whole and "-" in inside:
        return lambda number: _padded(tokens, number)
    if (before + after).strip(" \u00a0()+-"):
        return lambda number: Marked(number, before.lstrip(), after.rstrip())
    return None


@lru_cache(maxsize=1_000)
def shown_by(number_format: str) -> Show | None:
    """Returns a function that shows a number as the format does, or None if the format changes only its look."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    conditions = [_CONDITION.search("".join(tokens)) for tokens in sections]
    if not any(conditions):
        # The other sections are for negative numbers and zero, in the same unit.
        return _section(sections[0])
    shows = list(map(_section, sections))

    def show(number: float) -> Cell:
        for condition, own in zip(conditions, shows, strict=True):
            if not condition or _COMPARE.get(condition[1], operator.ne)(number, float(condition[2])):
                return own(number) if own else number
        return number

    return show if any(shows) else None
