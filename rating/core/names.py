"""Names and lists as people type them."""

import re
import unicodedata
from collections.abc import Sequence

_LIST = re.compile(r"[,;\n]")
_SPACED_LIST = re.compile(r"[,;\s]+")


def tidy(text: str) -> str:
    """One space between words, none around them, and one Unicode spelling."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(name: str) -> str:
    """The form in which names and codes are compared."""
    return " ".join(name.lower().split()) if name.isascii() else tidy(name.casefold())


def key_part(text: str) -> str:
    """Escapes text for use as one part of a row's key, whose parts are joined by slashes."""
    return text.replace("%", "%25").replace("/", "%2F")


def natural(text: str) -> list[str]:
    """A sort key under which class 50 comes before class 100."""
    return [part.zfill(20) if part[:1].isdecimal() else part for part in re.split(r"(\d+)", text)]


def split_list(text: str, *, spaces: bool = False) -> list[str]:
    return [item for part in (_SPACED_LIST if spaces else _LIST).split(text) if (item := tidy(part))]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    listed = ", ".join(names[:most])
    return f"{listed} and others" if len(names) > most else listed
