"""The columns of a sheet of diesel prices, among them the regions of the US Energy Information Administration."""

from collections.abc import Collection

from freight.calculator.rates import NATIONAL
from freight.contract_widgets import SeriesWidget
from freight.widgets import WeeklyPriceWidget
from rating.sheets.columns import Column, Columns
from rating.sheets.widgets import DateWidget

# Each region's column, and its part of the EIA's source keys.
_AREAS = {
    "price": "nus",
    "east_coast": "r10",
    "new_england": "r1x",
    "central_atlantic": "r1y",
    "lower_atlantic": "r1z",
    "midwest": "r20",
    "gulf_coast": "r30",
    "rocky_mountain": "r40",
    "west_coast": "r50",
    "california": "sca",
    "west_coast_except_california": "r5xca",
}
PRICE_COLUMNS = {column: NATIONAL if column == "price" else column.replace("_", "-") for column in _AREAS}
SERIES_BY_SOURCE_KEY = {f"emd_epd2d_pte_{area}_dpg": PRICE_COLUMNS[column] for column, area in _AREAS.items()}


def _weekly(region: str) -> list[str]:
    header = f"Weekly {region} No 2 Diesel Retail Prices"
    return [header, f"{header} Dollars per Gallon"]


def _region(name: str) -> Column:
    return Column(WeeklyPriceWidget(), f"The EIA's price for {name}.", default=None, aliases=_weekly(name))


class DieselPrices(Columns):
    slug = "diesel"
    date = Column(
        DateWidget(),
        "The day that the price was published for.",
        aliases=["week", "week of", "day", "observation date", "period"],
    )
    price = Column(
        WeeklyPriceWidget(),
        "In the unit of the fuel tables, usually dollars a gallon.",
        default=None,
        aliases=["diesel", "diesel price", "value", *_weekly("U.S."), "GASDESW"],
        last_resorts=["U.S.", "national average", "US Diesel Sales Price"],
    )
    series = Column(SeriesWidget(), f"The series that the price belongs to. Blank is {NATIONAL}.", default=None)
    east_coast = _region("East Coast")
    new_england = _region("New England (PADD 1A)")
    central_atlantic = _region("Central Atlantic (PADD 1B)")
    lower_atlantic = _region("Lower Atlantic (PADD 1C)")
    midwest = _region("Midwest")
    gulf_coast = _region("Gulf Coast")
    rocky_mountain = _region("Rocky Mountain")
    west_coast = _region("West Coast")
    california = _region("California")
    west_coast_except_california = _region("West Coast (PADD 5) Except California")

    def missing(self, present: Collection[str]) -> list[str]:
        has = {"date": "date" in present, "price": not PRICE_COLUMNS.keys().isdisjoint(present)}
        return [name for name, is_there in has.items() if not is_there]


COLUMNS = DieselPrices()
