from django.urls import path

from loyalty.admin import corrections, frame, imports, liability, members
from loyalty.models import Entry, Member
from loyalty.terms import terms_of
from rating.access.roles import HISTORY
from rating.admin.shell.navigation import Link, Pages
from rating.admin.shell.subjects import ABOUT_BOOK, ABOUT_VERSION, about_row, about_some_books
from rating.admin.tables.model_admin import register_tables
from rating.kinds import KINDS

register_tables(*KINDS["loyalty"].rate_tables)

_ABOUT_MEMBER = about_row(Member)
_ABOUT_PROGRAMMES = about_some_books("loyalty")
urlpatterns = [
    path(
        "members/", frame.choose_programme, {"tab": "loyalty-members", **_ABOUT_PROGRAMMES}, name="loyalty-all-members"
    ),
    path(
        "liability/",
        frame.choose_programme,
        {"tab": "loyalty-liability", **_ABOUT_PROGRAMMES},
        name="loyalty-all-liability",
    ),
    path("members/<int:pk>/", members.member_page, _ABOUT_MEMBER, name="loyalty-member"),
    path("members/<int:pk>/statement/", members.export_statement, _ABOUT_MEMBER, name="loyalty-statement"),
    path("members/<int:pk>/adjust/", corrections.adjust_points, _ABOUT_MEMBER, name="loyalty-adjust"),
    path("members/<int:pk>/tier/", corrections.assign_tier, _ABOUT_MEMBER, name="loyalty-assign"),
    path("adjustments/<int:pk>/undo/", corrections.undo_adjustment, about_row(Entry), name="loyalty-undo"),
    path("versions/<int:pk>/terms/", frame.terms_page, ABOUT_VERSION, name="loyalty-terms"),
    path("programmes/<int:pk>/members/export/", members.export_balances, ABOUT_BOOK, name="loyalty-balances-export"),
    path("programmes/<int:pk>/members/", members.member_list, ABOUT_BOOK, name="loyalty-members"),
    path("programmes/<int:pk>/liability/", liability.liability_page, ABOUT_BOOK, name="loyalty-liability"),
    path(
        "programmes/<int:pk>/liability/export/", liability.export_liability, ABOUT_BOOK, name="loyalty-liability-export"
    ),
    path("programmes/<int:pk>/close/", liability.close, ABOUT_BOOK, name="loyalty-close"),
    path("programmes/<int:pk>/balances/", imports.import_balances, ABOUT_BOOK, name="loyalty-balances"),
    path("programmes/<int:pk>/orders/", imports.post_orders, ABOUT_BOOK, name="loyalty-orders"),
]


PAGES = Pages(
    icon="loyalty",
    menu=(
        Link("Members", "loyalty-all-members", "badge", HISTORY),
        Link("Liability", "loyalty-all-liability", "account_balance", HISTORY),
    ),
    book_links=(
        Link("Members", "loyalty-members", permission=HISTORY),
        Link("Liability", "loyalty-liability", permission=HISTORY),
    ),
    version_links=(Link("Terms", "loyalty-terms"),),
    terms=terms_of,
)
