from django.db import models
from django.db.models import Q

from rating.db.fields import ExactField
from rating.db.records import Record
from rating.tables.models import RateRow


class Fare(RateRow):
    fare_basis = models.TextField()
    origin = models.TextField()
    destination = models.TextField()
    amount = ExactField()
    cabin = models.TextField()
    both_ways = models.BooleanField()
    rule = models.TextField()

    class Meta(RateRow.Meta):
        constraints = [
            *RateRow.Meta.constraints,
            models.CheckConstraint(condition=Q(amount__gte=0), name="fare_is_not_negative"),
        ]


class Surcharge(RateRow):
    name = models.TextField()
    origin = models.TextField()
    destination = models.TextField()
    days = models.TextField()
    amount = ExactField(null=True)
    percent = ExactField(null=True)
    round_trip = models.TextField()
    first_day = models.DateField(null=True)
    last_day = models.DateField(null=True)
    except_dates = models.TextField()
    rule = models.TextField()
    passengers = models.TextField()

    class Meta(RateRow.Meta):
        constraints = [
            *RateRow.Meta.constraints,
            models.CheckConstraint(condition=Q(amount__gte=0) & Q(percent__gte=0), name="surcharge_is_not_negative"),
        ]


class Rule(RateRow):
    rule = models.TextField()
    days = models.TextField()
    first_travel_day = models.DateField(null=True)
    last_travel_day = models.DateField(null=True)
    blackouts = models.TextField()
    season_from = models.TextField()
    season_to = models.TextField()
    first_sale_day = models.DateField(null=True)
    last_sale_day = models.DateField(null=True)
    advance_days = models.IntegerField(null=True)
    round_trip_only = models.BooleanField()
    min_stay = models.TextField()
    max_stay = models.TextField()
    child_percent = ExactField(null=True)
    infant_percent = ExactField(null=True)
    change_fee = ExactField(null=True)
    refundable = models.BooleanField()


class Tax(RateRow):
    code = models.TextField()
    airports = models.TextField()
    name = models.TextField()
    basis = models.TextField()
    rate = ExactField()
    max_per_direction = ExactField(null=True)
    max_per_ticket = ExactField(null=True)
    passengers = models.TextField()

    class Meta(RateRow.Meta):
        constraints = [
            *RateRow.Meta.constraints,
            models.CheckConstraint(condition=Q(rate__gte=0), name="tax_is_not_negative"),
        ]


class KeptZone(Record):
    """A time zone's rules as release 0.1.0 read them, to replay its calculations, which hold no local times."""

    name = models.TextField(primary_key=True)
    rules = models.TextField()  # A TZif file in base64, because copy_from_sqlite passes every value as text.

    class Meta:
        default_permissions = ()
