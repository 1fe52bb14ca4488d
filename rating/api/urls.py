"""The paths under /api/v1/. A kind adds its own as `urlpatterns` in its module `api`."""

from importlib import import_module

from django.urls import URLResolver, include, path

from rating.api import books, calculations, follow_ups, quotes
from rating.kinds import KINDS, AnyKind


def _paths_of(kind: AnyKind) -> URLResolver:
    shared = [
        path("quotes/", quotes.QuoteView.as_view(kind=kind)),
        path("quotes/batch/", quotes.BatchView.as_view(kind=kind)),
        path("books/", books.BooksView.as_view(kind=kind)),
        path("books/<slug:code>/", books.BookView.as_view(kind=kind)),
        path("books/<slug:code>/import/", books.ImportView.as_view(kind=kind)),
        *(path(each.path, follow_ups.view_of(kind, each)) for each in kind.follow_ups),
    ]
    return path(f"{kind.name}/", include([*shared, *import_module(f"{kind.app.name}.api").urlpatterns]))


urlpatterns = [
    *map(_paths_of, KINDS.values()),
    path("calculations/", calculations.CalculationsView.as_view()),
    path("calculations/<uuid:pk>/", calculations.CalculationView.as_view()),
    path("calculations/<uuid:pk>/replay/", calculations.ReplayView.as_view()),
]
