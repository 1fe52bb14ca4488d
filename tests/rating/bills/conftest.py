import csv
import io

import pytest
from django.core.management import call_command


@pytest.fixture
def run(db, tmp_path):
    """Gives the output's rows and what was said. FILE among the arguments is the text's file."""

    def command(text, *arguments):
        source, target, said = tmp_path / "in.csv", tmp_path / "out.csv", io.StringIO()
        source.write_text(text)
        try:
            call_command(*(source if each == "FILE" else each for each in arguments), "--output", target, stdout=said)
        except SystemExit as stop:
            assert stop.code == 1  # noqa: PT017
        return list(csv.DictReader(io.StringIO(target.read_text("utf-8-sig")))), said.getvalue()

    return command
