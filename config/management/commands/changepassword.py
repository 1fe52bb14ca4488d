from getpass import getuser
from typing import Any

from django.contrib.auth.management.commands import changepassword

from rating.access.users import AccessAction
from rating.audit.log import log_change
from rating.core.callers import COMMAND_LINE


class Command(changepassword.Command):
    """This is Django's command, extended to write an entry in the change log."""

    def handle(self, *args: Any, **options: Any) -> str | None:
        said = super().handle(*args, **options)
        log_change(COMMAND_LINE, AccessAction.PASSWORD_SET, subject=options["username"] or getuser())
        return said
