from fares.kind import Fares
from rating.admin.tables import register_tables

register_tables(*Fares.rate_tables)
