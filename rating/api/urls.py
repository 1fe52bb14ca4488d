"""The paths under /api/v1/. A kind adds its own as `urlpatterns` in its module `api`."""

from importlib import import_module

from django.urls import URLPattern, URLResolver, include, path

from rating.api import books, calculations, drafts, quotes, versions
from rating.kinds import KINDS, AnyKind


def _paths_of(kind: AnyKind) -> URLResolver:
    content = [
        path("rows/<slug:table>/", versions.RowsView.as_view(kind=kind)),
        path("export/", versions.ExportView.as_view(kind=kind)),
    ]
    draft = [
        path("", drafts.DraftView.as_view(kind=kind)),
        path("difference/", drafts.DifferenceView.as_view(kind=kind)),
        path("submit/", drafts.SubmitView.as_view(kind=kind)),
        path("publish/", drafts.PublishView.as_view(kind=kind)),
        path("discard/", drafts.DiscardView.as_view(kind=kind)),
    ]
    shared: list[URLPattern | URLResolver] = [
        path("quotes/", quotes.QuoteView.as_view(kind=kind)),
        path("quotes/batch/", quotes.BatchView.as_view(kind=kind)),
        path("books/", books.BooksView.as_view(kind=kind)),
        path("books/<slug:code>/", books.BookView.as_view(kind=kind)),
        path("books/<slug:code>/import/", books.ImportView.as_view(kind=kind)),
        path("books/<slug:code>/versions/<int:number>/", versions.VersionView.as_view(kind=kind)),
        path("books/<slug:code>/versions/<int:number>/", include(content)),
        path("books/<slug:code>/drafts/", drafts.DraftsView.as_view(kind=kind)),
        path("books/<slug:code>/drafts/<int:draft>/", include([*draft, *content])),
        *(path(each.path, quotes.view_of(kind, each)) for each in kind.follow_ups),
    ]
    return path(f"{kind.name}/", include([*shared, *import_module(f"{kind.app.name}.api").urlpatterns]))


urlpatterns = [
    *map(_paths_of, KINDS.values()),
    path("calculations/", calculations.CalculationsView.as_view()),
    path("calculations/<uuid:pk>/", calculations.CalculationView.as_view()),
    path("calculations/<uuid:pk>/replay/", calculations.ReplayView.as_view()),
]
