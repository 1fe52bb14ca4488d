from typing import Any

from django.db import migrations

UPGRADED = "Ratebook was upgraded before this was finished. Start it again: nothing is stored twice."
STATES = {"done": "done", "partly": "partly", "refused": "refused", "no_change": "nothing"}


def convert(apps: Any, schema_editor: Any) -> None:
    """A finished job keeps its outcome and its download. Any other has to be started again."""
    runs = apps.get_model("rating", "Run").objects
    for run in runs.all():
        run.books = (run.books or {}).get(run.permission)
        verdict = run.result.get("verdict", "done")
        if run.state == "applied":
            run.state, run.result = "done", {"lines": ["This preview was confirmed."]}
        elif run.state == "done" and verdict in STATES:
            run.state = STATES[verdict]
            run.result = {name: run.result.get(name, []) for name in ("lines", "notices")} | pages_of(run)
        else:
            run.state, run.result = (
                "failed",
                {"lines": run.result.get("lines", []) if run.state == "failed" else [UPGRADED]},
            )
        run.handler = ""
        run.parameters.pop("impact_of", None)
        run.save()
    # Parts that no run holds would be deleted, and their file's rows could then be stored twice.
    for digest in apps.get_model("rating", "StoredPart").objects.values_list("digest", flat=True).distinct():
        runs.create(
            title="A file that was stored in part",
            permission="rating.change_book",
            state="failed",
            result={"lines": [UPGRADED]},
            digest=digest,
        )


def pages_of(run: Any) -> dict[str, Any]:
    """Checked bills and compared offers have pages of their own."""
    for name, page in (("outcome", "bills"), ("standings", "offers")):
        if name in run.result:
            return {name: run.result[name], "page_url": f"/admin/jobs/{run.pk}/{page}/"}
    return {}


class Migration(migrations.Migration):
    dependencies = [("rating", "0012_runs")]

    operations = [migrations.RunPython(convert)]
