"""Freight books in memory, read from CSV and checked as publishing would."""

import csv
import io
from datetime import UTC, date, datetime
from functools import cached_property

import pytest

from freight.calculator.types import FreightFacts
from rating.books.checks import check
from rating.books.content import Content, Loader
from rating.books.models import Book
from rating.core.codec import decode, encode
from rating.core.findings import Level
from rating.core.problems import Problem
from rating.core.quotes import time_facts
from rating.imports.service import Import
from rating.kinds import KINDS, Lookup
from rating.sheets.sources import Source

FREIGHT = KINDS["freight"]
LANES = "origin,destination,minimum,0,500,1000,2000,5000,10000\n276,326,90,42,36,30,25,21,18\n"
FLAT_LANE = "origin,destination,minimum,0\n*,*,0,100\n"  # A dollar a pound, anywhere.
FACTS = FreightFacts(at=datetime(2027, 1, 5, tzinfo=UTC), day=date(2027, 1, 5))


def as_csv(headers, rows):
    text = io.StringIO()
    csv.writer(text).writerows([headers, *rows])
    return text.getvalue()


def shipment(weight=100, **fields):
    return {"origin": "27606", "destination": "32606", "items": [{"weight": weight}], **fields}


class Tariff:
    """Each table is CSV text, or the bytes of a workbook."""

    def __init__(self, base=None, *, replace=False, **tables):
        start = base.content if base else Content.starting_from(Book(kind="freight"), None)
        sources = [
            Source(table, io.BytesIO(file.encode() if isinstance(file, str) else file), table)
            for table, file in tables.items()
        ]
        reading = Import(start, replace=replace)
        difference = reading.read(sources).difference
        self.content, self.findings = difference.new.with_default_settings(), reading.findings
        if not self.faults:
            self.findings.extend(map(reading.locate, check(difference.extended_to(self.content, "settings"))))

    @property
    def faults(self):
        return [str(finding) for finding in self.findings.first(Level.FAULT)]

    @property
    def warnings(self):
        return [str(finding) for finding in self.findings.first(Level.WARNING)]

    @property
    def notices(self):
        return [str(finding) for finding in self.findings.first(Level.NOTICE)]

    @cached_property
    def loaded(self):
        return FREIGHT.part(Loader).load(self.content)

    def rate(self, request, work=FREIGHT.calculate):
        assert not self.faults
        request = decode(encode({"book": "test", **request}), FREIGHT.request_type)
        if request.at is None:
            return work(self.loaded, request, FACTS)
        facts = FREIGHT.look_up(
            self.loaded, request, time_facts(request.at, UTC, FACTS.at), Lookup(0, FACTS.at, is_as_made=True)
        )
        return work(self.loaded, request, facts)

    def lines(self, request):
        return [(line.label, line.amount, line.source) for line in self.rate(request).lines]

    def refusal(self, request, work=FREIGHT.calculate):
        with pytest.raises(Problem) as raised:
            self.rate(request, work)
        return raised.value.code, raised.value.detail
