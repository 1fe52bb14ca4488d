from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("rating", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Stamp", "CacheToken"),
                migrations.AlterModelTable("CacheToken", "rating_stamp"),
            ]
        )
    ]
