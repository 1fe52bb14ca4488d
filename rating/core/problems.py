"""Everything that Ratebook refuses, with the stable code and HTTP status that it is refused under."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
Arguments = ParamSpec("Arguments")
RETRY_AFTER_SECONDS = 2


class Problem(Exception):
    """A refusal that a person can act on. The API, the commands and the admin each show it their own way."""

    status = 400
    code = "invalid_request"
    retry_after: int | None = None
    # The option of a command or of the API that overrides this refusal. The admin does not use it.
    option: str | None = None

    def __init__(self, detail: str, *, errors: Sequence[dict[str, Any]] = (), **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = errors
        self.extra = extra

    def as_json(self) -> dict[str, Any]:
        body = {"status": self.status, "code": self.code, "detail": self.detail, **self.extra}
        if self.option:
            body["detail"] = f"{self.detail} To go on all the same, send {self.option}=true."
        return body | {"errors": self.errors} if self.errors else body

    def particulars(self) -> list[str]:
        """What `errors` adds to `detail`, as lines for people."""
        return []


class InvalidRequest(Problem):
    @classmethod
    def of(cls, field: str, detail: str) -> "InvalidRequest":
        return cls(f"{field}: {detail}", errors=[{"field": field, "detail": detail}])


class Unauthenticated(Problem):
    status, code = 401, "unauthenticated"


class Forbidden(Problem):
    status, code = 403, "forbidden"


class NotFound(Problem):
    status, code = 404, "not_found"


class UnknownBook(NotFound):
    code = "unknown_book"


class TooSlow(Problem):
    status, code = 408, "too_slow"


class Duplicate(Problem):
    status, code = 409, "duplicate"


class IdempotencyConflict(Problem):
    status, code = 409, "idempotency_conflict"


class VersionConflict(Problem):
    status, code = 409, "version_conflict"


class TooLarge(Problem):
    status, code = 413, "too_large"


class Refusal(Problem):
    """A well-formed request that the rules cannot satisfy."""

    status = 422

    def __init__(self, code: str, detail: str, **extra: Any) -> None:
        super().__init__(detail, **extra)
        self.code = code


class RateLimited(Problem):
    status, code = 429, "rate_limited"

    def __init__(self, detail: str, *, retry_after: int) -> None:
        super().__init__(detail)
        self.retry_after = retry_after


class Unavailable(Problem):
    status, code, retry_after = 503, "unavailable", RETRY_AFTER_SECONDS


def attempt(step: Callable[Arguments, T], *args: Arguments.args, **kwargs: Arguments.kwargs) -> T | Problem:
    """What the step returns, or the Problem that it raises. For work in which one refusal does not stop the rest."""
    try:
        return step(*args, **kwargs)
    except Problem as problem:
        return problem.with_traceback(None)  # The traceback would keep alive every frame that it passed through.


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    nearest = get_close_matches(name[:100], list(known), n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
