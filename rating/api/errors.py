"""Every failure of the API as application/problem+json (RFC 9457)."""

import logging
from http import HTTPStatus
from math import ceil

from django.core.exceptions import BadRequest, RequestDataTooBig, SuspiciousOperation, TooManyFilesSent
from django.db import InterfaceError, OperationalError
from django.http import HttpResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from rest_framework.exceptions import APIException, MethodNotAllowed, PermissionDenied, Throttled

from rating.core.codec import encode
from rating.core.problems import Forbidden, InvalidRequest, Problem, RateLimited, TooLarge, Unauthenticated, Unavailable

logger = logging.getLogger("ratebook")


def as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, OperationalError | InterfaceError):
        logger.error("The database is unavailable: %s", error)
        return Unavailable("The database is unavailable, so the request was not completed. Try again shortly.")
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
    if isinstance(error, OSError):
        logger.error("The disk is unavailable: %s", error)
        return Unavailable("The server cannot write to its disk, so the request was not completed. Try again shortly.")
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
