"""XLSX: values from calamine, and from the file's XML what calamine leaves out, only where there is any."""

import posixpath
import re
from functools import lru_cache, partial
from html import unescape
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO
from uuid import uuid4
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.parsers.expat import ExpatError
from zipfile import ZipFile

from rating.core.problems import TooLarge
from rating.sheets.cells import MAX_UNPACKED_BYTES, Grid, Sheet, Unreadable, fill_merged
from rating.sheets.delimited import NOT_A_SHEET
from rating.sheets.formats import Show, shown_by
from rating.sheets.workbooks import WorkbookValues, damage_reported
from rating.sheets.xlsx_markup import Markup, has_markup

# The other built-in formats show no unit, or the currency of whoever opens the file.
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_LONG_TEXT = 1_000
_SHARED_TEXT = re.compile(rb"(<(?:\w+:)?si>)(.*?)(</(?:\w+:)?si>)", re.DOTALL)
_TEXT_RUN = re.compile(r"<(?:\w+:)?rPh\b.*?rPh>|<(?:\w+:)?t(?: [^>]*)?>([^<]*)", re.DOTALL)


def _path(name: str) -> str:
    """Writers differ in letter case and slashes."""
    return posixpath.normpath("/" + name.replace("\\", "/").lower().lstrip("/"))


class Workbook:
    def __init__(self, file: IO[bytes]) -> None:
        with damage_reported():
            self._archive = ZipFile(file)
            if sum(part.file_size for part in self._archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TooLarge(f"A workbook may unpack to at most {MAX_UNPACKED_BYTES // 2**30} GB.")
            self._parts = {_path(name): name for name in self._archive.namelist()}
            mains = (path for path in self._related("/").values() if "workbook" in path and path.endswith(".xml"))
            main = next(mains, "/xl/workbook.xml")
            if main not in self._parts:
                raise Unreadable(NOT_A_SHEET)
            related = self._related(main)
            book = self._xml(main)
            self._sheet_paths = {
                sheet.get("name"): related.get(value)
                for sheet in book.iterfind(".//{*}sheet")
                for name, value in sheet.items()
                if name.endswith("}id")
            }
            self._recalculates = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
            self._shows = self._formats()
            self._long_texts: dict[str, str] = {}
            self._values = self._open_values(file)
        self._grid = lru_cache(1)(self._read)  # A sheet is often looked at before it is read.

    def sheets(self) -> list[Sheet]:
        def opened(name: str, _score: object) -> Grid:
            return self._grid(name)

        return [Sheet(name, partial(opened, name), hidden) for name, hidden in self._values.is_hidden.items()]

    def _xml(self, path: str) -> Element:
        try:
            return fromstring(self._archive.read(self._parts[path]))
        except (KeyError, ParseError):
            return Element("unreadable")

    def _related(self, path: str) -> dict[str | None, str]:
        folder, name = posixpath.split(path)
        links = self._xml(_path(f"{folder}/_rels/{name}.rels"))
        return {
            each.get("Id"): _path(posixpath.join(folder, each.get("Target", "").replace("\\", "/"))) for each in links
        }

    def _part_called(self, name: str) -> str | None:
        return next((path for path in self._parts if path.endswith(f"/{name}")), None)

    def _formats(self) -> dict[str, Show] | None:
        """Returns how each style that adds something to a number shows it, by style. None if they cannot be read."""
        path = self._part_called("styles.xml")
        if not path:
            return {}
        styles = self._xml(path)
        if styles.tag == "unreadable":
            return None
        own = {each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
        codes = _BUILT_IN_FORMATS | own
        shows = (shown_by(codes.get(style.get("numFmtId", ""), "")) for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(number): show for number, show in enumerate(shows) if show}

    def _open_values(self, file: IO[bytes]) -> WorkbookValues:
        """calamine copies a shared text into each cell that has it, so it is given short stand-ins for long ones."""
        path = self._part_called("sharedstrings.xml")
        texts = self._archive.read(self._parts[path]) if path else b""
        if not path or max(map(len, texts.split(b"si>"))) <= _LONG_TEXT:
            return WorkbookValues(file)
        with TemporaryFile() as copy:
            with ZipFile(copy, "w") as archive:
                archive.writestr(self._parts[path], _SHARED_TEXT.sub(self._stand_in, texts))
                for name in set(self._parts.values()) - {self._parts[path]}:
                    with self._archive.open(name) as part, archive.open(name, "w", force_zip64=True) as target:
                        copyfileobj(part, target)
            return WorkbookValues(copy)

    def _stand_in(self, shared: re.Match[bytes]) -> bytes:
        if len(shared[2]) <= _LONG_TEXT:
            return shared[0]
        text = unescape("".join(_TEXT_RUN.findall(shared[2].decode())))
        name = uuid4().hex
        self._long_texts[name] = text.replace("_x000D_", "\r").replace("_x005F_", "_")
        return b"%s<t>%s</t>%s" % (shared[1], name.encode(), shared[3])

    def _read(self, name: str) -> Grid:
        part = self._parts.get(self._sheet_paths.get(name) or "")
        markup = Markup(self._shows or {}, self._recalculates)
        lacks_formats = not part or self._shows is None
        with damage_reported():
            if part:
                with self._archive.open(part) as xml:
                    part = part if has_markup(xml, self._shows or {}) else None
            rows, merged = self._values.of(name)
            if self._long_texts:
                for row in rows:
                    row[:] = [self._long_texts.get(cell, cell) if isinstance(cell, str) else cell for cell in row]
            if part:
                try:
                    with self._archive.open(part) as xml:
                        markup.apply(xml, rows)
                except ExpatError:
                    lacks_formats = True
            fill_merged(rows, merged)
        return Grid(
            list(enumerate(rows, 1)),
            hidden_rows=markup.hidden_rows,
            hidden_columns=markup.hidden_columns,
            merged=merged,
            lacks_formats=lacks_formats,
        )
