from typing import Any

from django.apps import AppConfig
from django.core import checks
from django.db.models.signals import post_migrate, post_save, pre_migrate


class RatingConfig(AppConfig):
    name = "rating"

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
