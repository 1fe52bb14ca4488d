from rating.admin.tables import register_tables
from tests.parking.kind import Parking

register_tables(*Parking.rate_tables)
