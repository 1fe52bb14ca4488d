"""What is shown of a file of requests before any is rated."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from rating.core.findings import Finding, warning
from rating.core.names import counted
from rating.quotes.files.interruptions import Progress
from rating.quotes.files.parts import Part
from rating.quotes.files.requests import RequestFile
from rating.sheets.columns import Column
from rating.sheets.readings import SAMPLE_SIZE, Checked
from rating.sheets.rows import listed


@dataclass
class ReadPart:
    rows: int = 0
    sound: int = 0
    warnings: list[Finding] = field(default_factory=list)
    sample: list[list[str]] = field(default_factory=list)


def _shown(file: RequestFile) -> dict[str, Column]:
    return {name: column for name, column in file.layout.columns.items() if column.per_request and file.has(name)}


def read_part(file: RequestFile, book: str, part: Part) -> ReadPart:
    read = ReadPart()
    for request in file.requests(book, part.items):
        read.rows += len(request.rows)
        if request.problem:
            read.warnings.append(warning(request.problem.detail, row=request.first_row))
        elif request.body:
            read.sound += 1
            if read.sound <= SAMPLE_SIZE:
                texts = (column.show(request.whole.get(name), file.notation) for name, column in _shown(file).items())
                read.sample.append([listed([number for number, _ in request.rows]), *texts])
    return read


def preview(file: RequestFile, parts: Iterable[ReadPart], on_progress: Progress) -> Checked:
    sound, done, sample, words = 0, 0, list[list[str]](), file.layout.words
    for read in parts:
        file.findings.extend(read.warnings)
        sound, done, sample = sound + read.sound, done + read.rows, [*sample, *read.sample][:SAMPLE_SIZE]
        on_progress(done, file.rows)
    lines = [f"Ready to {words.verb}: {counted(sound, words.noun)}, of {counted(file.rows, 'row')}."]
    headers = ["Rows", *(column.label for column in _shown(file).values())]
    return Checked(file.findings, file.reading, lines, [headers, *sample])
