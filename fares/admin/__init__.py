from django.urls import path

from fares.admin.calendar import price_calendar
from fares.admin.panels import ADMINS
from fares.kind import Fares
from rating.admin.tables.model_admin import TableAdmin, register_tables

for table in Fares.rate_tables:
    register_tables(table, using=ADMINS.get(table.slug, TableAdmin))

urlpatterns = [
    path("versions/<int:pk>/calendar/", price_calendar, name="fares-calendar"),
]
