from datetime import date
from functools import partial
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from rating.core.callers import COMMAND_LINE
from rating.core.problems import InvalidRequest
from rating.core.times import parse_when
from rating.kinds import KINDS
from rating.management.files import FileCommand
from rating.pricing.pricer import When
from rating.runs.pipeline import write_report
from rating.runs.reports.offers import OffersReport, find_offers


class Command(FileCommand):
    help = "Rate a sheet of requests with several books, and store nothing. Exits 1 if any request cannot be read."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kind", choices=list(KINDS))
        self.add_file_arguments(parser)
        parser.add_argument(
            "--against",
            action="extend",
            nargs="+",
            required=True,
            metavar="WHICH",
            help="CODE for the version in force on each request's date, CODE/NUMBER or CODE/draft-N",
        )
        parser.add_argument("--on", metavar="DAY", help="rate each request as if it were made on this day")

    def run(self, **options: Any) -> None:
        on = parse_when(options["on"], "--on") if options["on"] else None
        if on and type(on) is not date:
            raise InvalidRequest.of("--on", "Give a day, without a time.")
        offers = find_offers(
            KINDS[options["kind"]], options["against"], on or When.AS_MADE, timezone.now(), COMMAND_LINE
        )
        report = OffersReport(offers, COMMAND_LINE)
        self.show(self.answer_sheet("Compare offers", report.book, options, partial(write_report, report)), options)
