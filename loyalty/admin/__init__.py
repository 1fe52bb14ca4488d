from django.urls import path

from loyalty.admin import corrections, frame, imports, liability, members, terms
from rating.admin.tables.model_admin import register_tables
from rating.kinds import KINDS

register_tables(*KINDS["loyalty"].rate_tables)

urlpatterns = [
    path("members/", frame.choose_programme, {"tab": "loyalty-members"}, name="loyalty-all-members"),
    path("liability/", frame.choose_programme, {"tab": "loyalty-liability"}, name="loyalty-all-liability"),
    path("members/<int:pk>/", members.member_page, name="loyalty-member"),
    path("members/<int:pk>/statement/", members.export_statement, name="loyalty-statement"),
    path("members/<int:pk>/adjust/", corrections.adjust_points, name="loyalty-adjust"),
    path("members/<int:pk>/tier/", corrections.assign_tier, name="loyalty-assign"),
    path("adjustments/<int:pk>/undo/", corrections.undo_adjustment, name="loyalty-undo"),
    path("versions/<int:pk>/terms/", terms.terms_page, name="loyalty-terms"),
    path("programmes/<int:pk>/members/export/", members.export_balances, name="loyalty-balances-export"),
    path("programmes/<int:pk>/members/", members.member_list, name="loyalty-members"),
    path("programmes/<int:pk>/liability/", liability.liability_page, name="loyalty-liability"),
    path("programmes/<int:pk>/liability/export/", liability.export_liability, name="loyalty-liability-export"),
    path("programmes/<int:pk>/close/", liability.close, name="loyalty-close"),
    path("programmes/<int:pk>/balances/", imports.import_balances, name="loyalty-balances"),
    path("programmes/<int:pk>/orders/", imports.post_orders, name="loyalty-orders"),
]
