"""CSV and TSV, read as a stream."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

from charset_normalizer import from_bytes

from rating.sheets.cells import MAX_ROWS, Grid, HeaderScore, NumberedRow, Unreadable

HEADER_SEARCH_ROWS = 50
_SEPARATORS = ",;\t"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 2**20
# An apostrophe in front keeps a spreadsheet from running the text. Text that has its own gets one more.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
FORMULA_STARTS = frozenset("'=+-@\t\r")
_ESCAPED = re.compile("'[-=+@\t\r]|=\"")
_GUARDED = re.compile(r'="([^"]*)"')  # How exports keep a spreadsheet from taking a code for a number.
NOT_A_SHEET = "This is not a CSV, TSV, XLSX or XLS file. Save it as XLSX."


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _unescape_formula(text: str) -> str:
    if guarded := _GUARDED.fullmatch(text):
        return guarded[1]
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def _sample(file: IO[bytes]) -> bytes:
    """The first block of whole lines that is not plain ASCII, since only that can tell encodings apart."""
    file.seek(0)
    while block := file.read(_BLOCK) + file.readline(_BLOCK):
        if not block.isascii() or b"\0" in block:
            # A line of UTF-16 ends one byte after its line feed.
            return block[:-1] if len(block) % 2 and block.endswith(b"\n") else block
    return b""


def text_lines(file: IO[bytes]) -> Iterator[str]:
    return chain.from_iterable(_line_blocks(file))


def _line_blocks(file: IO[bytes]) -> Iterator[list[str]]:
    # Take the first encoding that fits, however odd the text looks. The library's own ranking takes a € in UTF-8 for
    # Windows-1252.
    fitting = from_bytes(_sample(file), cp_isolation=_ENCODINGS, threshold=1e6)
    match = min(fitting, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise Unreadable(NOT_A_SHEET)
    file.seek(0)
    encoding = "utf-8-sig" if match.encoding == "utf_8" else match.encoding
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        yield from iter(lambda: text.readlines(2**15), [])
    except UnicodeError:
        raise Unreadable("The file mixes character encodings. Save it as CSV UTF-8, or as XLSX.") from None
    finally:
        if not file.closed:
            text.detach()


def open_delimited(file: IO[bytes], score: HeaderScore) -> Grid:
    file.seek(0)
    line_ends = sum(max(block.count(b"\n"), block.count(b"\r")) for block in iter(lambda: file.read(_BLOCK), b""))
    filled = (line for line in text_lines(file) if line.strip(f"{_SEPARATORS} \r\n"))
    head = [line[:20_000] for line in islice(filled, HEADER_SEARCH_ROWS)]

    def merit(separator: str) -> tuple[int, int]:
        rows: list[Any] = [next(csv.reader([line], delimiter=separator), []) for line in head]
        return max(((score(row), len(row)) for row in rows), default=(0, 0))

    separator = max(_SEPARATORS, key=merit)
    return Grid(_rows(file, separator), separator, may_be_too_long=line_ends > MAX_ROWS)


def _rows(file: IO[bytes], separator: str) -> Iterator[NumberedRow]:
    number, escaped = 0, False

    def blocks() -> Iterator[list[str]]:
        nonlocal escaped
        for lines in _line_blocks(file):
            escaped = escaped or bool(_ESCAPED.search("".join(lines)))
            yield lines
        # This last line is a marker. A quote that is never closed swallows it, which shows the fault below.
        yield ["\0"]

    cells: list[Any] = []
    reader = csv.reader(chain.from_iterable(blocks()), delimiter=separator, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            if cells and cells[-1].endswith("\0"):
                break
            yield number, list(map(_unescape_formula, cells)) if escaped else cells  # type: ignore[misc]
    except csv.Error:
        raise Unreadable("A cell is far too long. Look for a quote that is never closed.", number + 1) from None
    if cells != ["\0"]:
        raise Unreadable("A quote in this row is never closed.", number)
