import csv
import io

import pytest
from django.core.management import call_command

from tests.loyalty.shop import Shop


@pytest.fixture
def shop(api):
    """Not yet published."""
    return Shop(api)


@pytest.fixture
def run(tmp_path):
    """Runs a command on a file with that text. Gives its exit status, what it printed, and the rows that it wrote."""

    def run_command(*command, text, options=()):
        source, target, printed, status = tmp_path / "in.csv", tmp_path / "out.csv", io.StringIO(), 0
        source.write_text(text)
        target.write_text("")
        output = () if command[0] == "import_balances" else ("--output", target)
        try:
            call_command(*command, source, *output, *options, stdout=printed)
        except SystemExit as stopped:
            status = stopped.code
        return status, printed.getvalue(), list(csv.DictReader(target.read_text("utf-8-sig").splitlines()))

    return run_command
