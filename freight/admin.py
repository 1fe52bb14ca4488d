from rating.admin.tables import register_tables
from rating.kinds import KINDS

register_tables(*KINDS["freight"].rate_tables)
