from rating.tables import fields
from rating.tables.models import RateRow


class Garage(RateRow):
    garage = fields.TextField(key=True, help_text="Its name.")
    hourly = fields.MoneyField(rate=True, help_text="The price of an hour.")
    last_day = fields.DateField(null=True, ends=True, help_text="When it closes.")
