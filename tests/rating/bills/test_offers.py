import pytest
from django.core.management import CommandError

from rating.models import Calculation
from tests.support import lanes

FILE = "at,origin,destination,weight\n" + "".join(f"2026-01-05,276,{to},100\n" for to in (326, 327, 328))


@pytest.fixture
def compare(api, run, tariff):
    api.publish("freight", "beta", lanes("276,326,0,35,35", "276,327,0,60,60", "276,328,0,70,70"))
    return lambda *against, text=FILE: run(text, "compare", "freight", "FILE", "--against", *against)


def test_totals_cover_only_what_all_can_rate(compare):
    rows, said = compare("acme", "beta")
    assert [(row["acme"], row["beta"], row["cheapest"]) for row in rows] == [
        ("40.00", "35.00", "beta"),
        ("50.00", "60.00", "acme"),
        ("", "70.00", "beta"),
    ]
    assert rows[2]["error"].startswith("acme: No lane runs")
    assert said.splitlines() == [
        "acme can rate 2 of 3 requests.",
        "beta can rate 3 of 3 requests.",
        "On the 2 requests that all can rate:",
        "  acme: 90.00 USD",
        "  beta: 95.00 USD (+5.6%)",
        "  The cheapest each time: 85.00 USD (-5.6%)",
    ]
    assert not Calculation.objects.exists()


def test_a_book_follows_its_timeline_and_a_version_or_draft_holds_on_every_date(api, compare):
    api.publish("freight", "acme", lanes("276,326,0,44,36"), effective="2026-06-01")
    draft = api.publish("freight", "acme", lanes("276,326,0,48,36"), publish="false", effective="")["draft"]
    against = ["acme", "acme/2", f"acme/draft-{draft}"]
    assert [compare(*against)[0][0][which] for which in against] == ["40.00", "44.00", "48.00"]
    assert compare("acme", "acme/1", "--on", "2026-07-01")[0][0]["acme"] == "44.00"


def test_duplicates_and_credits_are_no_requests(compare):
    bills = (f"a,{bill},2026-01-05,276,326,100" for bill in ("1,45", "2,45", "3,-5"))
    rows, said = compare(
        "acme", "beta", text="\n".join(["reference,invoice,billed,at,origin,destination,weight", *bills])
    )
    assert ([row["acme"] for row in rows], "acme can rate 1 of 1" in said) == (["40.00", "", ""], True)


@pytest.mark.parametrize(
    ("which", "message"),
    [
        ("euro", "different currencies"),
        ("metric", "column named units"),
        ("acme/9", "no version 9"),
        ("acme/draft-1", "no draft 1"),
        ("acme/x", "names no offer"),
        ("ACME", "named twice"),
    ],
)
def test_what_cannot_be_compared_is_refused(api, compare, which, message):
    for code, setting in (("euro", "currency,EUR"), ("metric", "units,metric")):
        api.publish("freight", code, lanes("276,326,0,30,30") | {"settings": f"setting,value\n{setting}"})
    with pytest.raises(CommandError, match=message):
        compare("acme", which)
