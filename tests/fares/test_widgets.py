from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fares import widgets
from fares.calculator.periods import SHORT_WEEKDAYS, WEEKDAYS, read_month_day, read_spans, read_weekdays
from rating.sheets.widgets import Notation
from tests.fares.support import ONE_FARE, content_of

DAYS, DATES, SEASON = widgets.DaysWidget(), widgets.DatesWidget(), widgets.MonthDayWidget()
MIN_STAY, MAX_STAY = widgets.StayWidget(sunday=True), widgets.StayWidget(sunday=False)
PLACE, PLACES, VIA = widgets.PlaceWidget(), widgets.PlacesWidget(), widgets.RouteWidget()
PASSENGERS = widgets.PassengersWidget()
CONTEXT = Notation()
dates = st.dates(date(1900, 1, 1), date(2999, 12, 31))


@pytest.mark.parametrize(
    ("widget", "value", "cells"),
    [
        (DAYS, "Fri, Sat, Sun", [567, 567.0, "5,6,7", "5 6 7", "5-7", "Fri-Sun", "fri – SUN", "Friday to Sunday"]),
        (DAYS, "Fri, Sat, Sun", ["Sun; Sat; Fri", "Fri/Sat/Sun", "Fridays, Sat. and Sun", "Fr Sa Su", "....567"]),
        (DAYS, "Mon, Sat, Sun", ["Sat-Mon", "6-1", "1----67"]),
        (DAYS, "Mon, Thu, Fri, Sat", ["Mon Thu-Sat", "Mon, Thurs - Sat"]),
        (DAYS, "Mon, Tue, Wed, Thu, Fri, Sat, Sun", ["Daily", "Mon-Sun", "Tue-Mon"]),
        (DATES, "2027-07-04", [date(2027, 7, 4), "4 Jul 2027", "July 4, 2027", "2027-07-04..2027-07-04; 2027-07-04"]),
        (DATES, "2027-12-20..2027-12-31", ["20 Dec 2027 - 31 Dec 2027", "2027-12-20 to 2027-12-31"]),
        (DATES, "2027-12-20..2027-12-31", ["20.12.2027..31.12.2027", "12/20/2027 .. 12/31/2027", "20/12/27–31/12/27"]),
        (
            DATES,
            "2027-07-04, 2027-12-25",
            ["2027-12-25,2027-07-04", "Jul 4, 2027, Dec 25, 2027", "2027-07-04\n25 Dec 2027"],
        ),
        (SEASON, "Oct 1", ["Oct 1", "1 Oct", "01-Oct", "october 1st", "1OCT", "2026-10-01", "1-Oct-26"]),
        (SEASON, "Oct 1", [date(1900, 10, 1), datetime(2031, 10, 1)]),
        (SEASON, "Apr 30", ["30/04", "4/30", "04-30", "30.4.", "30/04/2027"]),
        (SEASON, "Feb 29", ["Feb 29"]),
        (MIN_STAY, "3d", [3, 3.0, "3", "3D", "3 days", "3 nights"]),
        (MIN_STAY, "sunday", ["Sunday", "SU", "Saturday night"]),
        (MAX_STAY, "3m", ["3m", "3 M", "3 months"]),
        (PLACE, "MIA", [" mia ", "ＭＩＡ"]),
        (PLACE, "Friday Harbor", ["Friday  Harbor"]),
        (PLACES, "ATL, MIA", ["mia atl", "MIA;ATL", "ATL, MIA MIA"]),
        (PLACES, "Del Mar, Friday Harbor, MIA", ["Friday Harbor, MIA, Del Mar"]),
        (VIA, "ORD, ATL, ORD", ["ORD ATL ORD"]),
        (PASSENGERS, "adult, child", ["child adult", "Adults; Children", "ADT,CHD"]),
    ],
)
def test_cells_as_people_write_them_read_as_one_value(widget, value, cells):
    assert [widget.parse(cell, CONTEXT) for cell in cells] == [value] * len(cells)


