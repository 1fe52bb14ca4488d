"""RATEBOOK_OIDC_ROLES: which of the provider's groups gives which roles."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.conf import settings
from django.core.checks import Error

from rating.access.grants import read_limit
from rating.core.problems import InvalidRequest

SUPERUSER = "superuser"


class MappedRole(NamedTuple):
    group: str
    role: str
    limit: str | None


def mapped_roles() -> Iterator[MappedRole]:
    for entry in filter(None, map(str.strip, settings.RATEBOOK_OIDC_ROLES.split(";"))):
        # From the right, as a directory's name for a group has commas and equals signs of its own.
        group, _, roles = map(str.strip, entry.rpartition("="))
        for text in roles.split(","):
            role, colon, limit = map(str.strip, text.partition(":"))
            if not (group and role):
                raise InvalidRequest(f"'{entry}' is not GROUP=ROLE, GROUP=ROLE:KIND or GROUP=ROLE:KIND/CODE.")
            if colon and role == SUPERUSER:
                raise InvalidRequest(f"'{entry}' limits a superuser, who may always do everything.")
            yield MappedRole(group, role, read_limit(limit) if colon else None)


def check_role_map(**_options: Any) -> list[Error]:
    try:
        list(mapped_roles())
    except InvalidRequest as problem:
        return [Error(problem.detail, obj="RATEBOOK_OIDC_ROLES", id="rating.E020")]
    return []
