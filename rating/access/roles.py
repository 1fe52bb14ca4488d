"""The permissions that the admin checks, and the groups that come ready to assign."""

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission

VIEW = "rating.view_book"
EDIT = "rating.change_book"
PUBLISH = "rating.publish_book"
GOVERN = "rating.govern_book"
HISTORY = "rating.view_calculation"
CHANGE_LOG = "rating.view_change"
SUPERUSER = "rating.superuser"  # No such permission exists, so it cannot be given to anyone else.
BY_BOOK = frozenset({VIEW, EDIT, PUBLISH, GOVERN, HISTORY, CHANGE_LOG})  # No other can be limited to some books.

ROLES = {
    "viewer": (VIEW,),
    "editor": (VIEW, HISTORY, EDIT),
    "publisher": (VIEW, HISTORY, EDIT, PUBLISH),
    "auditor": (VIEW, HISTORY, CHANGE_LOG),
}


def create_roles() -> None:
    """A group that exists is left as its administrators have set it."""
    create_permissions(apps.get_app_config("rating"), verbosity=0)
    for name, permissions in ROLES.items():
        group, created = Group.objects.get_or_create(name=name)
        if created:
            codenames = [permission.removeprefix("rating.") for permission in permissions]
            group.permissions.set(Permission.objects.filter(content_type__app_label="rating", codename__in=codenames))
