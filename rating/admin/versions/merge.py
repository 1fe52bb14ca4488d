"""Settling a conflict between a draft and another version."""

from itertools import islice
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from rating.access.roles import EDIT
from rating.admin.shell.navigation import show_version
from rating.admin.shell.pages import caller_of, page
from rating.admin.versions.differences import cells_beside
from rating.admin.versions.plans import copies_scheduled_version, draft_as_seen, find_draft, reviewed
from rating.books import drafts
from rating.books.content import Content
from rating.books.merge import BOTH, EVERY_OTHER, MINE, SIDES, THEIRS, Clash
from rating.books.review import Conflict
from rating.core.problems import InvalidRequest

CLASHES_SHOWN = 100


@page(get=EDIT, post=EDIT)
def merge(request: HttpRequest, pk: int, other: int) -> HttpResponse:
    draft = draft_as_seen(request, pk) if request.method == "POST" else find_draft(pk)
    review = reviewed(draft)
    conflict = next((conflict for conflict in review.conflicts if conflict.version.pk == other), None)
    if conflict is None:
        return redirect("review", pk)
    clashes = list(islice(conflict.merge.clashes(), CLASHES_SHOWN))
    if request.method == "POST":
        if "move" in request.POST and copies_scheduled_version(review, conflict):
            drafts.move_base(draft, caller_of(request))
            return redirect("review", pk)
        choices = None if "leave" in request.POST else _choices(request, conflict, clashes)
        if conflict.is_later:
            drafts.carry_into(draft, caller_of(request), conflict.version, choices)
        else:
            drafts.rebase(draft, caller_of(request), conflict.version, conflict.merge, choices)
        messages.success(request, f"The conflict with {conflict.version} is settled.")
        return redirect("review", pk)
    context = {
        "conflict": conflict,
        "can_move": copies_scheduled_version(review, conflict),
        "looks_behind": any(clash in conflict.merge.rewound.values() for clash in clashes),
        "labels": {BOTH: "Both", MINE: "This draft", THEIRS: str(conflict.version).capitalize()},
        "mine": conflict.merge.mine.counts(),
        "theirs": conflict.merge.theirs.counts(),
        "clashes": [_sides(clash, review.content) for clash in clashes],
        "more": sum(1 for _ in conflict.merge.clashes()) - len(clashes),
    }
    return show_version(request, draft, "review", "rating/merge.html", f"Merge with {conflict.version}", context)


def _choices(request: HttpRequest, conflict: Conflict, clashes: list[Clash]) -> dict[str, str]:
    posted = {clash.name: request.POST.get(f"clash-{place}", "") for place, clash in enumerate(clashes)}
    posted[EVERY_OTHER] = request.POST.get("rest", "")
    choices = {name: side for name, side in posted.items() if side in SIDES}
    if not conflict.merge.is_settled_by(choices):
        raise InvalidRequest("Choose a side for each row that both changed.")
    return choices


def _sides(clash: Clash, content: Content) -> dict[str, Any]:
    table = clash.table
    sides = clash.sides()
    columns = table.shown_columns(filter(None, (clash.ancestor, clash.mine, clash.theirs)), content.notation)
    cells = {
        side: row and cells_beside(table, columns, clash.ancestor, row, content.notation) for side, row in sides.items()
    }
    return {"name": f"{table.noun.capitalize()} {clash.key}", "columns": columns, "sides": cells.items()}
