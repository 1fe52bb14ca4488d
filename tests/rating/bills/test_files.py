"""100 lb costs 40.00 to 326."""

import pytest
from django.core.management import CommandError

from rating.models import Calculation
from tests.support import lanes

HEAD, ITEM = "at,origin,destination,weight", "2026-01-05,276,326,100"


@pytest.fixture
def check(run, tariff):
    """Each bill is its reference, invoice and amount, unless `columns` says otherwise."""

    def check_bills(*bills, columns="reference,invoice,billed", options=()):
        lines = [f"{columns},{HEAD}", *(bill if bill.endswith(",,,,") else f"{bill},{ITEM}" for bill in bills)]
        rows, check_bills.said = run("\n".join(lines), "rate", "freight", "acme", "FILE", *options)
        check_bills.rows = rows
        return [f"{row['status']} {row['difference']}".strip() for row in rows]

    return check_bills


@pytest.mark.parametrize(
    ("bills", "expected", "stored"),
    [
        (["a,1,40", "b,1,45", "a,2,41"], ["right 0.00", "over 5.00", "duplicate 41.00"], 2),
        (["a,1,80", "a,1,80"], ["right 0.00", ""], 1),  # Two items.
        (["a,1,80", "a,,", "a,2,80", "a,,"], ["right 0.00", "", "duplicate 80.00", ""], 1),
        (["a,1,45", "a,2,-5,,,,"], ["right 0.00", ""], 1),
        (["a,1,45", "a,1,(5.00)"], ["right 0.00", ""], 1),
        (["a,2,-2", "a,1,45", "a,3,-2"], ["", "over 1.00", ""], 1),
        (["a,1,90", "a,1,90", "a,2,-10", "a,2,-10"], ["right 0.00", "", "", ""], 1),
        (["a,1,55", "a,2,-55", "a,3,42", "a,4,-2", "a,5,40"], ["", "", "right 0.00", "", "duplicate 40.00"], 1),
        (["a,1,40", "a,2,40", "a,3,-40"], ["", "right 0.00", ""], 1),  # The duplicate was credited already.
        (["a,1,40", "a,2,50", "a,3,-50"], ["right 0.00", "", ""], 1),
        (["a,1,40", "a,2,-40"], ["under -40.00", ""], 1),
        (["a,1,-40", ",2,-1"], ["error", "error"], 0),
        (["a,1,oops", "b,2,"], ["error", ""], 1),
        ([",1,40", ",2,40"], ["right 0.00", "right 0.00"], 2),
    ],
)
def test_invoices_tell_items_duplicates_and_credits_apart(check, bills, expected, stored):
    assert (check(*bills), Calculation.objects.count()) == (expected, stored)


def test_the_summary_counts_and_sums_each_status(check):
    check("a,1,40", "a,2,40", "b,3,50", "b,4,-3", "c,5,39", "d,6,7,,,,")
    assert check.said.splitlines()[2:8] == [
        "Overcharged: 1 request, by 7.00 USD.",
        "Undercharged: 1 request, by 1.00 USD.",
        "Billed right: 1 request. They come to 40.00 USD.",
        "Duplicates: 1 bill, for 40.00 USD.",
        "Errors: 1 request, billed at 7.00 USD.",
        "Credits: 1, for 3.00 USD, taken off their bills.",
    ]
    assert (check.rows[1]["explanation"], check.rows[2]["credited"]) == ("It repeats invoice 1 in row 2.", "-3.00")


def test_without_invoices_equal_rows_are_an_error_that_says_what_to_do(check):
    assert check("a,40", "a,40", "b,45", "b,-5", columns="reference,billed") == ["error", "error", "right 0.00", ""]
    assert "two items or two bills" in check.rows[0]["error"]
    assert "column named invoice" in check.rows[1]["error"]


@pytest.mark.parametrize("tolerance", ["0.40", "1%", "$0.40", "1 %"])
def test_tolerance(check, tolerance):
    found = check("a,1,40.40", "b,2,40.41", "c,3,39.60", "d,4,39.59", options=["--tolerance", tolerance])
    assert found == ["right 0.40", "over 0.41", "right -0.40", "under -0.41"]


@pytest.mark.parametrize("tolerance", ["-1", "lots", "%", "0.001", "101%"])
def test_a_bad_tolerance_is_refused(check, tolerance):
    with pytest.raises(CommandError, match="tolerance"):
        check("a,1,40", options=[f"--tolerance={tolerance}"])


def test_each_itemised_amount_gets_its_difference(api, check):
    api.publish("freight", "acme", {"discounts": "percent\n50", "fuel": "from_price,percent\n0,10"})
    check("a,23,3.00,-20", "b,22,,19", columns="reference,billed,billed_fuel,Billed Discount")
    assert [(row["difference_fuel"], row["difference_discount"]) for row in check.rows] == [
        ("1.00", "0.00"),
        ("", "-1.00"),
    ]


def test_one_file_holds_several_carriers(api, check):
    api.publish("freight", "beta", lanes("276,326,0,30,30"))
    api.publish("freight", "euro", lanes("276,326,0,30,30") | {"settings": "setting,value\ncurrency,EUR"})
    bills = "a,1,40,", "a,1,30,Beta", "a,2,30,beta", "b,3,30,euro", "c,4,30,nobody"
    found = check(*bills, columns="reference,invoice,billed,book")
    assert found == ["right 0.00", "right 0.00", "duplicate 30.00", "error", "error"]
    assert "is in EUR" in check.rows[3]["error"]


def test_a_credit_in_another_currency_is_an_error(check):
    assert check("a,1,45,USD", "a,2,-5,EUR", columns="reference,invoice,billed,currency") == ["over 5.00", "error"]
