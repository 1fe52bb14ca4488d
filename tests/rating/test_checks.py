"""Declarations that disagree fail Django's system checks."""

import pytest
from django.db import models
from django.test.utils import isolate_apps

from rating.checks import check_declarations
from rating.imports.resources import TableResource
from rating.kinds import KINDS
from rating.sheets.widgets import ChoiceWidget, NumberWidget
from rating.tables import fields
from rating.tables.models import RateRow


def test_ours_agree():
    assert check_declarations() == []


@pytest.mark.parametrize(
    ("declared", "headers", "error"),
    [
        ({"size": models.TextField()}, {}, "E004"),
        ({}, {"nmae": ["title"]}, "E005"),
        ({"name": fields.TextField(help_text="")}, {}, "E006"),
        ({"size": fields.TextField(rate=True, help_text="")}, {}, "E007"),
        ({"size": fields.NumberField(NumberWidget(places=6), help_text="")}, {}, "E007"),
        ({"size": fields.TextField(ChoiceWidget("s", "m"), default="xl", help_text="")}, {}, "E007"),
        ({"size": fields.TextField(help_text="")}, {"size": ["Name"]}, "E008"),
    ],
)
def test_a_table_that_disagrees(monkeypatch, declared, headers, error):
    with isolate_apps("tests.parking"):
        name = {"name": fields.TextField(key=True, help_text="")}
        model = type("Bay", (RateRow,), {"__module__": "tests.parking.models", **name, **declared})
    meta = type("Meta", (), {"model": model})
    table = type(TableResource)("Bays", (TableResource,), {"slug": "bays", "other_headers": headers, "Meta": meta})
    monkeypatch.setattr(KINDS["parking"], "rate_tables", (table(),))
    # The garages' model has lost its table too.
    assert [found.id for found in check_declarations()] == ["rating.E001", f"rating.{error}"]
