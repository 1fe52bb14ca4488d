from collections.abc import Sequence
from typing import Any

from django.apps import AppConfig
from django.contrib.admin import autodiscover
from django.contrib.admin.apps import SimpleAdminConfig
from django.contrib.admin.checks import check_admin_app, check_dependencies
from django.core import checks
from django.db.models.signals import post_migrate, post_save, pre_migrate


class LateAdminConfig(SimpleAdminConfig):
    """The admin's modules are a third of a command's start, so only the URLs and the system checks import them."""

    def ready(self) -> None:
        checks.register(check_dependencies, checks.Tags.admin)
        checks.register(_check_admin, checks.Tags.admin)


def _check_admin(**options: Any) -> Sequence[checks.CheckMessage]:
    autodiscover()
    return check_admin_app(**options)


class RatingConfig(AppConfig):
    name, default = "rating", True

    def ready(self) -> None:
        from rating.checks import check_declarations
        from rating.news.versions import follow_change_log
        from rating.sign_on.role_map import check_role_map

        checks.register(check_declarations)
        checks.register(check_role_map)
        post_save.connect(follow_change_log, sender="rating.Change")
        pre_migrate.connect(_before_migrating, sender=self)
        post_migrate.connect(_after_migrating, sender=self)


def _before_migrating(plan: Any = (), **_signal: Any) -> None:
    from rating.db.guards import drop_guards

    if plan:
        drop_guards()


def _after_migrating(**_signal: Any) -> None:
    from django.db import connection

    from rating.access.roles import create_roles
    from rating.db.guards import create_guards, missing_guards

    if {"rating_book", "auth_group"} <= set(connection.introspection.table_names()):
        create_roles()
        if missing_guards():
            create_guards()
