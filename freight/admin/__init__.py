from django.urls import path

from freight.admin import comparison, contracts, diesel  # noqa: F401 - registers its ModelAdmin.
from freight.admin.lanes import LaneAdmin
from freight.services.diesel import FreightAction
from rating.admin.shell.navigation import Link, Pages
from rating.admin.shell.subjects import ABOUT_VERSION, about_some_books
from rating.admin.tables.model_admin import register_tables
from rating.kinds import KINDS

_lanes, *_other_tables = KINDS["freight"].rate_tables
register_tables(_lanes, using=LaneAdmin)
register_tables(*_other_tables)

urlpatterns = [
    path("compare/", comparison.compare, about_some_books("freight"), name="freight-compare"),
    path("versions/<int:pk>/customers/", contracts.contract, ABOUT_VERSION, name="freight-contract"),
]


PAGES = Pages(
    icon="local_shipping",
    menu=(
        Link("Compare carriers", "freight-compare", "compare_arrows"),
        Link("Diesel prices", "admin:freight_dieselprice_changelist", "local_gas_station"),
    ),
    version_links=(Link("Customers", "freight-contract"),),
    shared_actions=(FreightAction.DIESEL_CHANGED,),
)
