import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("rating", "0011_history_indexes"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterModelTable("job", "rating_job"),
        migrations.RenameModel("Job", "Run"),
        migrations.RenameField("run", "reach", "books"),
        migrations.RemoveField("run", "done"),
        migrations.AddField("run", "attempt", models.PositiveIntegerField(default=0)),
        migrations.AddField("run", "preview", models.JSONField(null=True)),
        migrations.AddField("run", "digest", models.CharField(blank=True, max_length=64)),
        migrations.AlterField(
            "run",
            "user",
            models.ForeignKey(settings.AUTH_USER_MODEL, django.db.models.deletion.CASCADE, null=True, related_name="+"),
        ),
        migrations.AlterField(
            "run",
            "state",
            models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("running", "Running"),
                    ("to_confirm", "Not applied yet"),
                    ("done", "Done"),
                    ("partly", "Done in part"),
                    ("tried", "Only tried"),
                    ("nothing", "Nothing to do"),
                    ("refused", "Refused"),
                    ("failed", "Failed"),
                ],
                default="waiting",
                max_length=10,
            ),
        ),
        migrations.RemoveConstraint("storedpart", "one_part_per_position"),
        migrations.RenameField("storedpart", "run", "digest"),
        migrations.AddField("storedpart", "rows", models.PositiveIntegerField(default=0)),
        migrations.AddConstraint(
            "storedpart", models.UniqueConstraint(fields=("digest", "position"), name="one_part_per_position")
        ),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    "calculation",
                    "book",
                    models.ForeignKey(
                        "rating.book",
                        django.db.models.deletion.PROTECT,
                        db_constraint=False,
                        db_index=False,
                        related_name="calculations",
                    ),
                )
            ]
        ),
    ]
