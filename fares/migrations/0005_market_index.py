from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("fares", "0004_tariffs")]

    operations = [
        migrations.AddIndex(
            model_name="fare",
            index=models.Index(fields=["row_set", "origin", "destination"], name="fares_fare_market"),
        ),
    ]
