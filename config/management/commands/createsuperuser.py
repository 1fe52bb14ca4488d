from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.contrib.auth.models import User

from rating.access.users import access_facts, log_access
from rating.core.callers import COMMAND_LINE


class Command(createsuperuser.Command):
    """This is Django's command, extended to write an entry in the change log."""

    def handle(self, *args: Any, **options: Any) -> None:
        superusers = User.objects.filter(is_superuser=True)
        earlier = set(superusers.all())
        super().handle(*args, **options)
        for user in set(superusers.all()) - earlier:
            log_access(COMMAND_LINE, user, None, access_facts(user))
