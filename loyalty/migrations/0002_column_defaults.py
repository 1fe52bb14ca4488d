from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("loyalty", "0001_initial"),
    ]

    # Defaults live in Python alone, so no table needs rebuilding.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="promo",
                    name="tiers",
                    field=models.TextField(default=""),
                ),
            ]
        )
    ]
