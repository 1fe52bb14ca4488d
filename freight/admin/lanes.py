"""Beside a lane's form: its charge against weight, and where deficit rating takes over."""

from bisect import bisect_left
from dataclasses import dataclass
from decimal import Decimal

from django.http import HttpRequest
from django.template.loader import render_to_string
from msgspec.structs import replace

from freight.calculator.linehaul import PricedBreak, best_break
from freight.calculator.rates import LaneRow, Tariff
from freight.models import Lane
from freight.services.lanes import lane_row
from freight.services.load import load_tariff
from rating.admin.shell.charts import Chart
from rating.admin.tables.model_admin import TableAdmin
from rating.books.content import Content
from rating.books.models import Version
from rating.core.breaks import Breaks
from rating.core.money import format_money, to_major


@dataclass(frozen=True)
class Takeover:
    """Weights that are all billed as one heavier break."""

    first: int
    last: int
    billed_as: int
    charge: str


class LaneCurve:
    """Works out what one item costs at each weight on one lane's row, before discounts."""

    def __init__(self, tariff: Tariff, row: Lane) -> None:
        self._tariff = tariff
        self._row = lane_row(row, tariff.digits)
        starts = row.breaks.weights()
        self._heaviest = max(starts[-1] * 6 // 5, 1_000)
        # The weights of each break with that break alone, after those that are too light for any.
        stops = [*starts, self._heaviest + 1]
        spans = [range(start, stop) for start, stop in zip([0, *starts], stops, strict=True)]
        alone = [
            None,
            *(replace(self._row, breaks=Breaks.of({each.weight: each.rate})) for each in row.breaks.ascending()),
        ]
        self._bands = [(weights, own) for weights, own in zip(spans, alone, strict=True) if weights]

    def _priced(self, weight: int, row: LaneRow | None = None) -> PricedBreak:
        base = self._tariff.general.base
        weight = weight or 1
        return best_break(self._tariff, base, [row or self._row], [self._row.freight_class], [weight], weight, ())

    def _linehaul(self, weight: int, row: LaneRow) -> Decimal:
        return to_major(self._priced(weight, row).linehaul, self._tariff.digits)

    def _has_deficit(self, weight: int) -> bool:
        return weight > 0 and self._priced(weight).rated_weight > weight

    def takeovers(self) -> list[Takeover]:
        found: list[Takeover] = []
        for weights, _ in self._bands:
            light = bisect_left(weights, True, key=self._has_deficit)
            if heavier := weights[light:]:
                priced = self._priced(heavier[0])
                first = heavier[0]
                if found and found[-1].billed_as == priced.rated_weight:
                    first = found.pop().first
                charge = format_money(priced.linehaul, self._tariff.digits)
                found.append(Takeover(first, heavier[-1], priced.rated_weight, charge))
        return found

    def chart(self, currency: str) -> Chart:
        corners = {weight for takeover in self.takeovers() for weight in (takeover.first - 1, takeover.first)}
        sampled = {*corners, *range(0, self._heaviest, self._heaviest // 240)}
        points = [
            (weight, own)
            for weights, own in self._bands
            for weight in sorted({weights[0], weights[-1], *filter(weights.__contains__, sampled)})
        ]
        series: dict[str, list[Decimal | None]] = {
            "Billed": [self._linehaul(weight, self._row) for weight, _ in points],
            "Without deficit rating": [self._linehaul(weight, own) if own else None for weight, own in points],
        }
        return Chart(
            "line",
            [weight for weight, _ in points],
            series,
            f"Weight in {self._tariff.units.weight}",
            f"Linehaul in {currency}",
        )


class LaneAdmin(TableAdmin):
    def panel(self, request: HttpRequest, version: Version, row: Lane) -> str:
        # With the settings alone, so that the page neither loads a large tariff nor fails on a draft's faults.
        rows = {name: each for name, each in Content.of(version).rows("settings").items() if name != "base"}
        settings = Content(version.book, {}, {"settings": rows})
        tariff = load_tariff(settings)
        curve = LaneCurve(tariff, row)
        context = {
            "chart": curve.chart(settings.notation.currency),
            "takeovers": curve.takeovers(),
            "unit": tariff.units.weight,
        }
        return render_to_string("freight/lane_curve.html", context)
