"""The choices of how to read a file, as the options of a command or of the API, and kept under a name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec import convert, to_builtins

from rating.core.callers import EVERYTHING, BookSet
from rating.core.names import fold
from rating.core.problems import InvalidRequest, suggest
from rating.imports.models import SavedChoices
from rating.sheets.choices import PASS_OVER, Choices, row_numbers


class Option(NamedTuple):
    form: str
    about: str
    repeats: bool = False


OPTIONS = {
    "sheet": Option("NAME", "the sheet of a workbook (default: the first visible one that has the columns)"),
    "column": Option("OURS=THEIRS", "map a header, or 'column C', to a column or a break", repeats=True),
    "pass_over": Option("HEADER", "leave a column unread", repeats=True),
    "set": Option("COLUMN=VALUE", "give all rows one value", repeats=True),
    "skip_row": Option("ROWS", "leave out rows, as in 7 or 7,12-14", repeats=True),
    "dates": Option("day-first|month-first", "how to read 03/04/2027"),
    "decimals": Option("point|comma", "how to read 1.250 and 1,250"),
    "hidden": Option("read|skip", "what to do with hidden rows and columns"),
    "choices": Option("NAME", "start from the choices that were saved under this name"),
    "save_choices": Option("NAME", "save these choices, but for skipped rows, if the file is read"),
}


def saved_names(allowed: BookSet) -> list[str]:
    return [saved.name for saved in SavedChoices.objects.defer("choices") if allowed.includes(BookSet.of(saved.reach))]


def saved_choices(name: str, allowed: BookSet) -> Choices:
    """Returns the choices saved under the name. Anyone who knows it may use them: `allowed` only limits the hint."""
    if saved := SavedChoices.objects.filter(name=fold(name)).first():
        return convert(saved.choices, Choices)
    names = saved_names(allowed)
    raise InvalidRequest.of("choices", f"No choices are saved as '{name[:100]}'.{suggest(name, names)}")


def checked_name(name: str, allowed: BookSet) -> str:
    if not 0 < len(fold(name)) <= 100:
        raise InvalidRequest.of("save_choices", "Give a name of up to 100 characters.")
    if SavedChoices.objects.filter(name=fold(name)).exists() and fold(name) not in saved_names(allowed):
        raise InvalidRequest.of(
            "save_choices", f"Someone with other books has saved choices as '{name}'. Give another name."
        )
    return fold(name)


def save_choices(name: str, choices: Choices, allowed: BookSet) -> None:
    kept = {"choices": to_builtins(choices.for_another_file())}
    SavedChoices.objects.update_or_create(
        name=checked_name(name, allowed), defaults=kept, create_defaults=kept | {"reach": allowed.stored}
    )


@contextmanager
def chosen(
    texts: Mapping[str, Sequence[str]], tables: Sequence[str] = (), allowed: BookSet = EVERYTHING
) -> Iterator[Choices]:
    """Yields the choices that the texts given for OPTIONS describe.

    Read the file inside the `with` block: choices that are to be saved are saved only if the block succeeds.
    """
    single = {name: texts[name][-1] for name, option in OPTIONS.items() if texts.get(name) and not option.repeats}
    start = saved_choices(single.pop("choices"), allowed) if "choices" in single else Choices()
    name = checked_name(single.pop("save_choices"), allowed) if "save_choices" in single else None
    for option, text in single.items():
        if option != "sheet" and text not in OPTIONS[option].form.split("|"):
            raise InvalidRequest.of(option, f"Write {OPTIONS[option].form.replace('|', ' or ')}.")
    by_table = _by_table(texts, tables)
    choices = start.updated(convert({**single, **by_table.pop("", {}), "tables": by_table}, Choices))
    yield choices
    if name:
        save_choices(name, choices, allowed)


def _by_table(texts: Mapping[str, Sequence[str]], tables: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Groups the repeatable options by table. A prefix such as 'lanes:' names one, and the rest go under ''."""
    found: dict[str, dict[str, Any]] = defaultdict(lambda: {"columns": {}, "values": {}, "skip_rows": []})
    for option in (name for name, each in OPTIONS.items() if each.repeats):
        for given in texts.get(option, ()):
            table, _, text = given.partition(":")
            own, text = (found[table], text) if table in tables else (found[""], given)
            ours, equals, theirs = text.partition("=")
            if option == "skip_row":
                own["skip_rows"] += row_numbers(text)
            elif option == "pass_over":
                own["columns"][text.strip()] = PASS_OVER
            elif not equals:
                raise InvalidRequest.of(option, f"Write {OPTIONS[option].form}.")
            elif option == "column":
                own["columns"][theirs.strip()] = ours.strip()
            else:
                own["values"][ours.strip()] = theirs
    return found
