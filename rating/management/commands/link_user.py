from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser

from rating.core.callers import COMMAND_LINE
from rating.sign_on.accounts import link
from rating.sign_on.models import LONGEST_SUBJECT


class Command(BaseCommand):
    help = "Lets an existing user log in by single sign-on, in place of their password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="The user's name in Ratebook.")
        parser.add_argument("subject", help="The provider's `sub` claim for that person.")

    def handle(self, *, name: str, subject: str, **options: Any) -> None:
        if not settings.RATEBOOK_OIDC_ISSUER:
            raise CommandError("Set RATEBOOK_OIDC_ISSUER first.")
        if not 0 < len(subject) <= LONGEST_SUBJECT:
            raise CommandError(f"A subject has 1 to {LONGEST_SUBJECT} characters.")
        user = User.objects.filter(username=name).first()
        if not user:
            raise CommandError(f"There is no user '{name}'.")
        if former := link(COMMAND_LINE, user, subject):
            self.stdout.write(f"Deactivated {former}, the account that this subject had until now.")
        self.stdout.write(f"{user} now signs on as {subject} at {settings.RATEBOOK_OIDC_ISSUER}.")
