"""The account of someone whom the provider has vouched for."""

import logging
import re
from contextlib import suppress
from itertools import chain, count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import IntegrityError, transaction

from rating.access.grants import set_roles
from rating.access.users import access_facts, log_access
from rating.core.callers import Caller
from rating.core.problems import Forbidden
from rating.sign_on.models import Identity
from rating.sign_on.provider import SignedOnPerson
from rating.sign_on.role_map import SUPERUSER, MappedRole, mapped_roles

PROVIDER = Caller(name="single sign-on")
_RETRIES = 3
_log = logging.getLogger("ratebook.sign_on")


def admit(person: SignedOnPerson) -> User:
    """Returns the person's user, with the roles that their groups now give.

    If the groups give no role, the user loses all roles and is refused.
    """
    roles = _roles_of(person)
    user = _synchronise_with_retries(person, roles)
    if user is None or not roles:
        _log.warning("Subject %s has no role. Their groups are %s.", person.subject, sorted(person.groups))
        raise Forbidden("None of your groups gives a role in Ratebook. Ask whoever manages access to add you to one.")
    if not (user.is_active and user.is_staff):
        raise Forbidden("Your account in Ratebook has been deactivated. A superuser can activate it again.")
    return user


def _roles_of(person: SignedOnPerson) -> list[MappedRole]:
    mapped = [role for role in mapped_roles() if role.group in person.groups]
    known = {SUPERUSER, *Group.objects.values_list("name", flat=True)}
    for name in {role.role for role in mapped} - known:
        _log.error("RATEBOOK_OIDC_ROLES names the role '%s', which does not exist.", name)
    return [role for role in mapped if role.role in known]


def _user_of(subject: str) -> User | None:
    found = User.objects.filter(identity__issuer=settings.RATEBOOK_OIDC_ISSUER, identity__subject=subject)
    return found.select_for_update().first()


def _facts(user: User) -> dict[str, Any]:
    return access_facts(user) | {"signs on as": str(Identity.objects.filter(user=user).first() or "nobody")}


def _synchronise_with_retries(person: SignedOnPerson, roles: list[MappedRole]) -> User | None:
    for _ in range(_RETRIES):
        with suppress(IntegrityError):  # Another first sign-on has just taken the subject or the name.
            return _synchronise(person, roles)
    return _synchronise(person, roles)


@transaction.atomic
def _synchronise(person: SignedOnPerson, roles: list[MappedRole]) -> User | None:
    if user := _user_of(person.subject):
        before = _facts(user)
    elif roles:
        before = None
        user = User.objects.create_user(_free_name(person.name), is_staff=True)
        Identity.objects.create(user=user, issuer=settings.RATEBOOK_OIDC_ISSUER, subject=person.subject)
    else:
        return None
    for field, value in person.details.items():
        setattr(user, field, value)
    user.is_superuser = any(role.role == SUPERUSER for role in roles)
    if not roles:
        user.set_unusable_password()  # Changing the password hash ends their other sessions.
    user.save()
    user.user_permissions.clear()
    set_roles(user, [(Group.objects.get(name=role), limit) for _, role, limit in roles if role != SUPERUSER])
    log_access(PROVIDER, user, before, _facts(user))
    return user


def _free_name(wish: str) -> str:
    """Finds an unused user name. It has no spaces or colons, so that history cannot mistake it for a key's."""
    stem = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(wish))[:90].strip("-") or "user"
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if not User.objects.filter(username__iexact=name).exists())


@transaction.atomic
def link(by: Caller, user: User, subject: str) -> User | None:
    """Lets the subject sign on as an existing user. Returns the account that it had before, which is deactivated."""
    former = _user_of(subject)
    if former == user:
        return None
    if former:
        before = _facts(former)
        former.is_active = False
        former.save(update_fields=["is_active"])
        Identity.objects.filter(user=former).delete()
        log_access(by, former, before, _facts(former))
    before = _facts(user)
    Identity.objects.update_or_create(user=user, defaults={"issuer": settings.RATEBOOK_OIDC_ISSUER, "subject": subject})
    user.set_unusable_password()
    user.save(update_fields=["password"])
    log_access(by, user, before, _facts(user))
    return former
