from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("rating", "0010_reach_of_choices"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="calculation",
            name="calculation_by_caller",
        ),
        migrations.RemoveIndex(
            model_name="calculation",
            name="calculation_refused",
        ),
        migrations.AddIndex(
            model_name="calculation",
            index=models.Index(condition=models.Q(("total", None)), fields=["book", "id"], name="refusal_by_book"),
        ),
        migrations.AddIndex(
            model_name="calculation",
            index=models.Index(
                condition=models.Q(("total", None)), fields=["version", "id"], name="refusal_by_version"
            ),
        ),
        migrations.AddIndex(
            model_name="calculation",
            index=models.Index(fields=["caller", "book", "id"], name="calculation_by_caller"),
        ),
        migrations.AddIndex(
            model_name="calculation",
            index=models.Index(
                condition=models.Q(("total", None)), fields=["caller", "book", "id"], name="refusal_by_caller"
            ),
        ),
        migrations.AddIndex(
            model_name="calculation",
            index=models.Index(
                condition=models.Q(("customer__gt", "")),
                fields=["customer", "book", "id"],
                name="calculation_by_customer",
            ),
        ),
        migrations.AddIndex(
            model_name="calculation",
            index=models.Index(
                condition=models.Q(("customer__gt", ""), ("total", None)),
                fields=["customer", "book", "id"],
                name="refusal_by_customer",
            ),
        ),
    ]
