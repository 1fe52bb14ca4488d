from rating.books.content import Loader
from rating.core.money import to_minor
from rating.core.names import fold
from rating.core.problems import Refusal
from rating.core.quotes import Facts, Line, Name, Request, Result
from rating.imports.examples import Examples
from rating.imports.resources import SettingsResource, TableResource
from rating.kinds import Kind
from rating.sheets.columns import Column
from rating.sheets.layouts import FileLayout
from rating.sheets.widgets import IntegerWidget, TextWidget
from tests.parking.models import Garage


class Stay(Request, kw_only=True):
    garage: Name
    hours: int


class Garages(TableResource):
    slug, noun, about = "garages", "garage", "What an hour costs."

    class Meta:
        model = Garage


class Stays(FileLayout):
    garage = Column(TextWidget(), "Where.", per_request=True)
    hours = Column(IntegerWidget(), "How long.", per_request=True)

    def request(self, whole, lines, notation):
        return {"garage": whole["garage"], "hours": whole["hours"]}

    def cells_of(self, request, notation):
        return request, []


def index_prices(rows, digits):
    return {fold(row.garage): (row.key, to_minor(row.hourly, digits)) for row in rows}


class Parking(Kind):
    name, label = "parking", "Parking"
    request_type, facts_type, result_type = Stay, Facts, Result
    settings_table, rate_tables, file_layout = SettingsResource(), (Garages(),), Stays()
    parts = (
        Loader(lambda content: content.indexed("garages", index_prices, content.notation.digits)),
        Examples(request=lambda random, day: {"garage": "Airport", "hours": random.randint(1, 9)}),
    )

    def look_up(self, tables, request, time, lookup):
        return time

    def calculate(self, tables, request, facts):
        if fold(request.garage) not in tables:
            raise Refusal("no_garage", f"There is no garage '{request.garage}'.")
        key, hourly = tables[fold(request.garage)]
        total = hourly * request.hours
        return Result(total=total, lines=[Line("hours", f"{request.hours} hours", total, f"garages:{key}")])

    def describe(self, request, facts, digits):
        return [("Garage", request.garage), ("Hours", str(request.hours))]
