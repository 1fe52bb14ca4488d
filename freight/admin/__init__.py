from django.urls import path

from freight.admin import comparison, contracts, diesel  # noqa: F401 - registers its ModelAdmin.
from freight.admin.lanes import LaneAdmin
from rating.admin.tables.model_admin import register_tables
from rating.kinds import KINDS

_lanes, *_other_tables = KINDS["freight"].rate_tables
register_tables(_lanes, using=LaneAdmin)
register_tables(*_other_tables)

urlpatterns = [
    path("compare/", comparison.compare, name="freight-compare"),
    path("versions/<int:pk>/customers/", contracts.contract, name="freight-contract"),
]
