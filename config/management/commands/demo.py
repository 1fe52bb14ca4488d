import json
import os
import shlex
from random import Random
from secrets import token_urlsafe
from typing import Any

from axes.utils import reset
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.base import CommandError, CommandParser
from django.db import connection
from django.utils import timezone

from config.management.commands.serve import free_address
from rating import demo
from rating.access.keys import issue_key, update_key
from rating.access.models import ApiKey
from rating.audit.models import Change
from rating.books.models import Book
from rating.core.callers import COMMAND_LINE, Scope
from rating.imports.examples import DEMO_CODE, Examples
from rating.kinds import KINDS
from rating.management.base import RatebookCommand

_KEY_NAME = "demo"


class Command(RatebookCommand):
    help = "Set up example books, history and users in a folder of their own, and serve them."
    needs_migrations = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def run(self, **options: Any) -> None:
        free_address("127.0.0.1", options["port"])
        self._refuse_real_data()
        self.stdout.write(f"Setting up the demo in {connection.settings_dict['NAME']}")
        call_command("migrate", verbosity=0, skip_checks=True)
        now = timezone.now()
        password = token_urlsafe(9).replace("-", "x")
        demo.set_up_users(password)
        reset()
        demo.set_up_books(now)
        url = f"http://127.0.0.1:{options['port']}"
        key = self._new_key()
        request = {"book": DEMO_CODE, **KINDS["freight"].part(Examples).request(Random(1), now.date())}
        self.stdout.write(
            f"\nAdmin:   {url}/admin/\n"
            f"Login:   admin / {password}\n"
            f"         The same password logs in {', '.join(demo.USERS[1:])}.\n"
            f"API:     {url}/api/v1/docs/\n"
            f"API key: {key}\n\n"
            f"curl {url}/api/v1/freight/quotes/ -H 'Authorization: Bearer {key}' "
            f"-H 'Content-Type: application/json' -d {shlex.quote(json.dumps(request, default=str))}\n\n"
        )
        self.stdout.flush()
        call_command("serve", port=options["port"])

    def _refuse_real_data(self) -> None:
        """The demo resets passwords and stores made-up history, neither of which belongs beside real work."""
        tables = connection.introspection.table_names()
        is_the_demos = User._meta.db_table in tables and User.objects.filter(last_name=demo.USER_MARK).exists()
        if found := self._real_data(tables, is_the_demos):
            advice = "Unset DATABASE_URL" if os.environ.get("DATABASE_URL") else "Set RATEBOOK_HOME to another folder"
            raise CommandError(f"This database holds {found}, so the demo leaves it alone. {advice}.")

    def _real_data(self, tables: list[str], is_the_demos: bool) -> str:
        if Book._meta.db_table in tables:
            books = Book.objects.filter(is_example=False).values_list("kind", "code")[:5]
            if real := ", ".join(map("/".join, books)):
                return f"real books ({real})"
        is_named = bool(os.environ.get("DATABASE_URL"))
        if User._meta.db_table in tables:
            others = User.objects.exclude(last_name=demo.USER_MARK)
            # Someone who tries the demo may add users to it.
            if (others.filter(username__in=demo.USERS) if is_the_demos and not is_named else others).exists():
                return "users of its own"
        if is_the_demos:
            return ""
        if tables and is_named:
            return "tables that the demo did not make"
        # Keys and diesel prices, like all else that people enter, leave a mark in the change log.
        return "data of its own" if Change._meta.db_table in tables and Change.objects.exists() else ""

    def _new_key(self) -> str:
        for earlier in ApiKey.objects.filter(name=_KEY_NAME, revoked=False):
            earlier.revoked = True
            update_key(earlier, COMMAND_LINE)
        return issue_key(ApiKey(name=_KEY_NAME, scopes=list(Scope)), COMMAND_LINE)
