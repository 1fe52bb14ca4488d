from django.db import migrations, models

import rating.db.fields


class Migration(migrations.Migration):
    """The date is no longer the primary key, so the prices move to a new table of the same name."""

    dependencies = [("freight", "0002_column_defaults")]

    operations = [
        migrations.CreateModel(
            name="SeriesPrice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("series", models.CharField(default="national", max_length=100)),
                ("date", models.DateField()),
                ("price", rating.db.fields.ExactField()),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RunSQL(
            'INSERT INTO freight_seriesprice (series, "date", price) '
            'SELECT \'national\', "date", price FROM freight_dieselprice ORDER BY "date"'
        ),
        migrations.DeleteModel(name="DieselPrice"),
        migrations.RenameModel(old_name="SeriesPrice", new_name="DieselPrice"),
    ]
