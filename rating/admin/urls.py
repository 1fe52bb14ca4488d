"""The admin's own pages. A kind adds its own as `urlpatterns` in its module `admin`, served under /admin/KIND/."""

from importlib import import_module

from django.urls import URLResolver, include, path

from rating.admin import home
from rating.admin.audit import history
from rating.admin.news import webhooks
from rating.admin.runs import bills, files, offers
from rating.admin.runs import pages as run_pages
from rating.admin.shell import pages
from rating.admin.shell.subjects import (
    ABOUT_BOOK,
    ABOUT_CALCULATION,
    ABOUT_SOME_BOOKS,
    ABOUT_VERSION,
    about_some_books,
    about_whole_kind,
)
from rating.admin.tables import settings
from rating.admin.versions import books, differences, impact, merge, review, try_it
from rating.kinds import KINDS, AnyKind


def _paths_of(kind: AnyKind) -> URLResolver:
    shared = [
        path("", books.book_list, {"kind": kind, **about_some_books(kind.name)}, name=f"{kind.name}-books"),
        path("new/", books.new_book, {"kind": kind, **about_whole_kind(kind.name)}, name=f"{kind.name}-new"),
    ]
    return path(
        f"{kind.name}/", include([*shared, *getattr(import_module(f"{kind.app.name}.admin"), "urlpatterns", ())])
    )


_book = [
    path("", books.book_page, name="book"),
    path("draft/", books.start_draft, name="start-draft"),
    path("rename/", books.rename, name="rename"),
    path("retire/", books.retire, name="retire"),
    path("approval/", books.set_approval, name="approval"),
    path("rate/", files.rate_file, name="rate-file"),
]
_version = [
    path("", books.open_version, name="version"),
    path("settings/", settings.settings_page, name="settings"),
    path("try/", try_it.try_it, name="try"),
    path("compare/", differences.compare, name="compare"),
    path("review/", review.review_page, name="review"),
    path("plan/", review.plan, name="plan"),
    path("submit/", review.submit, name="submit"),
    path("approve/", review.approve, name="approve"),
    path("send-back/", review.send_back, name="send-back"),
    path("publish/", review.publish, name="publish"),
    path("discard/", review.discard, name="discard"),
    path("merge/<int:other>/", merge.merge, name="merge"),
    path("impact/", impact.start_impact, name="impact"),
    path("impact/file/", impact.impact_of_file, name="impact-file"),
    path("impact/<uuid:calculation>/", impact.both_breakdowns, name="both-breakdowns"),
    path("go-back/", books.go_back, name="go-back"),
    path("use-again/", books.use_again, name="use-again"),
    path("draft/", books.another_draft, name="another-draft"),
    path("withdraw/", books.withdraw, name="withdraw"),
]
_run = [
    path("", run_pages.run_page, name="run"),
    path("upload/", run_pages.go_on, name="run-go-on"),
    path("progress/", run_pages.run_progress, name="run-progress"),
    path("output/", run_pages.run_output, name="run-output"),
    path("bills/", bills.outcome_page, name="bills-outcome"),
    path("claims/", bills.claims, name="claims"),
    path("claims/<int:row>/", bills.claims, name="claim"),
    path("offers/", offers.comparison_page, name="offers-outcome"),
    path("impact/", impact.impact_page, name="impact-outcome"),
]
urlpatterns = [
    path("", home.home, ABOUT_SOME_BOOKS, name="home"),
    path("unsent/", pages.unsent_form, name="unsent-form"),
    *map(_paths_of, KINDS.values()),
    path("books/<int:pk>/", include(_book), ABOUT_BOOK),
    path("versions/<int:pk>/", include(_version), ABOUT_VERSION),
    path("calculations/", history.history, ABOUT_SOME_BOOKS, name="history"),
    path("calculations/export/", history.export_history, ABOUT_SOME_BOOKS, name="export-history"),
    path("calculations/<uuid:pk>/", history.invoice, ABOUT_CALCULATION, name="calculation"),
    path(
        "calculations/<uuid:pk>/download/", history.download_calculation, ABOUT_CALCULATION, name="download-calculation"
    ),
    path("seals/", history.seals, name="seals"),
    path("deliveries/<int:pk>/resend/", webhooks.resend_one, name="resend"),
    path("bills/", bills.check_bills, ABOUT_SOME_BOOKS, name="bills"),
    path("bills/example/", bills.check_example, ABOUT_SOME_BOOKS, name="bills-example"),
    path("offers/", offers.compare_offers, ABOUT_SOME_BOOKS, name="offers"),
    path("offers/example/", offers.compare_example, ABOUT_SOME_BOOKS, name="offers-example"),
    path("jobs/", run_pages.run_list, name="runs"),
    path("jobs/<uuid:pk>/", include(_run), ABOUT_SOME_BOOKS),
]
