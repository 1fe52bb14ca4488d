from django.db import models

from rating.db.fields import ExactField
from rating.tables.models import RateRow


class Garage(RateRow):
    garage = models.TextField()
    hourly = ExactField()
    last_day = models.DateField(null=True)
