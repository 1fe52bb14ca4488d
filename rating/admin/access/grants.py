"""The fields of a user's form that give a role for some books only."""

from typing import Any

from django import forms
from django.contrib.auth.models import Group, User
from unfold.widgets import UnfoldAdminSelect2MultipleWidget

from rating.access.grants import set_roles
from rating.access.models import Grant
from rating.books.models import Book
from rating.kinds import KINDS


def roles_by_field() -> dict[str, Group]:
    return {f"limits_{role.pk}": role for role in Group.objects.order_by("pk")}


def limit_fields(user: User | None) -> dict[str, forms.Field]:
    """One for each role."""
    held = list(Grant.objects.filter(user=user)) if user else []
    # A grant may name a book that is yet to be imported.
    labels = {grant.limit: grant.limit for grant in held}
    labels |= {str(book): f"{book} ({book.name})" if book.name else str(book) for book in Book.objects.all()}
    labels |= {name: f"{name}: every book, also new ones" for name in KINDS}
    return {
        name: forms.MultipleChoiceField(
            label=f"{role.name.capitalize()} of",
            choices=sorted(labels.items()),
            initial=[grant.limit for grant in held if grant.role_id == role.pk],
            required=False,
            widget=UnfoldAdminSelect2MultipleWidget,
        )
        for name, role in roles_by_field().items()
    }


class GrantsForm(forms.ModelForm[User]):
    def clean(self) -> Any:
        for name, role in roles_by_field().items():
            if self.cleaned_data.get(name) and role in self.cleaned_data.get("groups", ()):
                self.add_error(
                    name, f"'{role}' is also ticked for everything. Untick it there, or choose nothing here."
                )
            elif self.cleaned_data.get(name) and self.cleaned_data.get("is_superuser"):
                self.add_error(name, "A superuser may do everything. Untick that, or choose nothing here.")
        return super().clean()

    def save_roles(self) -> None:
        limited = (
            (role, limit) for name, role in roles_by_field().items() for limit in self.cleaned_data.get(name, ())
        )
        set_roles(self.instance, [*((role, None) for role in self.cleaned_data["groups"]), *limited])
