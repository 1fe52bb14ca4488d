"""The tables as a Django developer uses django-import-export: from the shell, with a Dataset."""

from decimal import Decimal

import pytest
from import_export import exceptions
from tablib import Dataset

from freight.models import Lane
from freight.resources import FreightSettings, Lanes
from loyalty.resources import Tiers
from rating.books.models import Book, Version
from rating.imports.resources import TableResource
from tests.support import lanes, price


def tiers(*rows):
    return Dataset(*rows, headers=["Tier name", "percent", "qualifying_spend"])


def test_a_dataset_becomes_a_draft_and_exports_again(db):
    result = Tiers().import_data(tiers(("Basic", 100, None), ("Gold", "125%", Decimal("1.500"))), book="shop")
    assert (result.has_errors(), result.totals["new"]) == (False, 2)
    assert Version.objects.get(pk=result.imported.draft).is_draft
    assert Tiers().export().csv.split() == [
        "tier,percent,qualifying_spend,expires",
        "Basic,100,,yes",
        "Gold,125,1.50,yes",
    ]


def test_a_dry_run_keeps_nothing(db):
    assert Tiers().import_data(tiers(("Basic", 100, None)), dry_run=True).totals["new"] == 1
    assert not Book.objects.exists()


def test_one_bad_row_refuses_them_all(db):
    faulty = tiers(("Basic", 100, None), ("Gold", "lots", None))
    result = Tiers().import_data(faulty, book="shop")
    assert [(row.number, row.error_dict) for row in result.invalid_rows] == [
        (3, {"percent": ["'lots' is not a number. Write digits alone, as in 1250 or 12.5."]})
    ]
    assert result.has_errors()
    with pytest.raises(exceptions.ImportError):
        Tiers().import_data(faulty, raise_errors=True, book="shop")
    assert not Book.objects.exists()


def test_with_several_books_one_must_be_named(api, tariff):
    api.publish("freight", "other", lanes("276,326,0,1,1"))
    assert "Say which book" in str(Lanes().import_data(Lanes().export(book="acme")).base_errors[0].error)


def test_an_export_can_be_edited_and_published(api, tariff):
    sheet = Lanes().export(Lane.objects.filter(destination="326"))
    assert sheet.headers == ["origin", "destination", "class", "minimum", "0", "500"]
    sheet[0] = (*sheet[0][:4], Decimal("41.125"), 36)
    result = Lanes().import_data(sheet, raise_errors=True, publish=True, reason="A rise.")
    assert (result.totals["update"], result.imported.version, price(api)) == (1, 2, 4113)
    assert FreightSettings().import_data(FreightSettings().export(), dry_run=True).totals["update"] == 0


def test_the_interfaces_take_the_same_path(api, staff, tariff, monkeypatch):
    def refuse(self, *args, **options):
        raise LookupError(self.slug)

    client = staff("editor")
    monkeypatch.setattr(TableResource, "export", refuse)
    with pytest.raises(LookupError, match="lanes"):
        client.get("/admin/freight/lane/export/", {"version": tariff.pk})
    monkeypatch.setattr(TableResource, "import_data", refuse)
    assert api.import_book("freight", "acme", lanes("276,326,0,41,36")).status_code == 500