@pytest.mark.parametrize(
    ("widget", "cells", "message"),
    [
        (
            DAYS,
            ["0", "8", "S", "T", "weekend", "Mon-", "Mon-Mon", "Mon-Wed-Fri", "५", 1.5, ","],
            "not days of the week",
        ),
        (DAYS, [date(2027, 1, 5), "1/5/27"], "Write Mon-Fri"),
        (DATES, ["03/04/2027"], "two ways"),
        (DATES, ["2027-12-31..2027-12-20"], "ends before it starts"),
        (DATES, ["2027-12-20..", "2027-01-01..2027-01-02..2027-01-03"], "not a range"),
        (DATES, ["Dec 25", 46000], "not a date"),
        (DATES, ["2027-02-30"], "not in the calendar"),
        (DATES, ["2027-01-01," * 3_000], "30,000 characters"),
        (SEASON, ["10/01", "01/10/2027"], "two ways"),
        (SEASON, [date(1930, 4, 1)], "typed as Apr 30"),
        (SEASON, ["Feb 30", "Oct", "Oct 2027", "13/13", "0/5", 10.1, 46000], "not a day of the year"),
        (MIN_STAY, ["-1", "2.5", "3w", "monday", "٣"], "not a length of stay"),
        (MAX_STAY, ["sunday"], "30d or 3m"),
        (MAX_STAY, ["121m", "99999"], "above the limit"),
        (PLACES, [";"], "lists nothing"),
        (
            widgets.HoursWidget(),
            ["7-9", "7:00-9pm", "10:00", "25:00-26:00", "10:60-11:00", "9:00-10:00-11:00"],
            "range of times",
        ),
        (widgets.CountedWidget("car 18"), ["car 4,5", "18"], "Write it as car 18"),
    ],
)
def test_a_cell_that_would_need_a_guess_is_refused(widget, cells, message):
    for cell in cells:
        with pytest.raises(ValueError, match=message):
            widget.parse(cell, CONTEXT)


@pytest.mark.parametrize(
    ("blackouts", "value"),
    [
        ("01/12/2027..25/12/2027", "2027-12-01..2027-12-25"),
        ("03/04/2027; 12/25/2027", "2027-03-04, 2027-12-25"),
    ],
)
def test_one_date_of_a_list_shows_which_number_is_the_day_in_the_others(blackouts, value):
    content = content_of(fares=ONE_FARE, rules=f"rule,blackouts\nsaver,{blackouts}\n")
    assert content.rows("rules")["saver"].blackouts == value


def test_a_season_that_a_spreadsheet_turned_into_dates_reads_back_from_csv():
    content = content_of(fares=ONE_FARE, rules="rule,season_from,season_to\nwinter,11/01/2027,03/31/2027\n")
    winter = content.rows("rules")["winter"]
    assert (winter.season_from, winter.season_to) == ("Nov 1", "Mar 31")


FRAGMENTS = ["Mon", "sun", "Oct", "1", "7", "29", "2027", "2027-03-05", "MIA", "d", "m", *"-./,; –\0ßİ", ".."]


@pytest.mark.parametrize("widget", [DAYS, DATES, SEASON, MIN_STAY, MAX_STAY, PLACE, PLACES, VIA, PASSENGERS])
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS), max_size=5).map("".join) | st.integers() | dates)
def test_any_cell_is_refused_in_words_or_reads_back_as_it_is_written(widget, cell):
    try:
        value, message = widget.parse(cell, CONTEXT), None
    except ValueError as error:
        value, message = None, str(error)
    if message:
        assert message.startswith(("'", '"'))
    else:
        assert widget.parse(widget.text(value, CONTEXT), CONTEXT) == value


@given(st.lists(st.integers(0, 6), min_size=1), st.sampled_from([WEEKDAYS, SHORT_WEEKDAYS, "1234567"]), st.data())
def test_weekdays_are_the_ones_that_were_listed(weekdays, names, data):
    text = data.draw(st.sampled_from([" ", ",", "; ", "/"])).join(names[weekday] for weekday in weekdays)
    assert read_weekdays(DAYS.parse(text, CONTEXT)) == set(weekdays)


@given(st.lists(st.tuples(dates, dates).map(sorted), min_size=1), st.sampled_from(["%F", "%d %b %Y", "%B %d, %Y"]))
def test_ranges_are_the_ones_that_were_listed(spans, style):
    text = ", ".join(f"{first:{style}}..{last:{style}}" for first, last in spans)
    assert set(read_spans(DATES.parse(text, CONTEXT))) == set(map(tuple, spans))


@given(dates, st.sampled_from(["%b %d", "%d %B", "%d-%b", "%F", None]))
def test_a_season_keeps_the_month_and_the_day(day, style):
    assert read_month_day(SEASON.parse(f"{day:{style}}" if style else day, CONTEXT)) == (day.month, day.day)
