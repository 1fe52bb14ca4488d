"""The tables of a tariff, which `resources` describes, and the diesel prices that all tariffs share."""

from django.db import models
from django.db.models import F, Q

from rating.core.times import format_day
from rating.db.fields import ExactField
from rating.tables.models import RateRow


def _checked(name: str, condition: Q) -> list[models.BaseConstraint]:
    return [*RateRow.Meta.constraints, models.CheckConstraint(condition=condition, name=f"freight_{name}")]


class Lane(RateRow):
    origin = models.TextField()
    destination = models.TextField()
    freight_class = models.TextField(blank=True)
    minimum = ExactField()
    breaks = models.TextField()  # Each one's lowest weight and its rate: "0:42 500:36.05".

    class Meta(RateRow.Meta):
        constraints = _checked("lane_has_prices", Q(minimum__gte=0) & ~Q(breaks=""))


class Zone(RateRow):
    zone = models.TextField()
    places = models.TextField()


class Discount(RateRow):
    customer = models.TextField(blank=True)
    origin = models.TextField()
    destination = models.TextField()
    from_weight = models.IntegerField()
    percent = ExactField()
    absolute_minimum = ExactField(null=True)

    class Meta(RateRow.Meta):
        constraints = _checked("discount_is_a_share", Q(percent__gte=0, percent__lte=100))


class Fak(RateRow):
    customer = models.TextField(blank=True)
    from_class = models.TextField()
    to_class = models.TextField()
    rated_as = models.TextField()


class DensityBand(RateRow):
    from_density = ExactField()
    freight_class = models.TextField()


class FuelBand(RateRow):
    from_price = ExactField()
    percent = ExactField()


class Accessorial(RateRow):
    code = models.TextField()
    customer = models.TextField(blank=True)
    name = models.TextField(blank=True)
    basis = models.TextField()
    rate = ExactField()
    minimum = ExactField(null=True)
    maximum = ExactField(null=True)
    fuel = models.BooleanField()
    places = models.TextField(blank=True)

    class Meta(RateRow.Meta):
        constraints = _checked("accessorial_bounds_in_order", Q(rate__gte=0) & ~Q(minimum__gt=F("maximum")))


class DieselPrice(models.Model):
    """Outside the books, so that a new week needs no new version. A calculation keeps the price that it used."""

    date = models.DateField(primary_key=True)
    price = ExactField()

    class Meta:
        default_permissions = ()
        constraints = [models.CheckConstraint(condition=Q(price__gt=0), name="freight_diesel_is_not_free")]

    def __str__(self) -> str:
        return f"Diesel price of {format_day(self.date)}"
