from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse

from rating.api.base import reply
from rating.api.errors import problem_response
from rating.books.timeline import current_stamp
from rating.problems import Unavailable


def health(request: HttpRequest) -> HttpResponse:
    try:
        current_stamp()
    except (DatabaseError, InterfaceError):
        return problem_response(Unavailable("The database cannot be reached."))
    return reply({"status": "ok"})
