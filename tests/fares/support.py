"""Fares books from CSV text, read by the real importer and priced without a database."""

import io
from datetime import UTC, datetime

from rating.books.checks import check
from rating.books.content import Content, Loader
from rating.books.models import Book
from rating.core.codec import decode, encode
from rating.core.findings import Findings
from rating.core.quotes import time_facts
from rating.imports.service import Import
from rating.kinds import KINDS, Lookup
from rating.sheets.sources import Source

FARES = KINDS["fares"]
NOW = datetime(2027, 1, 1, tzinfo=UTC)
ONE_FARE = "fare_basis,origin,destination,amount,both_ways\nY,MIA,LGA,100,yes\n"
LADDER = "fare_basis,origin,destination,amount,both_ways,rule\nY,MIA,LGA,300,yes,\nQ,MIA,LGA,100,yes,saver\n"


def sources_of(tables):
    return [Source(f"{table}.csv", io.BytesIO(text.encode())) for table, text in tables.items()]


def read_book(sources):
    reading = Import(Content.starting_from(Book(kind="fares"), None))
    difference = reading.read(sources).difference
    assert not list(reading.findings), list(reading.findings)
    return difference


def content_of(**tables):
    difference = read_book(sources_of(tables))
    difference = difference.extended_to(difference.new.as_published(), "settings")
    Findings(check(difference)).refuse_faults()
    return difference.new


def trip(outbound="2027-03-10", inbound=None, **fields):
    """One adult from MIA to LGA, sold on 1 January 2027. A direction is its date, or the fields that differ."""
    there, back = ({"departs": part} if isinstance(part, str) else part for part in (outbound, inbound))
    there = {"origin": "MIA", "destination": "LGA", "departs": "2027-03-10", **there}
    return {"book": "air", "at": "2027-01-01", "passengers": {"adult": 1}, "outbound": there, "inbound": back, **fields}


def arguments(content, body, tariff=None):
    tariff, request = tariff or FARES.part(Loader).load(content), decode(encode(body), FARES.request_type)
    return (
        tariff,
        request,
        FARES.look_up(tariff, request, time_facts(request.at, content.zone, NOW), Lookup(0, NOW, is_as_made=True)),
    )


def price(content, body, tariff=None):
    return FARES.calculate(*arguments(content, body, tariff))
