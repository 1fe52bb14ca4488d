from rating.admin.tables.model_admin import register_tables
from tests.parking.kind import Parking

register_tables(*Parking.rate_tables)
