from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from rating.access.grants import read_limit
from rating.access.keys import issue_key
from rating.access.models import ApiKey
from rating.core.callers import COMMAND_LINE, Scope
from rating.core.times import end_of, parse_when
from rating.management.base import RatebookCommand


class Command(RatebookCommand):
    help = "Create an API key and print it, once, as the last line."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="who or what will use it")
        parser.add_argument("--scope", action="append", choices=[scope.value for scope in Scope], help="default: quote")
        parser.add_argument("--book", action="append", default=[], metavar="KIND/CODE", help="limit it to this book")
        parser.add_argument("--customer", action="append", default=[], help="limit it to this freight customer")
        parser.add_argument("--expires", metavar="WHEN", help="its last day or moment")
        parser.add_argument("--rate-limit", type=int, metavar="N", help="requests a minute")

    def run(self, **options: Any) -> None:
        name = options["name"].strip()
        expires = options["expires"]
        limit = options["rate_limit"]
        if not 1 <= len(name) <= 50:
            raise CommandError("A key's name has 1 to 50 characters.")
        if limit is not None and not 1 <= limit <= 10**9:
            raise CommandError("--rate-limit must be from 1 to 1,000,000,000.")
        key = ApiKey(
            name=name,
            scopes=sorted(set(options["scope"] or [Scope.QUOTE.value])),
            books=[read_limit(book, may_be_kind=False) for book in options["book"]],
            customers=options["customer"],
            expiry_date=end_of(parse_when(expires, "expires"), timezone.get_default_timezone()) if expires else None,
            requests_per_minute=limit,
        )
        secret = issue_key(key, COMMAND_LINE)
        self.stdout.write(f"Created a key for {name} with the scopes {', '.join(key.scopes)}. It is shown only now:")
        self.stdout.write(secret)
