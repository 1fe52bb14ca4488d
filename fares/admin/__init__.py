from django.urls import path

from fares.admin.after_sale import after_sale
from fares.admin.calendar import price_calendar
from fares.admin.matrix import fare_matrix
from fares.admin.panels import ADMINS
from fares.kind import Fares
from rating.admin.shell.navigation import Link, Pages
from rating.admin.shell.subjects import ABOUT_CALCULATION, ABOUT_VERSION
from rating.admin.tables.model_admin import TableAdmin, register_tables

for table in Fares.rate_tables:
    register_tables(table, using=ADMINS.get(table.slug, TableAdmin))

urlpatterns = [
    path("versions/<int:pk>/calendar/", price_calendar, ABOUT_VERSION, name="fares-calendar"),
    path("versions/<int:pk>/matrix/", fare_matrix, ABOUT_VERSION, name="fares-matrix"),
    path("calculations/<uuid:pk>/after-sale/", after_sale, ABOUT_CALCULATION, name="fares-after-sale"),
]


_AFTER_SALE = (Link("Refund or change", "fares-after-sale"),)
PAGES = Pages(
    icon="flight",
    version_links=(Link("Matrix", "fares-matrix"), Link("Price calendar", "fares-calendar")),
    calculation_links={None: _AFTER_SALE, "change": _AFTER_SALE},
)
