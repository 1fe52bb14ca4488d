from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from rating.api.bodies import before_draining, refuse_large_form
from rating.api.errors import as_problem
from rating.core.problems import TooLarge


class Refusals(MiddlewareMixin):
    """What a page cannot say itself: the CSRF check reads a whole upload first, and a page needs the database."""

    def process_request(self, request: HttpRequest) -> HttpResponseBase | None:
        try:
            refuse_large_form(request)
        except TooLarge as problem:
            return before_draining(request, HttpResponse(problem.detail, "text/plain", problem.status))
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, OperationalError | InterfaceError):
            return None
        problem = as_problem(exception)
        return HttpResponse(problem.detail, "text/plain", problem.status, headers={"Retry-After": problem.retry_after})
