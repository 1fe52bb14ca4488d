from django.db import models

from rating.books.models import RateRow
from rating.db.fields import ExactField


class Garage(RateRow):
    garage = models.TextField()
    hourly = ExactField()
    last_day = models.DateField(null=True)
