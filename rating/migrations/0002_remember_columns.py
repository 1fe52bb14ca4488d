"""Keeps in the database what release 0.1.0 took from its code and its packages."""

from typing import Any

from django.db import migrations, models

# By kind and table: the key, and each column with the value that its hash left out.
TABLES = {
    ("loyalty", "tiers"): (["tier"], {"tier": None, "percent": None, "qualifying_spend": None}),
    ("loyalty", "promos"): (
        ["name", "category"],
        {"name": None, "category": None, "multiplier": None, "first_day": None, "last_day": None, "tiers": ""},
    ),
    ("freight", "lanes"): (
        ["origin", "destination", "freight_class"],
        {"origin": None, "destination": None, "freight_class": "", "minimum": None, "breaks": None},
    ),
    ("freight", "zones"): (["zone"], {"zone": None, "places": None}),
    ("freight", "discounts"): (
        ["customer", "origin", "destination", "from_weight"],
        {
            "customer": "",
            "origin": "*",
            "destination": "*",
            "from_weight": 0,
            "percent": None,
            "absolute_minimum": None,
        },
    ),
    ("freight", "fak"): (
        ["customer", "from_class"],
        {"customer": "", "from_class": None, "to_class": None, "rated_as": None},
    ),
    ("freight", "density"): (["from_density"], {"from_density": None, "freight_class": None}),
    ("freight", "fuel"): (["from_price"], {"from_price": None, "percent": None}),
    ("freight", "accessorials"): (
        ["code", "customer"],
        {
            "code": None,
            "customer": "",
            "name": "",
            "basis": None,
            "rate": None,
            "minimum": None,
            "maximum": None,
            "fuel": False,
            "places": "",
        },
    ),
    ("fares", "fares"): (
        ["fare_basis", "origin", "destination"],
        {
            "fare_basis": None,
            "origin": None,
            "destination": None,
            "amount": None,
            "cabin": "economy",
            "both_ways": False,
            "rule": "",
        },
    ),
    ("fares", "surcharges"): (
        ["name", "origin", "destination"],
        {
            "name": None,
            "origin": "",
            "destination": "",
            "days": "",
            "amount": None,
            "percent": None,
            "round_trip": "EACH",
            "first_day": None,
            "last_day": None,
            "except_dates": "",
            "rule": "",
            "passengers": "",
        },
    ),
    ("fares", "rules"): (
        ["rule"],
        {
            "rule": None,
            "days": "",
            "first_travel_day": None,
            "last_travel_day": None,
            "blackouts": "",
            "season_from": "",
            "season_to": "",
            "first_sale_day": None,
            "last_sale_day": None,
            "advance_days": None,
            "round_trip_only": False,
            "min_stay": "",
            "max_stay": "",
            "child_percent": None,
            "infant_percent": None,
            "change_fee": None,
            "refundable": False,
        },
    ),
    ("fares", "taxes"): (
        ["code", "airports"],
        {
            "code": None,
            "airports": "",
            "name": "",
            "basis": None,
            "rate": None,
            "max_per_direction": None,
            "max_per_ticket": None,
            "passengers": "",
        },
    ),
}
SETTINGS = ["setting"], {"setting": None, "value": None}
# ISO 4217. Every other currency has two decimals.
CURRENCIES = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}


def remember_columns(apps: Any, schema_editor: Any) -> None:
    row_sets = apps.get_model("rating", "RowSet").objects
    known = [(row_sets.filter(kind=kind, table=table), layout) for (kind, table), layout in TABLES.items()]
    for sets, (key, columns) in [*known, (row_sets.filter(table="settings"), SETTINGS)]:
        sets.update(key_columns=key)
        sets.exclude(digest="").update(hashed_columns=columns)


def remember_decimals(apps: Any, schema_editor: Any) -> None:
    books = apps.get_model("rating", "Book").objects
    books.exclude(currency="").update(decimals=2)
    for decimals, codes in CURRENCIES.items():
        books.filter(currency__in=codes.split()).update(decimals=decimals)


def end_jobs(apps: Any, schema_editor: Any) -> None:
    """Their code has moved. What a finished one said and wrote stays; the rest must be started again."""
    apps.get_model("django_tasks_database", "DBTaskResult").objects.filter(status__in=["READY", "RUNNING"]).delete()
    for job in apps.get_model("rating", "Job").objects.all():
        if job.state in ("waiting", "running"):
            job.state, job.result = "failed", {"lines": ["Ratebook was upgraded before this job ended."]}
        elif "url" in job.result:
            job.result = {"lines": ["Ratebook was upgraded since this was shown. Start it again to see it."]}
        job.upload_name, job.output_name = (job.parameters.get(name, "") for name in ("file_name", "output_name"))
        job.handler, job.parameters = "", {}
        job.save()


class Migration(migrations.Migration):
    dependencies = [("rating", "0001_initial"), ("django_tasks_database", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Stamp", "CacheToken"),
                migrations.AlterModelTable("CacheToken", "rating_stamp"),
            ]
        ),
        migrations.AlterModelOptions(
            "change", {"default_permissions": ("view",), "verbose_name_plural": "change log entries"}
        ),
        migrations.AddField("book", "decimals", models.PositiveSmallIntegerField(blank=True, null=True)),
        migrations.AddField("job", "output_name", models.TextField(blank=True)),
        migrations.AddField("job", "upload_name", models.TextField(blank=True)),
        migrations.AddField("rowset", "hashed_columns", models.JSONField(default=dict)),
        migrations.AddField("rowset", "key_columns", models.JSONField(default=list)),
        migrations.RunPython(remember_columns),
        migrations.RunPython(remember_decimals),
        migrations.RunPython(end_jobs),
    ]
