"""What every form that edits a version shares: a colleague may publish, or change the same cells, while it is open.

A view takes its version from `version_of_form`, binds an EditForm to what `draft_to_edit` holds, and ends in
`save_changes`.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from rating.admin.shell.forms import CellsForm
from rating.admin.shell.pages import caller_of
from rating.books import drafts
from rating.books.drafts import edit_settings
from rating.books.models import Version
from rating.core.codec import decode
from rating.core.names import counted
from rating.core.problems import Duplicate, VersionConflict
from rating.tables.settings import SettingsTable
from rating.tables.table import RowChange, Table


class EditForm(CellsForm):
    """Remembers the texts that it showed, so that only edited cells are saved. Its data must be mutable."""

    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def show(self, texts: Mapping[str, str]) -> None:
        self.initial.update(texts, seen=_as_seen(texts))

    @property
    def seen_texts(self) -> dict[str, str]:
        """Returns the texts that the form showed, by field name. Blank ones are left out."""
        return decode(self.text("seen") or "{}", dict[str, str])

    def edited(self) -> list[str]:
        seen = self.seen_texts
        cells = (cell.name for cell in self.cells() if not cell.field.disabled)
        return [name for name in cells if self.text(name) != seen.get(name, "")]

    def changed_by_others(self, current: Mapping[str, str]) -> list[str]:
        seen = self.seen_texts
        return [name for name in {**current, **seen} if current.get(name, "") != seen.get(name, "")]

    def catch_up(self, current: Mapping[str, str]) -> None:
        """Takes in colleagues' changes, except in the cells edited here. The form then saves if it is sent again."""
        data: Any = self.data
        edited = self.edited()
        for name in self.changed_by_others(current):
            if name not in edited:
                data[self.add_prefix(name)] = current.get(name, "")
        data[self.add_prefix("seen")] = _as_seen(current)

    def edits_to_save(self, current: Mapping[str, str]) -> list[str]:
        """Names the edited cells, where each is a row of its own. One that a colleague also changed gets an error."""
        theirs = self.changed_by_others(current)
        edited = [name for name in self.edited() if self.text(name) != current.get(name, "")]
        for name in edited:
            if name in theirs:
                text = current.get(name) or "blank"
                self.add_error(name, f"It was changed to {text} since you opened it. Save again to keep yours.")
        self.catch_up(current)
        return [name for name in edited if name not in self.errors]


def _as_seen(texts: Mapping[str, str]) -> str:
    return json.dumps({name: text for name, text in texts.items() if text})


def save_changes(
    request: HttpRequest,
    draft: Version,
    table: Table,
    edited: Sequence[EditForm],
    changes: Callable[[], list[RowChange]],
) -> Version | None:
    """Saves all the changes or none. Returns the version to show next, or None to show the forms again."""
    if any(form.errors for form in edited):
        messages.error(request, "Nothing was saved. Look at what is marked below, and save again.")
        return None
    rows = changes()
    if not rows:
        messages.info(request, "There was nothing to save.")
        return draft if draft.pk else draft.base
    try:
        if isinstance(table, SettingsTable):
            edit_settings(draft, caller_of(request), rows)
        else:
            drafts.edit_rows(draft, caller_of(request), table, rows)
    except (VersionConflict, Duplicate) as problem:
        messages.error(request, problem.detail)
        return None
    messages.success(request, f"Saved {counted(len(rows), table.noun)} in {draft}. Prices change once it is published.")
    return draft
