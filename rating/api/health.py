from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse

from rating.api.base import reply
from rating.api.errors import problem_response
from rating.core.problems import Unavailable
from rating.db.reconnect import first_read


def health(request: HttpRequest) -> HttpResponse:
    try:
        first_read("SELECT token FROM rating_stamp", [])
    except (DatabaseError, InterfaceError):
        return problem_response(Unavailable("The database cannot be reached."))
    return reply({"status": "ok"})
