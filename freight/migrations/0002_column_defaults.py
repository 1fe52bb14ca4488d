from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("freight", "0001_initial"),
    ]

    # Defaults live in Python alone, so no table needs rebuilding.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="accessorial",
                    name="customer",
                    field=models.TextField(default=""),
                ),
                migrations.AlterField(
                    model_name="accessorial",
                    name="fuel",
                    field=models.BooleanField(default=False),
                ),
                migrations.AlterField(
                    model_name="accessorial",
                    name="name",
                    field=models.TextField(default=""),
                ),
                migrations.AlterField(
                    model_name="accessorial",
                    name="places",
                    field=models.TextField(default=""),
                ),
                migrations.AlterField(
                    model_name="discount",
                    name="customer",
                    field=models.TextField(default=""),
                ),
                migrations.AlterField(
                    model_name="discount",
                    name="destination",
                    field=models.TextField(default="*"),
                ),
                migrations.AlterField(
                    model_name="discount",
                    name="from_weight",
                    field=models.IntegerField(default=0),
                ),
                migrations.AlterField(
                    model_name="discount",
                    name="origin",
                    field=models.TextField(default="*"),
                ),
                migrations.AlterField(
                    model_name="fak",
                    name="customer",
                    field=models.TextField(default=""),
                ),
                migrations.AlterField(
                    model_name="lane",
                    name="freight_class",
                    field=models.TextField(default=""),
                ),
            ]
        )
    ]
