"""The freight calculator, with its explanation, beside GoRules' zen-engine with the lanes as a decision table."""

import csv
import io
import json
import os
import time
from itertools import pairwise

import django
import zen

from rating.books.content import Loader
from tests.benchmarks.freight import BREAKS, plain_requests, plain_tariff


def decision(tariff):
    """Lane look-up, then the cheapest of the weight's own break and every heavier one, then the minimum."""
    money = ["minimum", *map(str, BREAKS)]
    outputs = ["minimum", *(f"from{start}" for start in BREAKS)]
    rules = [
        {"_id": str(number), "origin": f'"{lane["origin"]}"', "destination": f'"{lane["destination"]}"'}
        | {name: lane[header].replace(".", "").lstrip("0") for name, header in zip(outputs, money, strict=True)}
        for number, lane in enumerate(csv.DictReader(io.StringIO(tariff)))
    ]
    charges = ", ".join(
        f"weight < {end} ? ceil(max([weight, {start}]) * from{start} / 100) : 999999999999"
        for start, end in pairwise((*BREAKS, 10**9))
    )
    table = {
        "hitPolicy": "first",
        "passThrough": True,
        "rules": rules,
        "inputs": [{"id": name, "field": name} for name in ("origin", "destination")],
        "outputs": [{"id": name, "field": name} for name in outputs],
    }
    total = {"expressions": [{"id": "total", "key": "total", "value": f"max([minimum, min([{charges}])])"}]}
    nodes = {"inputNode": {}, "decisionTableNode": table, "expressionNode": total, "outputNode": {}}
    return {
        "nodes": [{"id": kind, "name": kind, "type": kind, "content": content} for kind, content in nodes.items()],
        "edges": [{"id": start, "sourceId": start, "targetId": end} for start, end in pairwise(nodes)],
    }


def fastest(*sides):
    """For each function and its requests, taking turns: microseconds a request in its best round, and the totals."""
    rounds = [[] for _ in sides]
    for _ in range(7):
        for (rate, requests), found in zip(sides, rounds, strict=True):
            started = time.perf_counter()
            totals = [rate(request) for request in requests]
            found.append(((time.perf_counter() - started) / len(requests) * 1e6, totals))
    return map(min, rounds)


def calculator(tariff):
    """A function that reads a request, and one that prices it."""
    from django.utils import timezone

    from rating.books.content import Content
    from rating.books.models import Book
    from rating.core.codec import decode
    from rating.core.quotes import time_facts
    from rating.imports.service import Import
    from rating.kinds import KINDS, Lookup
    from rating.sheets.sources import Source

    kind, now = KINDS["freight"], timezone.now()
    content = (
        Import(Content.starting_from(Book(kind="freight"), None))
        .read([Source("lanes.csv", io.BytesIO(tariff.encode()))])
        .difference.new
    )
    tables, sample = kind.part(Loader).load(content), {"book": "b", **plain_requests(1, 1)[0]}
    facts = kind.look_up(
        tables,
        decode(json.dumps(sample), kind.request_type),
        time_facts(None, content.zone, now),
        Lookup(0, now, is_as_made=True),
    )
    return lambda body: decode(body, kind.request_type), lambda one: kind.calculate(tables, one, facts).total


def compare(lanes, trace):
    tariff, requests = plain_tariff(lanes), plain_requests(lanes, 1_000 if trace else 10_000)
    engine = zen.ZenEngine({"loader": {"type": "static", "content": {"lanes": decision(tariff)}}})
    contexts = [
        json.dumps(
            {"origin": one["origin"][:3], "destination": one["destination"][:3], "weight": one["items"][0]["weight"]}
        )
        for one in requests
    ]
    (read, price), bodies = calculator(tariff), [json.dumps({"book": "b", **one}).encode() for one in requests]

    def evaluate(context):
        return engine.evaluate("lanes", context, {"trace": trace})["result"]["total"]

    print(f"{lanes:,} lanes, zen-engine {'with' if trace else 'without'} its trace")
    for name, our_side, their_side in (
        ("from a decoded request", (price, list(map(read, bodies))), (evaluate, list(map(json.loads, contexts)))),
        ("from its JSON", (lambda body: price(read(body)), bodies), (evaluate, contexts)),
    ):
        (ours, our_totals), (theirs, their_totals) = fastest(our_side, their_side)
        assert our_totals == their_totals
        print(f"  {name}: {ours:.1f} against {theirs:.1f} µs, {theirs / ours:.1f}x")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    compare(100_000, trace=False)
    compare(1_000, trace=True)
