import json

from rating.models import Calculation
from tests.rating.seals.support import behind_the_triggers, seal
from tests.support import lanes, price, shipment


def downloaded(client, pk):
    return json.loads(client.get(f"/admin/calculations/{pk}/download/").getvalue())


def test_an_auditor_sees_how_far_history_is_sealed(api, tariff, staff):
    client, head = staff("auditor"), seal()
    shown = client.get("/admin/seals/").text
    assert head in shown
    assert "Every record is sealed" in shown
    price(api)
    assert "1 record is not sealed yet" in client.get("/admin/seals/").text
    invoice = f"/admin/calculations/{Calculation.objects.get().pk}/"
    assert "<dd>Not yet</dd>" in client.get(invoice).text
    seal()
    assert "in checkpoint" in client.get(invoice).text
    assert "not what was sealed" not in client.get(invoice).text
    with behind_the_triggers():
        Calculation.objects.update(caller="someone else")
    assert "not what was sealed" in client.get(invoice).text


def test_a_calculation_is_downloaded_with_the_rows_of_its_own_version(api, tariff, staff):
    quote = api.quote("freight", **shipment())
    api.publish("freight", "acme", lanes("276,326,0,99,36"))
    seal()
    evidence = downloaded(staff("auditor"), quote["id"])
    assert (evidence["calculation"]["request"], evidence["calculation"]["result"]) == (shipment(), quote["result"])
    [version] = evidence["versions"]
    assert (version["content_hash"], version["settings"]["time_zone"]) == (tariff.content_hash, "America/Chicago")
    lane = {"origin": "276", "destination": "326", "minimum": "0.00", "0": "40.00", "500": "36.00"}
    assert version["rows"] == {"lanes:276/326": lane}
    assert (evidence["seal"]["is_intact"], evidence["replay_matches"]) == (True, True)


def test_refusals_are_downloaded_too(api, tariff, staff):
    client = staff("auditor")
    for request, versions in ((shipment(destination="999"), 1), (shipment(at="1999-01-01"), 0)):
        evidence = downloaded(client, api.post("freight/quotes/", request).json()["calculation"])
        assert (evidence["calculation"]["total"], len(evidence["versions"]), evidence["seal"]) == (None, versions, None)
