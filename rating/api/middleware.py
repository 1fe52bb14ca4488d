from collections.abc import Callable
from functools import lru_cache

from django.http import HttpRequest, HttpResponseBase
from django.urls import Resolver404, resolve

from rating.api.errors import API_ROOT, as_problem, problem_response
from rating.core.problems import NotFound

_resolve = lru_cache(maxsize=256)(resolve)


def api_shortcut(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """Calls the API's views directly. They take keys, so sessions, CSRF and messages would only cost time."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith(API_ROOT):
            return get_response(request)
        try:
            request.get_host()  # Refuses a host that is not allowed.
            match = _resolve(request.path_info)
            response: HttpResponseBase = match.func(request, **match.kwargs)
            if render := getattr(response, "render", None):
                render()
        except Resolver404:
            hint = "" if request.path_info.endswith("/") else " Paths end in a slash."
            response = problem_response(NotFound(f"There is no such path.{hint}"))
        except Exception as error:
            response = problem_response(as_problem(error))
        return response

    return middleware
