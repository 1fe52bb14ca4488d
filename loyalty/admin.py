from rating.admin.tables import register_tables
from rating.kinds import KINDS

register_tables(*KINDS["loyalty"].rate_tables)
urlpatterns: list[object] = []
