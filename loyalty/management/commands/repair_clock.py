from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from loyalty.ledger.clock import repair_programme
from rating.books.timeline import find_book
from rating.core.names import counted
from rating.kinds import KINDS
from rating.management.base import RatebookCommand


class Command(RatebookCommand):
    help = "Correct the accounts that a server clock which ran a week or more ahead has dated wrongly."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("code", help="the programme's code")

    def run(self, **options: Any) -> None:
        corrected = repair_programme(find_book(KINDS["loyalty"], options["code"]), timezone.now())
        self.stdout.write(f"Corrected {counted(corrected, 'account')}.")
