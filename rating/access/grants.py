"""The one rule of who may do what with which book.

A user's groups hold for everything, and a Grant gives a group for a kind or a book. Django's `has_perm` knows only the
first, so code that asks it and not this module refuses a limited user.
"""

from collections import defaultdict
from collections.abc import Iterable

from django.contrib.auth.models import AnonymousUser, Group, User
from django.db.models import QuerySet

from rating.access.models import Grant
from rating.access.roles import BY_BOOK, EDIT, VIEW
from rating.books.models import Book
from rating.core.callers import EVERYTHING, BookSet, Caller
from rating.core.problems import InvalidRequest
from rating.kinds import KINDS

Person = User | AnonymousUser


def books_allowed(user: Person, permission: str) -> BookSet:
    if user.has_perm(permission):
        return EVERYTHING
    return BookSet.of(_granted(user).get(permission, ()) if user.is_active and permission in BY_BOOK else ())


def _granted(user: Person) -> dict[str, set[str]]:
    """Reads the user's grants once for each request, and keeps them on the user as Django keeps permissions."""
    if "granted" not in vars(user):
        granted = defaultdict(set)
        permission = "role__permissions__content_type__app_label", "role__permissions__codename"
        for app, codename, limit in Grant.objects.filter(user=user.pk).values_list(*permission, "limit"):
            granted[f"{app}.{codename}"].add(limit)
        user.granted = granted  # type: ignore[union-attr]
    return user.granted  # type: ignore[union-attr,no-any-return]


def may(user: Person, permission: str, book: Book) -> bool:
    return books_allowed(user, permission).covers(book.kind, book.code)


def books_for(user: Person, permission: str) -> QuerySet[Book]:
    return Book.objects.within(books_allowed(user, permission))


def caller_for(user: Person, permission: str | None = None) -> Caller:
    """Returns a caller limited to the books with that permission or, without one, to those the user may read."""
    allowed = books_allowed(user, permission) if permission else books_allowed(user, VIEW) | books_allowed(user, EDIT)
    return Caller.of_user(user, allowed)


def read_limit(text: str, *, may_be_kind: bool = True) -> str:
    """Reads a role's limit. That is a whole kind, or a book as KIND/CODE, which need not exist yet."""
    limit = text.strip().lower()
    kind, slash, code = limit.partition("/")
    is_whole = bool(code) or (may_be_kind and not slash)
    if kind not in KINDS or not is_whole or "/" in code or len(code) > 60:
        forms = "KIND or KIND/CODE" if may_be_kind else "KIND/CODE"
        raise InvalidRequest.of("book", f"'{text}' is not {forms} with one of the kinds {', '.join(KINDS)}.")
    return limit


def set_roles(user: User, roles: Iterable[tuple[Group, str | None]]) -> None:
    """Replaces all of the user's roles. Each comes with its limit, or with None if it holds for all books."""
    wanted = set(roles)
    user.groups.set([role for role, limit in wanted if limit is None])
    Grant.objects.filter(user=user).delete()
    Grant.objects.bulk_create(Grant(user=user, role=role, limit=limit) for role, limit in wanted if limit is not None)
    for cache in ("granted", "_perm_cache", "_group_perm_cache"):
        vars(user).pop(cache, None)


def roles_in_words(user: User) -> list[str]:
    limits = defaultdict(list)
    for grant in Grant.objects.filter(user=user).select_related("role"):
        limits[grant.role.name].append(grant.limit)
    limited = (f"{role} of {' and '.join(sorted(names))}" for role, names in limits.items())
    return sorted([*(group.name for group in user.groups.all()), *limited])
