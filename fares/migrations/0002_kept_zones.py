import json
import zoneinfo
from base64 import b64encode
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from django.db import migrations, models


def keep_zone_rules(apps: Any, schema_editor: Any) -> None:
    """Release 0.1.0 took a zone from the first of PYTHONTZPATH's or the system's folders to have it, else from tzdata."""
    folders = [*map(Path, _default_zone_folders()), files("tzdata.zoneinfo")]
    for name in sorted(_zones_used(apps.get_model("rating", "Calculation"))):
        if file := next((folder / name for folder in folders if (folder / name).is_file()), None):
            apps.get_model("fares", "KeptZone").objects.create(name=name, rules=b64encode(file.read_bytes()).decode())


def _default_zone_folders() -> tuple[str, ...]:
    configured = zoneinfo.TZPATH
    zoneinfo.reset_tzpath()
    default = zoneinfo.TZPATH
    zoneinfo.reset_tzpath(configured)
    return default


def _zones_used(calculation: Any) -> set[str]:
    names: set[str] = set()
    for facts in calculation.objects.filter(kind="fares").values_list("facts", flat=True).iterator():
        # A damaged record is for `verify` to report, and must not stop an upgrade.
        with suppress(ValueError, AttributeError):
            names.update(map(str, json.loads(facts).get("zones", {}).values()))
    return names


class Migration(migrations.Migration):
    dependencies = [("fares", "0001_initial"), ("rating", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="KeptZone",
            fields=[("name", models.TextField(primary_key=True, serialize=False)), ("rules", models.TextField())],
            options={"default_permissions": ()},
        ),
        migrations.RunPython(keep_zone_rules, migrations.RunPython.noop),
    ]
