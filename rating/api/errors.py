"""Every failure of the API as application/problem+json (RFC 9457)."""

import logging
from http import HTTPStatus
from math import ceil

from django.core.exceptions import BadRequest, RequestDataTooBig, SuspiciousOperation, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from rest_framework.exceptions import APIException, MethodNotAllowed, PermissionDenied, Throttled

from rating.core.codec import encode
from rating.core.problems import Forbidden, InvalidRequest, Problem, RateLimited, TooLarge, Unauthenticated
from rating.db.outages import logged_outage

API_ROOT = "/api/v1/"
logger = logging.getLogger("ratebook")


def as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, RequestDataTooBig | TooManyFilesSent):
        return TooLarge("The form has too many files or too much text.")
    if isinstance(error, PermissionDenied):
        return Forbidden(str(error.detail))
    if isinstance(error, Throttled):
        return RateLimited(str(error.detail), retry_after=ceil(error.wait or 1))  # type: ignore[attr-defined]
    if isinstance(error, MethodNotAllowed):
        return _problem(405, "method_not_allowed", str(error.detail))
    if isinstance(error, APIException | BadRequest | SuspiciousOperation | MultiPartParserError | UnreadablePostError):
        return InvalidRequest(str(error))
    if outage := logged_outage(error):
        return outage
    logger.error("Unexpected error", exc_info=error)
    return _problem(500, "server_error", "Something went wrong on the server. Its log has the details.")


def _problem(status: int, code: str, detail: str) -> Problem:
    problem = Problem(detail)
    problem.status, problem.code = status, code
    return problem


def problem_response(problem: Problem) -> HttpResponse:
    body = {"title": HTTPStatus(problem.status).phrase, **problem.as_json()}
    response = HttpResponse(encode(body), status=problem.status, content_type="application/problem+json")
    if problem.retry_after:
        response["Retry-After"] = problem.retry_after
    if isinstance(problem, Unauthenticated):
        response["WWW-Authenticate"] = "Bearer"
    return response


def refusal_for(request: HttpRequest, problem: Problem) -> HttpResponse:
    """Answers a request that never reached a view. A browser gets plain text, as a page needs the database."""
    response = problem_response(problem)
    if not request.path_info.startswith((API_ROOT, "/healthz")):
        response.content, response["Content-Type"] = problem.detail, "text/plain; charset=utf-8"
    return response
