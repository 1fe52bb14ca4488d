import io

from django.core.management import call_command

GARAGES = "garage,hourly\nAirport,4.50\nStation,2.00\n"


def test_a_new_app_gets_quotes_history_replay_files_and_export(api, tmp_path):
    assert api.publish("parking", "city", {"garages": GARAGES})["added"] == 2
    quote = api.quote("parking", book="city", garage="airport", hours=3)
    assert quote["result"]["total"] == 1350
    assert api.post(f"calculations/{quote['id']}/replay/").json()["matches"]
    batch = {"requests": [{"book": "city", "garage": name, "hours": 1} for name in ("Station", "Moon")]}
    rated, refused = api.post("parking/quotes/batch/", batch).json()["results"]
    assert (rated["result"]["total"], refused["error"]["code"]) == (200, "no_garage")
    assert len(api.get("calculations/", kind="parking").json()["results"]) == 3

    (tmp_path / "stays.csv").write_text("at,garage,hours,billed\n2026-01-05,Airport,2,9.50\n")
    call_command("rate", "parking", "city", tmp_path / "stays.csv", output=tmp_path / "rated.csv")
    assert ",9.50,9.00,0.50,1," in (tmp_path / "rated.csv").read_text()

    for target in (tmp_path / "book.xlsx", tmp_path / "folder"):
        call_command("export_book", "parking", "city", target)
        call_command("import_book", "parking", "city", target, replace=True, stdout=(said := io.StringIO()))
        assert "0 added, 0 changed, 0 removed" in said.getvalue()
    call_command("verify")
    assert "/api/v1/parking/quotes/" in api.get("schema/").json()["paths"]
