"""Who may do what, as the change log records it."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import Group, User

from rating.access.grants import roles_in_words
from rating.audit.actions import LoggedAction
from rating.audit.log import log_change
from rating.core.callers import Caller


class AccessAction(LoggedAction):
    USER_ADDED = "added user", "Added the user"
    USER_CHANGED = "changed user", "Changed the user"
    USER_REMOVED = "removed user", "Removed the user"
    PASSWORD_SET = "set password", "Set the password of"
    UNLOCKED = "unlocked user", "Lifted the lock on"
    ROLE_ADDED = "added role", "Added the role"
    ROLE_CHANGED = "changed role", "Changed the role"
    ROLE_REMOVED = "removed role", "Removed the role"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names)) or "none"


def access_facts(holder: User | Group) -> dict[str, Any]:
    """Describes a user's or a role's access as it is stored, whatever a form has done to the instance."""
    if isinstance(holder, Group):
        role = Group.objects.get(pk=holder.pk)
        return {"name": role.name, "permissions": _listed(role.permissions.values_list("name", flat=True))}
    user = User.objects.get(pk=holder.pk)
    return {
        "name": user.username,
        "roles": _listed(roles_in_words(user)),
        "permissions": _listed(user.user_permissions.values_list("name", flat=True)),
        "superuser": "yes" if user.is_superuser else "no",
        "may log in": "yes" if user.is_active and user.is_staff else "no",
    }


def log_access(by: Caller, holder: User | Group, before: dict[str, Any] | None, after: dict[str, Any] | None) -> None:
    """Logs a change of a user or a role. `before` is None if it was added, and `after` if it was removed."""
    added, changed, removed = (
        (AccessAction.ROLE_ADDED, AccessAction.ROLE_CHANGED, AccessAction.ROLE_REMOVED)
        if isinstance(holder, Group)
        else (AccessAction.USER_ADDED, AccessAction.USER_CHANGED, AccessAction.USER_REMOVED)
    )
    if before != after:
        action = changed
        if not after:
            action = removed
        elif not before:
            action = added
        log_change(by, action, subject=str(holder), before=before, after=after)


def leaves_no_superuser(leaving: Iterable[User]) -> bool:
    """Tells whether they are the last superusers. Call it in their transaction, as two may demote each other."""
    superusers = User.objects.filter(is_superuser=True, is_active=True, is_staff=True).order_by("pk")
    present = set(superusers.select_for_update())
    return bool(present) and present <= set(leaving)
